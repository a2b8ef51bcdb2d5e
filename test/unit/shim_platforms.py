"""The shim's logic for systems that the tests do not run on, against stand-ins for them."""

import ctypes
import json
from unittest import mock

from kernelmux_kernel.shim import confined, descendants, windows
from kernelmux_kernel.spec import Spec

PS = """
   10     1 python launch.py KERNELMUX_KERNEL_ID=abc
   11    10 sleep 5
   12     1 daemon HOME=/Users/a KERNELMUX_KERNEL_ID=abc
   13    12 worker
   14     1 python launch.py KERNELMUX_KERNEL_ID=abcd
   15     1 Finder
"""
assert descendants.marked(PS, "abc", shim=10) == {11, 12, 13}

assert confined.sizes_below(" 10 1 5\n 11 10 2\n 12 11 3\n 15 1 9\n", 10) == {11: 2048, 12: 3072}

assert ctypes.sizeof(windows._Limits) == 144, "the size on 64-bit Windows"

calls = mock.MagicMock()
calls.system.CreateEventW.return_value = 1
calls.system.CreateJobObjectW.return_value = 2
calls.system.OpenProcess.return_value = 3
with mock.patch.object(windows, "kernel32", lambda: calls.system):  # noqa: SIM117
    with mock.patch("subprocess.Popen", calls.Popen):
        child = windows.Child(Spec("abc", "folder", "key", None, 60))
child.interrupt()
child.kill()

names = [name.rpartition(".")[2] for name, _, _ in calls.mock_calls]
assert names.index("AssignProcessToJobObject") < names.index("write"), "in the job before it runs"
assert json.loads(calls.Popen().stdin.__enter__().write.call_args.args[0])["key"] == "key"
assert calls.system.SetEvent.call_args.args[0].value == 1
assert calls.system.TerminateJobObject.call_args.args[0].value == 2
print("checked")

"""What makes an ipykernel ours, whether it was launched here or is already running elsewhere."""

from __future__ import annotations

import contextlib
import sys
from typing import Any

from . import background, packages
from .kernel import Kernel
from .namespace import Namespace
from .output.descriptors import Descriptors
from .output.origin import Origin
from .output.outbox import Outbox
from .output.remote import RemoteSender
from .output.session import OrderedSession, pack
from .output.streams import Stream
from .output.tape import Tape
from .shell import ZMQInteractiveShell


def route_output(session: Any, iopub: Any, tape: Tape, descriptors: Descriptors, send: Any) -> None:
    session.pack = pack
    session.iopub = iopub
    session.outbox = Outbox(tape, descriptors, Origin(), iopub, send, session.msg)
    sys.stdout = Stream(session.outbox, "stdout", 1)
    sys.stderr = Stream(session.outbox, "stderr", 2)


def finish(kernel: Any) -> None:
    kernel.origin = kernel.session.outbox.origin
    kernel.origin.follow_threads()
    kernel._execute_sleep = 0  # It lets output overtake the reply, which our queue sees to.
    kernel.hold_interrupts()
    kernel.namespace = Namespace(kernel.shell)
    kernel.helpers = {"refresh": packages.refresh, "join_threads": background.join_threads}
    kernel.before_cell = []
    kernel.control_handlers["kernelmux_request"] = kernel.answer_question
    kernel.shell_handlers["kernelmux_request"] = kernel.answer_in_turn
    # They are imported now, before the user's folder can shadow what they need.
    for add in (_add_displays, _add_inspection, _add_checkpoints, _add_program):
        try:
            add(kernel)
        except Exception as error:
            kernel.log.warning("A helper did not load: %r", error)


def _add_displays(kernel: Any) -> None:
    from . import tables, tracebacks  # noqa: F401
    from .imports import after_import
    from .output.plotly import waive_nbformat

    tables.install(kernel.shell, lambda: kernel.room)
    after_import({"plotly.io._renderers": waive_nbformat})


def _add_inspection(kernel: Any) -> None:
    from . import inspection

    kernel.helpers["list_variables"] = lambda _: inspection.everything(kernel.namespace)
    kernel.helpers["inspect"] = lambda name: inspection.one(kernel.namespace, name)


def _add_checkpoints(kernel: Any) -> None:
    from .checkpoint import Checkpoints

    checkpoints = Checkpoints(kernel.shell, kernel.namespace)
    kernel.before_cell.append(checkpoints.give_way)
    for name in ("save", "load", "first_intact", "discard"):
        kernel.helpers[name] = getattr(checkpoints, name)


def _add_program(kernel: Any) -> None:
    from .program import Program

    program = Program(kernel.namespace.values)
    for name in ("begin", "calls", "answer", "result"):
        kernel.helpers[f"program_{name}"] = getattr(program, name)


def take_over(shell: Any) -> None:
    """Tunes a stock kernel that a server started for us. It has no keeper and no tape."""
    from ipykernel.ipkernel import IPythonKernel

    if type(shell.kernel) is not IPythonKernel or sys.platform == "win32":
        raise TypeError("Someone's own kernel class, such as Spark's, stays as it is.")
    kernel: Any = shell.kernel
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
        vars(stream)["_should_watch"] = False  # Or closing it would wait for its reader forever.
    sys.breakpointhook = sys.__breakpointhook__  # debugpy has taken it, and has no client.
    _unbuffer_c_stdout()
    kernel.session.__class__ = OrderedSession
    sender = RemoteSender(kernel.session.send_now, kernel.iopub_thread)
    route_output(
        kernel.session, kernel.iopub_thread, Tape(None), Descriptors(None, None), sender.send
    )
    kernel.__class__, shell.__class__ = Kernel, ZMQInteractiveShell
    shell.name_cells_by_number()
    finish(kernel)
    kernel.helpers["resend"] = sender.resend


def _unbuffer_c_stdout() -> None:
    """What `python -u` does for a kernel that we launch."""
    with contextlib.suppress(ImportError, OSError, ValueError):
        import ctypes

        libc = ctypes.CDLL(None)
        stdout = ctypes.c_void_p.in_dll(libc, "__stdoutp" if sys.platform == "darwin" else "stdout")
        libc.setbuf(stdout, None)

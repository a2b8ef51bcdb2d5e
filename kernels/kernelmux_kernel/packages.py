"""Keeps `%pip` and `!pip` inside the env, and takes note of packages installed from outside."""

from __future__ import annotations

import importlib
import importlib.util
import os
import shlex
import site
import subprocess
import sys
import sysconfig
from typing import Any

from .protocol import RefreshParams, RefreshResult

RUN_PIP = os.path.join(os.path.dirname(os.path.dirname(__file__)), "run_pip.py")


def provide_pip(shell: Any, folder: str) -> None:
    """With no pip in the env, `!pip` would find another env's on PATH, and change that one."""
    if importlib.util.find_spec("pip") is not None:
        return
    scripts = os.path.join(folder, "bin")
    os.mkdir(scripts)
    if sys.platform == "win32":
        command = subprocess.list2cmdline([sys.executable, RUN_PIP]).replace("%", "%%")
        suffix, script = ".cmd", f"@{command} %*\n"
    else:
        suffix, script = "", f'#!/bin/sh\nexec {shlex.join([sys.executable, RUN_PIP])} "$@"\n'
    for name in ("pip", "pip3"):
        with open(
            os.open(os.path.join(scripts, name + suffix), os.O_WRONLY | os.O_CREAT), "w"
        ) as f:
            f.write(script)
    os.environ["PATH"] = scripts + os.pathsep + os.environ.get("PATH", "")

    def pip(line: str) -> None:
        """Runs pip for this kernel's env."""
        shell.system(f"pip {line}")

    shell.register_magic_function(pip)


def refresh(params: RefreshParams) -> RefreshResult:
    """Makes new packages importable. Returns which of `modules` are loaded, and so stay old."""
    importlib.invalidate_caches()
    folder = sysconfig.get_path("purelib")
    if os.path.isdir(folder):
        site.addsitedir(folder)  # An editable install is a .pth file.
    return {"loaded": [name for name in params["modules"] if name in sys.modules]}

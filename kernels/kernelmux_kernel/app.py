"""Starts ipykernel with kernelmux's output path and helpers."""

from __future__ import annotations

import faulthandler
import os
import sys
from typing import Any

from . import overlay
from .spec import Pipes, Spec, announce

# With these few messages in flight at most, and none dropped, a slow reader slows the cell.
IOPUB_BACKLOG = 16


def run(spec: Spec, pipes: Pipes | None, user_path: list[str]) -> None:
    to_supervisor = os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if not overlay.has_own_ipykernel():
        copy = os.path.join(spec.overlays, overlay.tag())
        if not os.path.isdir(copy):
            announce(to_supervisor, needs=overlay.tag())
            sys.exit(1)
        overlay.attach(copy)
        user_path = [*user_path, copy]

    stderr = sys.stderr = os.fdopen(os.dup(2), "w", buffering=1)  # For a start that fails late.
    try:
        app = _initialize(spec, pipes)
    except BaseException:
        sys.stderr = stderr
        raise

    _restore_path(user_path)
    sys.argv[:] = [""]  # As in a plain interpreter, so that argparse finds nothing to refuse.
    announce(
        to_supervisor,
        ports={
            name: getattr(app, f"{name}_port") for name in ("shell", "iopub", "stdin", "control")
        },
    )
    os.close(to_supervisor)
    app.start()


def _restore_path(user_path: list[str]) -> None:
    """Puts the working directory where IPython does: after the standard library."""
    packages = (i for i, entry in enumerate(user_path) if entry.endswith("-packages"))
    at = next(packages, len(user_path))
    sys.path[:] = [*user_path[:at], "", *user_path[at:]]


def _initialize(spec: Spec, pipes: Pipes | None) -> Any:
    # The debugger is a third of the start, takes over breakpoint(), and has no client here.
    sys.modules["debugpy"] = None  # type: ignore[assignment]
    import zmq
    from ipykernel.kernelapp import IPKernelApp
    from traitlets.config import Config

    from . import packages, tuning
    from .kernel import Kernel
    from .output.descriptors import Descriptors
    from .output.session import OrderedSession
    from .output.tape import Tape

    session = OrderedSession(key=spec.key.encode(), username="kernel")

    class App(IPKernelApp):
        def load_config_file(self, *_args: Any, **_kwargs: Any) -> None:
            """A profile written for notebooks could stop the start or change the output."""

        def log_connection_info(self) -> None:
            pass

        def init_poller(self) -> None:
            if sys.platform == "win32":
                from .keeper.windows import heed_interrupts

                heed_interrupts(spec.id)

        def _bind_socket(self, socket: Any, port: int) -> Any:
            if socket is self.iopub_socket:
                socket.setsockopt(zmq.SNDHWM, IOPUB_BACKLOG)
                socket.setsockopt(zmq.XPUB_NODROP, 1)
            return super()._bind_socket(socket, port)

        def init_io(self) -> None:
            tape, descriptors = Tape(spec), Descriptors(spec, pipes)
            tuning.route_output(session, self.iopub_thread, tape, descriptors, session.send_now)
            self.outstream_class = None  # type: ignore[assignment]
            super().init_io()

    config = Config()
    config.HistoryManager.enabled = False  # Its database locks when kernels start together.
    config.HistoryManager.hist_file = ":memory:"
    config.InteractiveShellApp.ignore_cwd = True
    config.InteractiveShellApp.exec_PYTHONSTARTUP = False
    users_folder = os.environ.get("IPYTHONDIR")
    os.environ["IPYTHONDIR"] = spec.folder  # Kernels share no profile.
    app = App.instance(
        config=config,
        session=session,
        kernel_class=Kernel,
        connection_file=spec.path("connection.json"),
        transport="tcp" if spec.sockets is None else "ipc",
        ip=spec.sockets or "127.0.0.1",
    )
    app.initialize([])
    del sys.modules["debugpy"], os.environ["IPYTHONDIR"]
    if users_folder is not None:
        os.environ["IPYTHONDIR"] = users_folder

    kernel = app.kernel
    kernel.activity = os.open(spec.path("activity"), os.O_WRONLY | os.O_CREAT, 0o600)
    kernel.mark_busy(False)
    faulthandler.enable(os.open(spec.path("crash"), os.O_WRONLY | os.O_CREAT, 0o600), False)
    tuning.finish(kernel)
    packages.lend_pip(kernel.shell, spec.folder)
    return app

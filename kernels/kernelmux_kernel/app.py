"""Starts ipykernel with kernelmux's output path and helpers."""

from __future__ import annotations

import faulthandler
import importlib.util
import os
import platform
import sys
from typing import Any

from .spec import Pipes, Spec, announce

# With these few messages in flight at most, and none dropped, a slow reader slows the cell.
IOPUB_BACKLOG = 16


def run(spec: Spec, pipes: Pipes | None, user_path: list[str]) -> None:
    to_supervisor = os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if importlib.util.find_spec("ipykernel") is None:
        has_pip = importlib.util.find_spec("pip") is not None
        announce(to_supervisor, missing="ipykernel", pip=has_pip)
        sys.exit(1)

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
        version=platform.python_version(),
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

    from .kernel import Kernel
    from .output.descriptors import Descriptors
    from .output.origin import Origin
    from .output.outbox import Outbox
    from .output.session import OrderedSession, pack
    from .output.streams import Stream
    from .output.tape import Tape

    origin = Origin()
    session = OrderedSession(key=spec.key.encode(), username="kernel")
    session.pack = pack

    class App(IPKernelApp):
        def load_config_file(self, *_args: Any, **_kwargs: Any) -> None:
            """A profile written for notebooks could stop the start or change the output."""

        def log_connection_info(self) -> None:
            pass

        def init_poller(self) -> None:
            if sys.platform == "win32":
                from ipykernel.parentpoller import ParentPollerWindows

                from .keeper.windows import interrupt_event, kernel32

                self.poller = ParentPollerWindows(interrupt_event(kernel32(), spec.id).value)

        def _bind_socket(self, socket: Any, port: int) -> Any:
            if socket is self.iopub_socket:
                socket.setsockopt(zmq.SNDHWM, IOPUB_BACKLOG)
                socket.setsockopt(zmq.XPUB_NODROP, 1)
            return super()._bind_socket(socket, port)

        def init_io(self) -> None:
            session.iopub = self.iopub_thread
            session.outbox = outbox = Outbox(
                Tape(spec),
                Descriptors(spec, pipes),
                origin,
                self.iopub_thread,
                session.send_now,
                session.msg,
            )
            sys.stdout = Stream(outbox, "stdout", 1)
            sys.stderr = Stream(outbox, "stderr", 2)
            self.outstream_class = None  # type: ignore[assignment]
            super().init_io()

    config = Config()
    config.HistoryManager.enabled = False  # Its database locks when kernels start together.
    config.HistoryManager.hist_file = ":memory:"
    config.InteractiveShellApp.ignore_cwd = True
    config.InteractiveShellApp.exec_PYTHONSTARTUP = False
    users_folder = os.environ.get("IPYTHONDIR")
    os.environ["IPYTHONDIR"] = (
        spec.folder
    )  # Kernels share no profile, and the user's is left alone.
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
    kernel.origin = origin
    kernel.activity = os.open(spec.path("activity"), os.O_WRONLY | os.O_CREAT, 0o600)
    kernel.mark_busy(False)
    kernel.hold_interrupts()
    origin.follow_threads()
    faulthandler.enable(os.open(spec.path("crash"), os.O_WRONLY | os.O_CREAT, 0o600), False)
    _install_helpers(kernel)
    return app


def _install_helpers(kernel: Any) -> None:
    try:
        from . import tables, tracebacks  # noqa: F401  # Before the user's folder can shadow them.
        from .imports import after_import
        from .output.plotly import waive_nbformat

        tables.install(kernel.shell, lambda: kernel.room)
        after_import({"plotly.io._renderers": waive_nbformat})
    except Exception as error:
        kernel.log.warning("A helper did not load: %r", error)

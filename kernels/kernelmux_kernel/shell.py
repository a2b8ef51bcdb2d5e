"""The IPython shell, changed where it assumes a person at a notebook."""

from __future__ import annotations

import ast
import contextlib
import sys
import warnings
from collections.abc import Iterator
from typing import Any

from ipykernel.zmqshell import ZMQInteractiveShell as StockShell
from IPython.core.compilerop import CachingCompiler
from IPython.core.error import UsageError


class ZMQInteractiveShell(StockShell):
    """Keeps the stock class's name, by which libraries tell that they run in a kernel."""

    last_tree: ast.Module | None = None

    def transform_ast(self, node: Any) -> Any:
        self.last_tree = self.last_tree or node  # The cell's own comes before any magic's.
        return super().transform_ast(node)

    def init_instance_attrs(self) -> None:
        super().init_instance_attrs()
        self.name_cells_by_number()

    def name_cells_by_number(self) -> None:
        self.compile = CachingCompiler()

    def showtraceback(self, exc_tuple: Any = None, *args: Any, **kwargs: Any) -> None:
        try:
            from .tracebacks import describe

            kind, error, trace = self._get_exc_info(exc_tuple)
            if isinstance(error, UsageError):
                lines = [f"UsageError: {error}"]
            elif hasattr(error, "_render_traceback_"):
                lines = error._render_traceback_()
            else:
                lines = describe(error, trace)
        except Exception:
            super().showtraceback(exc_tuple, *args, **kwargs)
            return
        self._showtraceback(kind, error, lines)
        if self.call_pdb:
            self.debugger(force=True)

    def showsyntaxerror(self, *_args: Any, **_kwargs: Any) -> None:
        self.showtraceback()

    def showindentationerror(self) -> None:
        self.showtraceback()

    def ask_exit(self) -> None:
        """`exit()` ends the cell, as `sys.exit()` does. It must not cost the variables."""
        sys.exit(getattr(self, "keepkernel_on_exit", None) or None)  # Where its argument went.

    @contextlib.contextmanager
    def _tee(self, channel: str) -> Iterator[None]:
        """IPython 9 would keep every printed character in memory."""
        yield

    def _format_exception_for_storage(self, exception: Any, *_: Any, **__: Any) -> dict[str, Any]:
        """IPython 9 would render each traceback again for its own history, in up to 0.4 s."""
        return {"ename": type(exception).__name__, "evalue": "", "traceback": []}

    def number_next_cell(self, number: int) -> None:
        """Makes `In[n]`, `Out[n]` and tracebacks use the session's numbers."""
        self.execution_count = number
        history: Any = self.history_manager
        for inputs in (history.input_hist_parsed, history.input_hist_raw):
            inputs.extend([""] * (number - len(inputs)))


warnings.filterwarnings("ignore", message="To exit: use 'exit', 'quit', or Ctrl-D")
warnings.filterwarnings("ignore", message="Output cache limit")

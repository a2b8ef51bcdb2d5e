"""`%%sql` outside kernelmux."""

import atexit
import importlib
import importlib.util
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from typing import Any

from .cell import database, parse_line, run_statements
from .statements import split


def import_duckdb() -> Any:
    """If the env has none, it is fetched for this process alone."""
    if not importlib.util.find_spec("duckdb"):
        print("Fetching duckdb into a temporary folder, since it is missing.", file=sys.stderr)
        atexit.register(shutil.rmtree, folder := tempfile.mkdtemp(), True)
        pip = [sys.executable, "-m", "pip", "install"]
        if uv := shutil.which("uv"):
            pip = [uv, "pip", "install", "--python", sys.executable]
        fetch = [*pip, "--only-binary", ":all:", "--target", folder, "duckdb"]
        done = subprocess.run(fetch, capture_output=True, text=True)
        if done.returncode:
            raise ImportError(f"Install duckdb, which could not be fetched: {done.stderr[-500:]}")
        sys.path.append(folder)
    return importlib.import_module("duckdb")


def standalone_magic(variables: dict[str, Any]) -> Callable[[str, str], object]:
    def sql(line: str, cell: str) -> object:
        name, con = parse_line(line)
        with database(con, variables, import_duckdb) as opened:
            return run_statements(split(cell), name, variables, opened.run)

    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    if shell and "sql" not in shell.magics_manager.magics["cell"]:
        shell.register_magic_function(sql, "cell")
    return sql

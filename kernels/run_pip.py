"""Runs pip for this interpreter's env, also for one that has no pip and must not be given it."""

import glob
import importlib.util
import os
import runpy
import sys
import sysconfig


def main() -> None:
    if importlib.util.find_spec("pip") is None:
        # Python ships a wheel of pip, which runs as it is. Debian and Fedora keep it apart.
        bundled = os.path.join(sysconfig.get_path("stdlib"), "ensurepip", "_bundled")
        folders = (bundled, sysconfig.get_config_var("WHEEL_PKG_DIR") or "/usr/share/python-wheels")
        wheels = [w for f in folders for w in glob.glob(os.path.join(glob.escape(f), "pip-*.whl"))]
        if not wheels:
            sys.exit("This Python has no pip. Install uv, or the system's python3-venv package.")
        sys.path.insert(0, wheels[0])
    runpy.run_module("pip", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()

"""Starts one kernel under its keeper. Run by path, in the env's own interpreter.

A script's folder heads `sys.path`, so the user's folder is not on it while the kernel
starts, and a `random.py` there cannot stand in for the standard library's.
"""

import os
import sys


def main() -> None:
    if sys.version_info < (3, 9):  # noqa: UP036
        sys.exit("kernelmux needs Python 3.9 or later; this is " + sys.version.split()[0])

    sys.dont_write_bytecode = bool(os.environ.get("PYTHONDONTWRITEBYTECODE"))

    # PYTHONPATH may name the user's folder too, and PYTHONSAFEPATH leaves ours out.
    ours = os.path.dirname(os.path.realpath(__file__))
    here = os.path.realpath(os.getcwd())
    theirs = [entry for entry in sys.path if os.path.realpath(entry) != ours]
    sys.path[:] = [ours] + [entry for entry in theirs if os.path.realpath(entry) != here]

    from kernelmux_kernel import keeper, spec

    if "--kernel" in sys.argv:
        wanted, pipes = spec.read(), None
    else:
        wanted = spec.read()
        pipes = keeper.keep(wanted)  # Returns only in the forked kernel.

    from kernelmux_kernel import app

    app.run(wanted, pipes, theirs)


if __name__ == "__main__":
    main()

"""Starts the programs that the wheel holds. It is no Python API."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def _become(name: str) -> NoReturn:
    """Python leaves the process, so signals and exit codes are the program's own."""
    # Python ignores these two, which the program would inherit.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    program = Path(__file__).parent / "bin" / name
    try:
        os.execv(program, [str(program), *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"error: cannot start {program}: {error.strerror}")


def _main() -> NoReturn:
    _become("inferometer")


def _parquet() -> NoReturn:
    _become("inferometer-parquet")

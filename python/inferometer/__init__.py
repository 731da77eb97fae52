"""Runs benchmarks of LLM inference servers, and reads their results. See docs/reference/integrations.md."""

import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

__all__ = [
    "Error",
    "Failed",
    "Interrupted",
    "Result",
    "ResultWarning",
    "Study",
    "load",
    "predict",
    "run",
    "search",
    "size",
    "study",
]

if TYPE_CHECKING:
    from inferometer._commands import predict, run, search, size, study
    from inferometer._errors import Error, Failed, Interrupted, ResultWarning
    from inferometer._results import Result, Study, load
else:
    # The `inferometer` command starts here too, and must not wait for these.
    def __getattr__(name):
        if name in __all__:
            from inferometer import _commands, _errors, _results

            for module in (_errors, _results, _commands):
                if hasattr(module, name):
                    return getattr(module, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})


def _program_path(name: str) -> Path:
    return Path(__file__).parent / "bin" / name


def _become(name: str) -> NoReturn:
    """Python leaves the process, so signals and exit codes are the program's own."""
    # Python ignores these two, which the program would inherit.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    program = _program_path(name)
    try:
        os.execv(program, [str(program), *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"error: cannot start {program}: {error.strerror}")


def _main() -> NoReturn:
    _become("inferometer")


def _parquet() -> NoReturn:
    _become("inferometer-parquet")

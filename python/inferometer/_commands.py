"""The commands that send or predict a load."""

from __future__ import annotations

import re
import signal
from contextlib import suppress
from typing import Any, cast

from inferometer._errors import Error, Failed, Interrupted
from inferometer._flags import Config, Request
from inferometer._program import Call
from inferometer._progress import Progress, choose_progress
from inferometer._results import Result, Study, read, warn_if_in_doubt

FAILED_CODES = (3, 4)
INTERRUPTED_CODES = (128 + signal.SIGINT, -signal.SIGINT)
# What inference-perf prints for scripts, which a run of its config prints too.
MARKED_BLOCKS = re.compile(r"^=== START_(\w+) ===$.*?^=== END_\1 ===\n", re.MULTILINE | re.DOTALL)


def run(config_or_path: Config = None, *, check: bool = True, progress: bool = True, **flags: Any) -> Result:
    """Benchmarks a server, as `inferometer run` does.

    `config_or_path` is a config as a dict, or its file. `flags` override it: `input_len=512` is
    `--input-len 512`, and `load={"interval": 0}` is `--load.interval 0`. None leaves a flag out. A list
    repeats a flag such as `slo`, and `header`, `label` and `goodput` take dicts.

    Raises Error with the program's message, Failed if the run is invalid or misses a target (unless `check`
    is false), and Interrupted after an interrupt. Each has the `result`.
    """
    request = Request("run", config_or_path, flags)
    config_or_path, flags = None, {}  # Some tracebacks show variables, and these may hold secrets.
    return cast(Result, _execute(request, check, progress))


def search(
    config_or_path: Config = None, *, check: bool = True, progress: bool = True, **flags: Any
) -> Result:
    """Finds the highest load that meets `slo`. It is called like `run`, and answers in `Result.search`."""
    request = Request("search", config_or_path, flags)
    config_or_path, flags = None, {}
    return cast(Result, _execute(request, check, progress))


def predict(
    config_or_path: Config = None, *, check: bool = True, progress: bool = True, **flags: Any
) -> Result:
    """Works out a run from a `profile`, and sends nothing. It is called like `run`."""
    request = Request("predict", config_or_path, flags)
    config_or_path, flags = None, {}
    return cast(Result, _execute(request, check, progress))


def size(config_or_path: Config = None, *, check: bool = True, progress: bool = True, **flags: Any) -> Result:
    """Predicts the fewest replicas that meet `slo`. It is called like `run`, and answers in `Result.size`."""
    request = Request("size", config_or_path, flags)
    config_or_path, flags = None, {}
    return cast(Result, _execute(request, check, progress))


def study(config_or_path: Config = None, *, check: bool = True, progress: bool = True, **flags: Any) -> Study:
    """Runs every combination of `vary`, such as `{"concurrency": [1, 4, 16]}`. It is called like `run`.

    `command` is a list of words that starts the server. Each call has a new folder, unless `out` names a
    study to resume.
    """
    request = Request("study", config_or_path, flags)
    config_or_path, flags = None, {}
    return cast(Study, _execute(request, check, progress))


def _execute(request: Request, check: bool, shows_progress: bool) -> Result | Study:
    if request.mistake:
        raise request.mistake
    progress = choose_progress() if shows_progress else Progress()

    def show(kind: str, text: str) -> None:
        if kind == "progress":
            share, _, line = text.partition(" ")
            progress.advance(min(float(share), 1), line)
        elif kind == "quiet":
            progress.catch_up()
        elif kind == "info":
            progress.note(text)
        elif kind == "warning" or request.command == "study":  # Only a study goes on after an error.
            progress.warn(text)

    call, result = Call(request, show), None
    try:
        call.wait()
        result = _result_of(call)
        if isinstance(result, Study):
            result.resumed = call.resumed
    finally:
        progress.end(result._headline() if result else "")
    _judge(call, result, check)
    assert result
    warn_if_in_doubt(result, stacklevel=4)
    return result


def _printed(call: Call) -> str:
    return MARKED_BLOCKS.sub("", call.output.decode(errors="replace")).strip()


def _result_of(call: Call) -> Result | Study | None:
    if call.saved is None:
        return None
    if call.exit_code in (0, *FAILED_CODES):
        return read(call.saved, _printed(call))
    with suppress(Error):  # The reason why it ended matters more.
        return read(call.saved, _printed(call))
    return None


def _judge(call: Call, result: Result | Study | None, check: bool) -> None:
    """Raises whatever the way that it ended calls for."""
    where = (
        f"\nThe result is this exception's .result, or inferometer.load({result._address()!r})"
        if result
        else ""
    )
    problem: Error | Interrupted
    if call.interrupted or call.exit_code in INTERRUPTED_CODES:
        problem = Interrupted(f"stopped early{where}" if result else "stopped before there was a result")
    elif result and (call.exit_code == 0 or (call.exit_code in FAILED_CODES and not check)):
        return
    else:
        if result and call.exit_code in FAILED_CODES:
            problem = Failed("\n".join(["it did not pass", *call.errors, "", _printed(call), where]))
        else:
            problem = Error(f"{call.error()}{where}")
        problem.exit_code = call.exit_code
    problem.result = result
    raise problem

"""Runs the built binary as a user would."""

import contextlib
import os
import pty
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("INFEROMETER", ROOT / "build/inferometer"))
# The folder that holds the Python package of the same build.
PACKAGE = BINARY.parent / "python"


def environment(extra: Mapping[str, str] | None) -> dict[str, str]:
    return {**os.environ, **(extra or {})}


def inferometer(
    *arguments: object,
    code: int | None = 0,
    env: Mapping[str, str] | None = None,
    timeout: float = 120,
    prefix: Sequence[str] = (),
    **options: Any,
) -> subprocess.CompletedProcess[str]:
    """Returns the finished process, having checked its exit code unless `code` is None."""
    result = subprocess.run(
        [*prefix, BINARY, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=timeout,
        env=environment(env),
        check=False,
        **options,
    )
    assert code in (None, result.returncode), f"exit code {result.returncode}\n{result.stderr}"
    return result


def shown_on_terminal(*arguments: object, with_stderr: bool = False) -> bytes:
    """What the program writes when its standard output is a terminal."""
    screen, terminal = pty.openpty()
    command = [str(word) for word in (BINARY, *arguments)]
    with subprocess.Popen(command, stdout=terminal, stderr=terminal if with_stderr else None):
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    return shown

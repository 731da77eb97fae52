"""Runs the built binary as a user would."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("INFEROMETER", ROOT / "build/inferometer"))


def environment(extra):
    return {**os.environ, **(extra or {})}


def inferometer(*arguments, code=0, env=None, timeout=120, prefix=(), **options):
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

"""Small programs that expose one library to the tests."""

import contextlib
import fcntl
import functools
import subprocess

from support.program import BINARY


@contextlib.contextmanager
def build_folder():
    """The folder of the binary under test, for one worker at a time: building and installing write there."""
    with (BINARY.parent / "tests.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield BINARY.parent


@functools.cache
def driver(name):
    """Builds the driver beside the binary under test, and returns its path."""
    with build_folder() as folder:
        subprocess.run(["cmake", "--build", folder, "--target", name], check=True)
    return folder / name

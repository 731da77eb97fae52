"""Small programs that expose one library to the tests."""

import functools
import subprocess

from support.program import BINARY


@functools.cache
def driver(name):
    """Builds the driver beside the binary under test, and returns its path."""
    subprocess.run(["cmake", "--build", BINARY.parent, "--target", name], check=True)
    return BINARY.parent / name

"""Starts the programs that make up a cluster, and waits for them."""

import subprocess
import time
from contextlib import contextmanager


@contextmanager
def daemon(command, log, **options):
    """Runs `command` for the length of the block. A failure in the block shows the end of its log."""
    with (
        log.open("w") as output,
        subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, **options) as process,
    ):
        try:
            yield process
        except Exception as error:
            error.add_note(f"{log.name}: {log.read_text(errors='replace')[-1500:]}")
            raise
        finally:
            process.terminate()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()


def wait_for(condition, what, seconds=180):
    """Returns the first true result of `condition`."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)
    return result

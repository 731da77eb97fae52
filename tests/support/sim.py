"""Runs `inferometer sim` for the length of a test."""

import json
import signal
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from support.program import BINARY

MODEL = "sim-model"


class Simulator:
    def __init__(self, process, url, model, log_path):
        self.process = process
        self.url = url
        self.port = int(url.rpartition(":")[2])
        self.model = model
        self._log_path = log_path

    def stop(self, how=signal.SIGTERM, code=0):
        """Ends the simulator, which completes its log."""
        self.process.send_signal(how)
        assert self.process.wait(timeout=30) == code

    def log(self, at_least=None):
        """The token log's entries: all of them, by stopping the simulator, or once there are `at_least`."""
        if at_least is None and self.process.returncode is None:
            self.stop()
        deadline = time.monotonic() + 30
        while len(lines := self._log_path.read_text().split("\n")[:-1]) < (at_least or 0):
            assert time.monotonic() < deadline, f"the log has {len(lines)} of {at_least} entries"
            time.sleep(0.02)
        return [json.loads(line) for line in lines]


@contextmanager
def simulator(*flags, model=MODEL, prefix=()):
    """Yields a Simulator on a free port. `prefix` is a command to run it under, such as `taskset -c 0`."""
    with tempfile.TemporaryDirectory() as folder:
        log_path = Path(folder) / "tokens.jsonl"
        command = [*prefix, BINARY, "sim", "--port", 0, "--model", model, "--token-log", log_path, *flags]
        with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
            try:
                watchdog = threading.Timer(120, process.kill)
                watchdog.start()
                url = process.stdout.readline().strip()
                watchdog.cancel()
                assert url.startswith("http"), "the simulator did not start"
                running = Simulator(process, url, model, log_path)
                yield running
                if process.returncode is None:
                    running.stop()
            finally:
                process.kill()

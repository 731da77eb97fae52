"""Runs benchmarks and reads what they leave."""

import json
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import zstandard

from support.program import BINARY, environment, inferometer

# Without this, a model's name would be looked up on the hub for its tokenizer.
OFFLINE = {"HF_HUB_OFFLINE": "1"}


@dataclass
class Run:
    folder: Path
    stdout: str = ""
    stderr: str = ""

    @property
    def said(self) -> str:
        """Its standard output on one line, as the screen wraps sentences."""
        return " ".join(self.stdout.split())

    def report(self, name):
        return json.loads((self.folder / f"{name}_lifecycle_metrics.json").read_text())

    @property
    def summary(self):
        return self.report("summary")

    def _log(self):
        with (self.folder / "records.jsonl.zst").open("rb") as file:
            lines = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True).read()
        return [json.loads(line) for line in lines.splitlines()]

    @property
    def records(self):
        """Of requests, in the order in which they were planned."""
        requests = (line for line in self._log() if line["phase"] != "session")
        return sorted(requests, key=lambda record: (record["stage"], record["index"]))

    @property
    def sessions(self):
        """In the order in which they ended."""
        return [line["session"] for line in self._log() if line["phase"] == "session"]


def as_flags(settings):
    """{"load.stages": [...]} as ["--load.stages", "[...]"]."""
    pairs = (
        (f"--{key}", v if isinstance(v, str | Path) else json.dumps(v)) for key, v in (settings or {}).items()
    )
    return [str(item) for pair in pairs for item in pair]


def new_folder():
    return Path(tempfile.mkdtemp(prefix="run-", dir="."))


def run(*flags, settings=None, code=0, env=None, **options):
    folder = new_folder()
    result = inferometer(
        *flags, *as_flags(settings), "--out", folder, code=code, env={**OFFLINE, **(env or {})}, **options
    )
    return Run(folder, result.stdout, result.stderr)


@contextmanager
def running(*flags, settings=None):
    """Yields the process and its run, for a test that signals it. Its output is read when the block ends."""
    started = Run(new_folder())
    command = [BINARY, *map(str, flags), *as_flags(settings), "--out", started.folder]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, env=environment(OFFLINE), **pipes) as process:
        try:
            yield process, started
            started.stdout, started.stderr = process.communicate(timeout=60)
        finally:
            process.kill()

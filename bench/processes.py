"""Runs clients and the simulator on a core each, and accounts for what they use."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download

BINARY = Path(__file__).resolve().parent.parent / "build/inferometer"
INFERENCE_PERF = Path(os.environ["INFEROMETER_DEV_CACHE"]) / "inference-perf/bin/inference-perf"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TIME_LIMIT_S = 900

Command = Sequence[str | int | Path]


def tokenizer_folder() -> str:
    """A local folder, so that no client's start-up depends on the network."""
    return str(snapshot_download(MODEL, allow_patterns=["*token*.json", "config.json"]))


def pinned(command: Command, core: int) -> list[str]:
    return ["taskset", "--cpu-list", str(sorted(os.sched_getaffinity(0))[core]), *map(str, command)]


@dataclass
class Simulator:
    url: str
    log: list[dict[str, Any]] = field(default_factory=list)  # Filled once it has stopped.


@contextmanager
def simulator(folder: Path, flags: Command) -> Iterator[Simulator]:
    log = folder / "tokens.jsonl"
    command: Command = [BINARY, "sim", "--port", 0, "--model", MODEL, "--token-log", log, *flags]
    with subprocess.Popen(pinned(command, 1), stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            server = Simulator(process.stdout.readline().strip())
            yield server
        finally:
            process.terminate()
    server.log = [json.loads(line) for line in log.read_text().splitlines()]


@dataclass
class Usage:
    started_ns: int
    cpu_s: float = 0
    samples: list[tuple[int, float]] = field(default_factory=list)  # Time, and the CPU used by then.

    def cpu_between(self, from_ns: int, to_ns: int) -> float:
        inside = [cpu for at, cpu in self.samples if from_ns <= at <= to_ns]
        return max(inside) - inside[0]


def family(pid: int) -> list[int]:
    found = [pid]
    for parent in found:
        with suppress(OSError):
            for children in Path(f"/proc/{parent}/task").glob("*/children"):
                found += map(int, children.read_text().split())
    return found


def family_cpu_s(pid: int) -> float:
    ticks = 0
    for member in family(pid):
        with suppress(OSError):
            fields = Path(f"/proc/{member}/stat").read_text().rpartition(")")[2].split()
            ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def run_client(command: Command, folder: Path, sample: bool = False) -> Usage:
    """With `sample`, also notes the CPU use of the process and its children as it goes."""
    name = Path(str(command[0])).name
    print(f"bench: running {name}", file=sys.stderr)
    output = folder / f"{name}.log"
    with output.open("w") as file:
        usage = Usage(time.monotonic_ns())
        limited = ["timeout", str(TIME_LIMIT_S), *pinned(command, 0)]
        process = subprocess.Popen(limited, stdout=file, stderr=file, cwd=folder)
    while (ended := os.wait4(process.pid, os.WNOHANG if sample else 0))[0] == 0:
        usage.samples.append((time.monotonic_ns(), family_cpu_s(process.pid)))
        time.sleep(0.1)
    _, status, resources = ended
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"bench: {name} ended with {process.returncode}:\n{output.read_text()[-2000:]}")
    usage.cpu_s = resources.ru_utime + resources.ru_stime
    return usage

"""Runs clients and servers on a core each, and accounts for what they use."""

import bisect
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download

ROOT = Path(__file__).resolve().parent.parent
BUILT = ROOT / "build/inferometer"
# Another release can be measured against the same servers.
BINARY = Path(os.environ.get("INFEROMETER", BUILT))
CACHE = Path(os.environ["INFEROMETER_DEV_CACHE"])
INFERENCE_PERF = CACHE / "inference-perf/bin/inference-perf"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TIME_LIMIT_S = 900
CORES = sorted(os.sched_getaffinity(0))
CLIENT_CORE, SERVER_CORE = 0, 1

Command = Sequence[str | int | Path]


class RunFailed(Exception):
    """A program did not do the work that it was given."""


@cache
def tokenizer_folder(model: str = MODEL) -> str:
    """A local folder, so that no client's start-up depends on the network."""
    return str(
        snapshot_download(model, allow_patterns=["*token*.json", "config.json"], ignore_patterns=["*/*"])
    )


def pinned(command: Command, core: int) -> list[str]:
    return ["taskset", "--cpu-list", str(CORES[core]), *map(str, command)]


@contextmanager
def this_process_on(core: int) -> Iterator[None]:
    os.sched_setaffinity(0, [CORES[core]])
    try:
        yield
    finally:
        os.sched_setaffinity(0, CORES)


@contextmanager
def background(command: Command, core: int) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(pinned(command, core), stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def cpu_used_s(pid: int) -> float:
    """By all of its threads, to the nanosecond. The clock is the one that clock_getcpuclockid(3) gives."""
    return time.clock_gettime((~pid << 3) | 2)


def make_certificate(folder: Path) -> tuple[Path, Path]:
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=bench"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(
        [*request.split(), *names, "-out", certificate, "-keyout", key], capture_output=True, check=True
    )
    return certificate, key


@dataclass
class Simulator:
    url: str
    certificate: Path | None
    log: list[dict[str, Any]] = field(
        default_factory=list
    )  # Filled once it has stopped, in order of arrival.
    cpu_s: float = 0  # Likewise; without its start-up.


@contextmanager
def simulator(
    folder: Path, flags: Command, tls: bool = False, may_bunch: bool = False
) -> Iterator[Simulator]:
    """Tokens that come in bunches spare a client its wakings, so clients are measured without."""
    flags = flags if may_bunch else [*flags, "--bunch-tokens=false"]
    certificate = None
    if tls:
        certificate, key = make_certificate(folder)
        flags = [*flags, "--ssl-certfile", certificate, "--ssl-keyfile", key]
    log = folder / "tokens.jsonl"
    command: Command = [BUILT, "sim", "--port", 0, "--model", MODEL, "--token-log", log, *flags]
    with background(command, SERVER_CORE) as process:
        assert process.stdout
        server = Simulator(process.stdout.readline().strip(), certificate)
        idle_cpu_s = cpu_used_s(process.pid)
        yield server
        server.cpu_s = cpu_used_s(process.pid) - idle_cpu_s
    entries = sorted(map(json.loads, log.read_text().splitlines()), key=lambda entry: entry["arrival_ns"])
    server.log = [{**entry, "rank": rank} for rank, entry in enumerate(entries)]


@dataclass
class CannedServer:
    """All but the URL is filled once it has stopped."""

    url: str
    requests: int = 0
    connections: int = 0
    first_ns: int = 0
    last_ns: int = 0
    cpu_s: float = 0
    last_body: str = ""

    def span_s(self) -> float:
        return (self.last_ns - self.first_ns) / 1e9


@contextmanager
def canned_server() -> Iterator[CannedServer]:
    with background([BUILT.with_name("canned-server")], SERVER_CORE) as process:
        assert process.stdout
        server = CannedServer(process.stdout.readline().strip())
        idle_cpu_s = cpu_used_s(process.pid)
        yield server
        server.cpu_s = cpu_used_s(process.pid) - idle_cpu_s
        process.terminate()
        vars(server).update(json.loads(process.stdout.readline()), last_body=process.stdout.read())


@dataclass
class Usage:
    started_ns: int
    ended_ns: int = 0
    cpu_s: float = 0
    peak_mb: float = 0  # Of the largest process, if there are several.
    samples: list[tuple[int, float]] = field(default_factory=list)  # Time, and the CPU used by then.

    def cpu_by(self, at_ns: int) -> float:
        points = [(self.started_ns, 0.0), *self.samples, (self.ended_ns, self.cpu_s)]
        index = bisect.bisect_left(points, (at_ns, 0.0))
        if index == len(points):
            return self.cpu_s
        (before_ns, before), (after_ns, after) = points[index - 1 : index + 1]
        return before + (after - before) * (at_ns - before_ns) / (after_ns - before_ns)


def family(pid: int) -> list[int]:
    found = [pid]
    for parent in found:
        with suppress(OSError):
            for children in Path(f"/proc/{parent}/task").glob("*/children"):
                found += map(int, children.read_text().split())
    return found


def sample_cpu(process: subprocess.Popen[bytes], usage: Usage) -> None:
    """Until the process ends. Members of its family that have ended keep their last reading."""
    used: dict[int, float] = {}
    with this_process_on(SERVER_CORE):
        while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            for member in family(process.pid):
                with suppress(OSError):
                    used[member] = cpu_used_s(member)
            usage.samples.append((time.monotonic_ns(), sum(used.values())))
            time.sleep(0.025)


def run_client(
    command: Command,
    folder: Path,
    sample: bool = False,
    environment: Mapping[str, str] | None = None,
    stdout: Path | None = None,
) -> Usage:
    """With `sample`, also notes the CPU use of the process and its children as it goes."""
    name = Path(str(command[0])).name
    print(f"bench: running {name}", file=sys.stderr)
    log, peak = folder / f"{name}.log", folder / "peak_kilobytes"
    # wait4's own figure for memory would start from this process's.
    wrappers: Command = ["timeout", "--kill-after=5", TIME_LIMIT_S, "time", "--format=%M", "--output", peak]
    with log.open("w") as errors, (stdout or log).open("a") as output:
        usage = Usage(time.monotonic_ns())
        process = subprocess.Popen(
            pinned([*wrappers, *command], CLIENT_CORE),
            stdin=subprocess.DEVNULL,
            stdout=output if stdout else errors,
            stderr=errors,
            cwd=folder,
            env={**os.environ, **(environment or {})},
        )
    try:
        if sample:
            sample_cpu(process, usage)
        _, status, resources = os.wait4(process.pid, 0)
    except BaseException:
        process.terminate()
        raise
    usage.ended_ns = time.monotonic_ns()
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        ending = log.read_text(errors="replace")[-2000:].strip()
        print(ending, file=sys.stderr)
        raise RunFailed(f"{name} ended with {process.returncode}: {ending.rpartition(chr(10))[2][:200]!r}")
    # wait4 misses children that nobody waited for, and the samples miss each child's last moments.
    usage.cpu_s = max([resources.ru_utime + resources.ru_stime, *(cpu for _, cpu in usage.samples)])
    usage.peak_mb = int(peak.read_text()) * 1024 / 1e6
    return usage

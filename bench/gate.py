"""How often `compare` raises a false alarm on llama.cpp, and how often it catches one that is 10% slower.

Run as a program, it starts a server and pauses it for a share of the time, which makes it truly slower.
"""

import importlib
import json
import random
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path

from bench.contest import Options
from bench.processes import BINARY, MODEL, tokenizer_folder
from bench.table import OURS, Row, Table

REPEATS, A_SIDE, TRIALS = 12, 5, 200
SLICE_S = 0.02
PAUSED = 0.1  # On a busy machine a pause costs more; the table gives the slowdown that results.


def run_slower(share: float, command: list[str]) -> None:
    with subprocess.Popen(command) as server:
        owed = 0.0
        while server.poll() is None:
            started = time.monotonic()
            time.sleep(SLICE_S)
            paused = time.monotonic()
            owed += share * (paused - started)
            if owed > 0:
                server.send_signal(signal.SIGSTOP)
                time.sleep(owed)
                server.send_signal(signal.SIGCONT)
                owed -= time.monotonic() - paused


def run_study(folder: Path) -> None:
    sys.path.append(str(Path(__file__).parent.parent / "tests"))
    llama_cpp, servers = (importlib.import_module(f"support.{name}") for name in ("llama_cpp", "servers"))
    port = servers.free_port()
    server = [
        servers.installed("conda/bin/llama-server"),
        "--model",
        llama_cpp.model_file(),
        "--alias",
        MODEL,
    ]
    server += ["--host", "127.0.0.1", "--port", port, "--threads", 1, "--parallel", 1, "--cache-ram", 0]
    load = [
        "--concurrency",
        1,
        "--requests",
        12,
        "--warmup",
        1,
        "--input-len",
        40,
        "--output-len",
        12,
        "--seed",
        1,
    ]
    command = [BINARY, "study", "--url", f"http://127.0.0.1:{port}", "--tokenizer", tokenizer_folder(), *load]
    command += ["--vary", f"paused=0,{PAUSED}", "--repeat", REPEATS, "--out", folder, "--log-level", "error"]
    command += ["--", sys.executable, "-m", "bench.gate", "{paused}", *server]
    subprocess.run([str(word) for word in command], stdout=sys.stderr, check=True)


def mean_latency(run: Path) -> float:
    summary = json.loads((run / "summary_lifecycle_metrics.json").read_text())
    return float(summary["successes"]["latency"]["request_latency"]["mean"])


def fails(base: list[Path], new: list[Path]) -> bool:
    command = [BINARY, "compare", "--base", *base, "--new", *new, "--no-job-summary"]
    return (
        subprocess.run([str(word) for word in command], stdout=subprocess.DEVNULL, check=False).returncode
        != 0
    )


def measure(folder: Path, _options: Options) -> Table:
    run_study(folder / "study")
    usual, slower = (
        [point / f"repeat-{number + 1}" for number in range(REPEATS)]
        for point in sorted((folder / "study").glob("00*"))
    )
    rng = random.Random(1)
    alarms = caught = 0
    for _ in range(TRIALS):
        alike = rng.sample(usual, 2 * A_SIDE)
        alarms += fails(alike[:A_SIDE], alike[A_SIDE:])
        caught += fails(rng.sample(usual, A_SIDE), rng.sample(slower, A_SIDE))
    before, after = ([mean_latency(run) for run in runs] for runs in (usual, slower))
    rows = [
        Row(
            "Spread of mean latency between runs",
            "%",
            {OURS: 100 * statistics.stdev(before) / statistics.mean(before)},
        ),
        Row("True slowdown", "%", {OURS: 100 * (statistics.mean(after) / statistics.mean(before) - 1)}),
        Row("False alarms", "%", {OURS: 100 * alarms / TRIALS}, at_most=5),
        Row("Regressions missed", "%", {OURS: 100 - 100 * caught / TRIALS}, at_most=10),
    ]
    return Table(
        f"compare on llama.cpp: {TRIALS} draws of {A_SIDE} runs a side, from {REPEATS} of each", [OURS], rows
    )


if __name__ == "__main__":
    run_slower(float(sys.argv[1]), sys.argv[2:])

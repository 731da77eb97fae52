"""How fast `predict` and `size` are. TRACE may name the whole Azure conversation trace."""

import csv
import itertools
import json
import math
import os
import random
import shutil
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from pathlib import Path

from bench.clients import OFFLINE, installed_version
from bench.contest import Options
from bench.processes import BINARY, CACHE, ROOT, Command, Usage, run_client
from bench.served import expect
from bench.table import OURS, Row, Table

PROFILE = "llama-3.1-8b-h100"
PEER = "aisimulate"
AZURE_REQUESTS, DAY_S = 19_366, 86_400

Request = tuple[float, int, int]  # Its second, and the tokens of its prompt and its reply.


def azure_hour() -> list[Request]:
    with Path(os.environ.get("TRACE", ROOT / "data/azure_conv_1000.csv")).open() as file:
        rows = [(datetime.fromisoformat(at[:26]), int(i), int(o)) for at, i, o in list(csv.reader(file))[1:]]
    part = [((at - rows[0][0]).total_seconds(), prompt, reply) for at, prompt, reply in rows]
    lap_s = part[-1][0] + 1
    laps = ((lap * lap_s + at, prompt, reply) for lap in itertools.count() for at, prompt, reply in part)
    return list(itertools.islice(laps, AZURE_REQUESTS))


def day_of(hour: list[Request], count: int) -> Iterator[Request]:
    """Its lengths, at a million a day. Noon is nearly six times as busy as midnight."""
    rng, at = random.Random(1), 0.0
    for _, prompt, reply in itertools.islice(itertools.cycle(hour), count):
        at += rng.expovariate(1e6 / DAY_S * (1 - 0.7 * math.cos(2 * math.pi * at / DAY_S)))
        yield at, prompt, reply


def write_csv(path: Path, requests: Iterable[Request]) -> Path:
    start = datetime.fromisoformat("2024-05-01")
    with path.open("w") as file:
        print("TIMESTAMP,ContextTokens,GeneratedTokens", file=file)
        for at, prompt, reply in requests:
            print(f"{start + timedelta(seconds=at):%Y-%m-%d %H:%M:%S.%f},{prompt},{reply}", file=file)
    return path


def ours(folder: Path, command: str, trace: Path, requests: int, *flags: str | int) -> Usage:
    out = folder / "reports"
    shutil.rmtree(out, ignore_errors=True)
    line: Command = [BINARY, command, "--profile", PROFILE, "--trace", trace, "--out", out, *flags]
    usage = run_client(line, folder)
    summary = json.loads((out / "summary_lifecycle_metrics.json").read_text())
    expect("predicted requests", summary["successes"]["count"], requests)
    return usage


def peer(folder: Path, hour: list[Request]) -> tuple[Usage, float]:
    """Also returns the seconds that it gives for the simulation alone."""
    ids = itertools.count()
    with (folder / "hour.jsonl").open("w") as file:
        for at, prompt, reply in hour:
            row = {"timestamp": round(1000 * at), "input_length": prompt, "output_length": reply}
            print(json.dumps(row | {"hash_ids": [next(ids) for _ in range(0, prompt, 512)]}), file=file)
    traffic = {"source": {"type": "trace", "paths": ["hour.jsonl"]}, "load": {"type": "trace_timestamps"}}
    engine = {"model": "meta-llama/Meta-Llama-3.1-8B", "hardware": "h100_sxm", "backend": "vllm"}
    workers = {"mode": "aggregated", "workers": {"aggregated": {}}}
    (folder / "peer.yaml").write_text(json.dumps({"traffic": traffic, "engine": engine | workers}))
    command: Command = [CACHE / PEER / "bin" / PEER, "predict", "-c", "peer.yaml", "--output-dir", PEER]
    usage = run_client(command, folder, environment=OFFLINE)
    report = json.loads((folder / PEER / "prediction.json").read_text())
    expect("its predicted requests", report["completed_requests"], len(hour))
    return usage, report["wall_time_ms"] / 1000


def measure(folder: Path, options: Options) -> Table:
    hour = azure_hour()
    trace = write_csv(folder / "hour.csv", hour)
    short = min((ours(folder, "predict", trace, len(hour)) for _ in range(5)), key=lambda usage: usage.cpu_s)
    speeds, memory = {OURS: len(hour) / short.cpu_s}, {OURS: short.peak_mb}
    rows = [
        Row("An hour on one replica", "req/s", speeds, at_least=100_000),
        Row("Its peak memory", "MB", memory),
    ]
    table = Table("Predictions, with their reports, by the CPU time of one core", [OURS, PEER], rows)
    if (CACHE / PEER / "bin" / PEER).exists():
        usage, simulating_s = peer(folder, hour)
        speeds[PEER], memory[PEER] = len(hour) / usage.cpu_s, usage.peak_mb
        times = min(simulating_s, usage.cpu_s) / short.cpu_s
        rows.append(Row(f"Times as fast as {PEER}'s simulation alone", "", {OURS: times}, at_least=2))
        table.notes.append(f"{PEER} {installed_version(PEER, PEER)}")
    else:
        table.failures.append(f"{PEER} is not installed")

    count = 100_000 if options.quick else 1_000_000
    day = write_csv(folder / "day.csv", day_of(hour, count))
    long = ours(folder, "predict", day, count, "--replicas", 3)
    sizing = ours(folder, "size", day, count, "--slo", "ttft.p99 < 300ms")
    rows += [
        Row(f"{count:,} requests on three replicas", "req/s", {OURS: count / long.cpu_s}, at_least=100_000),
        Row("Their peak memory", "MB", {OURS: long.peak_mb}),
        Row("Sizing a fleet for them", "s", {OURS: sizing.cpu_s}, at_most=60),
    ]
    if "TRACE" not in os.environ:
        table.notes.append("The hour repeats the 1,000 requests that ship; TRACE names the whole trace.")
    return table

"""Start-up time and memory on a file of ShareGPT's shape and size, and on one ten times larger."""

import json
import os
import random
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from bench.contest import Options
from bench.processes import (
    BINARY,
    INFERENCE_PERF,
    MODEL,
    TIME_LIMIT_S,
    Command,
    family,
    pinned,
    simulator,
    tokenizer_folder,
)
from bench.table import OURS, Row, Table

SMALL_BYTES = 670_000_000
RATE, SECONDS = 50, 2
# What the larger file may cost on top, as two runs of one file differ by about this much.
NOISE_S, NOISE_MB = 0.1, 5


def write_sharegpt(path: Path, size: int) -> int:
    """Returns the number of rows. Each starts with its number; the rest is one of 1,000 conversations."""
    draw = random.Random(1)
    words = re.findall(r"[A-Za-z]+", (BINARY.parent.parent / "LICENSE").read_text())

    def turn(role: str, least: int, most: int) -> dict[str, str]:
        return {"from": role, "value": " ".join(draw.choices(words, k=draw.randint(least, most))) + ".\n"}

    templates = []
    for _ in range(1000):
        turns = [t for _ in range(draw.randint(1, 8)) for t in (turn("human", 5, 80), turn("gpt", 30, 350))]
        turns[0]["value"] = "Row %d: " + turns[0]["value"]
        templates.append(json.dumps({"id": "%d", "conversations": turns}, indent=2).encode())
    rows = written = 0
    with path.open("wb", buffering=1 << 20) as file:
        while written < size:
            written += file.write((b",\n" if rows else b"[\n") + templates[rows % 1000] % (rows, rows))
            rows += 1
        file.write(b"\n]\n")
    return rows


def kilobytes(pid: int, file: str, key: str) -> int:
    with suppress(OSError):
        if found := re.search(rf"^{key}:\s*(\d+)", Path(f"/proc/{pid}/{file}").read_text(), re.MULTILINE):
            return int(found[1])
    return 0


def peak_megabytes(process: subprocess.Popen[bytes], log: Path) -> float:
    """Of the process tree, with shared pages counted once; never less than one member's own peak."""
    peak = 0
    while process.poll() is None:
        members = family(process.pid)
        together = sum(kilobytes(pid, "smaps_rollup", "Pss") for pid in members)
        peak = max(peak, together, *(kilobytes(pid, "status", "VmHWM") for pid in members))
        time.sleep(0.1)
    if process.returncode != 0:
        sys.exit(f"bench: a client ended with {process.returncode}:\n{log.read_text()[-2000:]}")
    return peak * 1024 / 1e6


def limited(command: Command) -> list[str]:
    print(f"bench: running {' '.join(Path(str(word)).name for word in command)}", file=sys.stderr)
    return ["timeout", str(TIME_LIMIT_S), *pinned(command, 0)]


def write_config(data: Path, url: str, tokenizer: str, rate: int, seconds: int) -> Path:
    config = {
        "api": {"type": "completion", "streaming": True},
        "data": {"type": "shareGPT", "path": str(data)},
        "load": {
            "type": "constant",
            "stages": [{"rate": rate, "duration": seconds}],
            "interval": 0,
            "num_workers": 1,
        },
        "server": {"type": "vllm", "base_url": url, "model_name": MODEL} if url else {"type": "sim"},
        "tokenizer": {"pretrained_model_name_or_path": tokenizer},
    }
    path = data.with_suffix(".yaml")
    path.write_text(json.dumps(config))
    return path


def short_run(program: Path, data: Path, tokenizer: str) -> tuple[float, float]:
    """Seconds until the server saw the first request, and the peak memory."""
    log = data.with_suffix(".log")
    delays = ["--time-to-first-token", "1ms", "--inter-token-latency", "1ms"]
    with simulator(data.parent, ["--tokenizer", tokenizer, *delays]) as server, log.open("w") as output:
        command = limited([program, "-c", write_config(data, server.url, tokenizer, RATE, SECONDS)])
        # inference-perf's loader leaves lock files in its cache, and would otherwise report to the hub.
        env = {**os.environ, "HF_HOME": str(data.parent / "hub"), "HF_HUB_OFFLINE": "1"}
        started_ns = time.monotonic_ns()
        process = subprocess.Popen(command, stdout=output, stderr=output, cwd=data.parent, env=env)
        peak = peak_megabytes(process, log)
    return (min(entry["arrival_ns"] for entry in server.log) - started_ns) / 1e9, peak


def whole_pass(data: Path, rows: int, tokenizer: str) -> tuple[float, float]:
    """Seconds and peak memory to build a request from every row, with no server."""
    log = data.with_suffix(".log")
    command = limited([BINARY, "plan", "-c", write_config(data, "", tokenizer, rows, 1)])
    with (
        subprocess.Popen(["tail", "-n", "1"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as tail,
        log.open("w") as output,
    ):
        started = time.monotonic()
        peak = peak_megabytes(subprocess.Popen(command, stdout=tail.stdin, stderr=output), log)
        seconds = time.monotonic() - started
        if f"Row {rows - 1}: ".encode() not in tail.communicate()[0]:
            sys.exit("bench: the pass did not end on the file's last row")
    return seconds, peak


def measure(folder: Path, _options: Options) -> Table:
    if shutil.disk_usage(folder).free < 11 * SMALL_BYTES:
        sys.exit(
            f"bench: {folder} needs {11 * SMALL_BYTES / 1e9:.1f} GB free; set TMPDIR to a disk that has it"
        )
    tokenizer = tokenizer_folder()
    data = folder / "sharegpt.json"
    rows = write_sharegpt(data, SMALL_BYTES)
    start, peak = short_run(BINARY, data, tokenizer)
    their_start, their_peak = short_run(INFERENCE_PERF, data, tokenizer)
    pass_s, pass_peak = whole_pass(data, rows, tokenizer)
    rows = write_sharegpt(data, 10 * SMALL_BYTES)
    large_start, large_peak = short_run(BINARY, data, tokenizer)
    large_pass_s, large_pass_peak = whole_pass(data, rows, tokenizer)
    peer = "inference-perf"
    return Table(
        f"A generated ShareGPT file, just written; {RATE} requests/s for {SECONDS} s; one core a client",
        [OURS, peer],
        [
            Row("670 MB: first request", "s", {OURS: start, peer: their_start}, at_most=1),
            Row("670 MB: peak memory", "MB", {OURS: peak, peer: their_peak}, at_most=200),
            Row("6.7 GB: first request", "s", {OURS: large_start}, at_most=min(1, start + NOISE_S)),
            Row("6.7 GB: peak memory", "MB", {OURS: large_peak}, at_most=min(200, peak + NOISE_MB)),
            Row("670 MB, every row: time", "s", {OURS: pass_s}),
            Row("670 MB, every row: peak memory", "MB", {OURS: pass_peak}, at_most=200),
            Row("6.7 GB, every row: time", "s", {OURS: large_pass_s}),
            Row(
                "6.7 GB, every row: peak memory",
                "MB",
                {OURS: large_pass_peak},
                at_most=min(200, pass_peak + NOISE_MB),
            ),
        ],
    )

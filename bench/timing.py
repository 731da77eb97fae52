"""Timing error, lateness and CPU use on 300 streams, judged by the simulator's own log."""

import json
import statistics
import subprocess
import sys
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import zstandard

from bench.processes import BINARY, INFERENCE_PERF, MODEL, Usage, run_client, simulator, tokenizer_folder
from bench.table import OURS, Row, Table

RATE, TOKENS_IN, TOKENS_OUT = 300, 512, 100
DELAYS = ["--time-to-first-token", "20ms", "--inter-token-latency", "10ms", "--max-num-seqs", "10000"]


@dataclass
class Client:
    usage: Usage
    ttft_s: dict[int, float] | None = None  # By the CRC-32 of the request's body.
    late_p99_s: float | None = None


def write_config(folder: Path, url: str, tokenizer: str, seconds: int, per_request: bool) -> Path:
    def fixed(length: int) -> dict[str, Any]:
        return {"type": "fixed", "min": length, "max": length, "mean": length, "std_dev": 0}

    config = {
        "api": {"type": "completion", "streaming": True},
        "data": {
            "type": "random",
            "input_distribution": fixed(TOKENS_IN),
            "output_distribution": fixed(TOKENS_OUT),
        },
        "load": {
            "type": "constant",
            "stages": [{"rate": RATE, "duration": seconds}],
            "base_seed": 1,
            "interval": 0,
            "num_workers": 1,
            # inference-perf's default of 100 would hold it back before its CPU does.
            "worker_max_concurrency": 2000,
        },
        "server": {"type": "vllm", "base_url": url, "model_name": MODEL},
        "tokenizer": {"pretrained_model_name_or_path": tokenizer},
        "report": {"request_lifecycle": {"per_request": per_request}},
        "storage": {"local_storage": {"path": str(folder / "reports")}},
    }
    path = folder / "config.yaml"
    path.write_text(json.dumps(config))
    return path


def read_summary(folder: Path, expected: int) -> Any:
    summary = json.loads((folder / "reports/summary_lifecycle_metrics.json").read_text())
    if summary["successes"]["count"] != expected:
        print(
            f"bench: only {summary['successes']['count']} of {expected} requests succeeded", file=sys.stderr
        )
    return summary


def run_inferometer(folder: Path, url: str, tokenizer: str, seconds: int) -> Client:
    config = write_config(folder, url, tokenizer, seconds, per_request=False)
    usage = run_client([BINARY, "-c", config], folder)
    planned = subprocess.check_output([BINARY, "plan", "-c", config]).splitlines()
    checksums = [zlib.crc32(line.partition(b'"body": ')[2][:-1]) for line in planned]
    with (folder / "reports/records.jsonl.zst").open("rb") as file:
        lines = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True).read().splitlines()
    ttft_s = {checksums[r["index"]]: (r["chunk_ns"][0] - r["start_ns"]) / 1e9 for r in map(json.loads, lines)}
    return Client(usage, ttft_s, read_summary(folder, RATE * seconds)["load_summary"]["send_lateness"]["p99"])


def run_inference_perf(folder: Path, url: str, tokenizer: str, seconds: int) -> Client:
    config = write_config(folder, url, tokenizer, seconds, per_request=True)
    usage = run_client([INFERENCE_PERF, "-c", config], folder, sample=True)
    ttft_s = {
        zlib.crc32(request["request"].encode()): metrics["chunk_times"][0] - request["start_time"]
        for request in json.loads((folder / "reports/per_request_lifecycle_metrics.json").read_text())
        if (metrics := request["info"]["response_metrics"])
    }
    return Client(
        usage, ttft_s, read_summary(folder, RATE * seconds)["load_summary"]["schedule_delay"]["p99"]
    )


def run_wrk(folder: Path, url: str, _tokenizer: str, seconds: int) -> Client:
    body = {
        "model": MODEL,
        "prompt": " the" * TOKENS_IN,
        "max_tokens": TOKENS_OUT,
        "ignore_eos": True,
        "stream": True,
    }
    script = folder / "request.lua"
    # The streams start apart, as the other clients' do; in step, wrk would read them all in one wake-up.
    script.write_text(f"""
        wrk.method, wrk.body = "POST", [[{json.dumps(body)}]]
        wrk.headers["Content-Type"] = "application/json"
        local unstarted = {RATE}
        function delay()
          unstarted = unstarted - 1
          return unstarted >= 0 and math.random(0, 999) or 0
        end
    """)
    flags: list[str | int] = ["--threads", 1, "--connections", RATE, "--duration", seconds, "--timeout", 10]
    return Client(run_client(["wrk", *flags, "--script", script, f"{url}/v1/completions"], folder))


def figures(client: Client, log: list[dict[str, Any]]) -> dict[str, float]:
    first_ns = min(entry["arrival_ns"] for entry in log)
    written = [at for entry in log for at in entry["token_ns"]]
    usage = client.usage
    # inference-perf is not charged for its start-up or its reports; the others are.
    cpu_s = usage.cpu_between(first_ns, max(written)) if usage.samples else usage.cpu_s
    found = {"cpu": cpu_s / len(written) * 1e6}
    if client.ttft_s is not None and client.late_p99_s is not None:
        true_s = {e["body_crc32"]: (e["token_ns"][0] - e["arrival_ns"]) / 1e9 for e in log if e["token_ns"]}
        errors_ms = [abs(ttft - true_s[checksum]) * 1e3 for checksum, ttft in client.ttft_s.items()]
        centiles = statistics.quantiles(errors_ms, n=100, method="inclusive")
        found |= {"p50": centiles[49], "p99": centiles[98], "late": client.late_p99_s * 1e3}
        found["start"] = (first_ns - usage.started_ns) / 1e9
    return found


def measure(folder: Path, seconds: int) -> Table:
    clients: dict[str, Callable[[Path, str, str, int], Client]] = {
        OURS: run_inferometer,
        "wrk": run_wrk,
        "inference-perf": run_inference_perf,
    }
    tokenizer = tokenizer_folder()
    results = {}
    for name, run in clients.items():
        (folder / name).mkdir()
        with simulator(folder / name, ["--tokenizer", tokenizer, *DELAYS]) as server:
            client = run(folder / name, server.url, tokenizer, seconds)
        results[name] = figures(client, server.log)

    def values(key: str, unit: float = 1) -> dict[str, float]:
        return {name: found[key] / unit for name, found in results.items() if key in found}

    title = f"{RATE} requests/s for {seconds} s, {TOKENS_IN} tokens in, {TOKENS_OUT} out, a token every 10 ms"
    rows = [
        Row("TTFT error, p50", "ms", values("p50"), at_most=0.1),
        Row("TTFT error, p99", "ms", values("p99"), at_most=1),
        Row("Sent late, p99", "ms", values("late"), at_most=2),
        Row("CPU a token", "us", values("cpu")),
        Row("CPU a token, relative", "x wrk", values("cpu", results["wrk"]["cpu"]), at_most=2),
        Row("Start to first request", "s", values("start"), at_most=0.5),
    ]
    return Table(title, list(clients), rows)

"""Seeded requests whose latencies follow their neighbours', saved as each tool would save them."""

import json
import math
import random
import statistics
from dataclasses import dataclass
from pathlib import Path

import zstandard

RATE = 20
TOKENS = 5


@dataclass
class Timing:
    start: float
    ttft: float
    tpot: float
    failed: bool
    gaps: tuple[float, ...] = (1,) * (TOKENS - 1)  # In TPOTs.

    @property
    def token_times(self) -> list[float]:
        return [self.start + self.ttft + self.tpot * sum(self.gaps[:token]) for token in range(TOKENS)]


def timings(
    seed: int | str,
    slower: float = 1.0,
    count: int = 1000,
    correlation: float = 0.8,
    spread: float = 0.15,
    failures: float = 0.0,
) -> list[Timing]:
    rng = random.Random(seed)
    fresh = math.sqrt(1 - correlation**2)
    queue, batch = rng.gauss(0, 1), rng.gauss(0, 1)
    found = []
    for index in range(count):
        queue = correlation * queue + fresh * rng.gauss(0, 1)
        batch = correlation * batch + fresh * rng.gauss(0, 1)
        ttft, tpot = 0.1 * math.exp(spread * queue), 0.02 * math.exp(spread * batch)
        found.append(Timing(index / RATE, ttft * slower, tpot * slower, rng.random() < failures))
    return found


def _record(stage: int, index: int, timing: Timing, offset: float) -> dict[str, object]:
    times = [round((offset + time) * 1e9) for time in (timing.start, *timing.token_times)]
    record = {"phase": "measure", "stage": stage, "index": index, "outcome": "success", "read_lag_ns": 0}
    record |= {"due_ns": times[0], "start_ns": times[0], "end_ns": times[-1]}
    record |= {"kernel_timestamps": True, "request_bytes": 100}
    if timing.failed:
        return record | {"outcome": "failure", "error": {"type": "HTTP Error 500", "message": "broken"}}
    record |= {"chunk_ns": times[1:], "chunk_tokens": [1] * TOKENS}
    return record | {"usage": {"prompt_tokens": 10, "completion_tokens": TOKENS}}


def save_run(folder: Path, *stages: list[Timing], model: str = "m") -> Path:
    folder.mkdir(exist_ok=True)
    run = {"format_version": 1, "definitions_version": 1, "inferometer_version": "0", "anchor_unix_ns": 0}
    run |= {"seed": 1, "server_type": "vllm", "model": model, "api": "completion", "streaming": True}
    run["load"] = {"type": "constant", "arrival": "even", "stages": [{"rate": RATE}] * len(stages)}
    run["report"] = {"summary": True, "per_stage": True, "per_request": True, "max_error_messages": 1}
    run["report"]["percentiles"] = [1, 10, 25, 50, 75, 90, 95, 99]
    result = {"status": "completed", "start_ns": 0, "end_ns": 10**9, "cpu_ns": 0, "threads": 1}
    run["results"] = [{"stage": stage, **result} for stage in range(len(stages))]
    (folder / "run.json").write_text(json.dumps(run))
    lines = "".join(
        json.dumps(_record(stage, index, timing, 1000 * stage)) + "\n"
        for stage, requests in enumerate(stages)
        for index, timing in enumerate(requests)
    )
    (folder / "records.jsonl.zst").write_bytes(zstandard.compress(lines.encode()))
    return folder


def end_early(folder: Path, status: str, reason: str | None = None) -> Path:
    """Marks the last stage of a saved run as cut short."""
    run = json.loads((folder / "run.json").read_text())
    run["results"][-1] |= {"status": status} | ({"stop_reason": reason} if reason else {})
    (folder / "run.json").write_text(json.dumps(run))
    return folder


def vllm_result(requests: list[Timing], detailed: bool) -> str:
    duration = max(timing.token_times[-1] for timing in requests)
    result = {"model_id": "m", "num_prompts": len(requests), "completed": len(requests), "duration": duration}
    result |= {"request_rate": RATE, "burstiness": math.inf, "max_concurrency": None}
    result["request_throughput"] = len(requests) / duration
    result["output_throughput"] = TOKENS * len(requests) / duration
    for metric in ("ttft", "tpot"):
        values = [1000 * getattr(timing, metric) for timing in requests]
        result[f"mean_{metric}_ms"] = statistics.fmean(values)
        result[f"median_{metric}_ms"] = statistics.median(values)
        result[f"std_{metric}_ms"] = statistics.pstdev(values)
        result[f"p99_{metric}_ms"] = statistics.quantiles(values, n=100, method="inclusive")[98]
    if detailed:
        result["ttfts"] = [timing.ttft for timing in requests]
        result["itls"] = [[timing.tpot] * (TOKENS - 1) for timing in requests]
        result["output_lens"] = [TOKENS] * len(requests)
        result["start_times"] = [timing.start for timing in requests]
        result["errors"] = [""] * len(requests)
    return json.dumps(result)

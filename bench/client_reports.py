"""Reads each request's time to first token from what a client left in its folder."""

import json
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import zstandard

VLLM_ID_PREFIX = "request-"


@dataclass
class Ttfts:
    key: str  # The field of the simulator's log that names a request.
    seconds: dict[str | int, float]


def inferometer_summary(folder: Path) -> Any:
    return json.loads((folder / "reports/summary_lifecycle_metrics.json").read_text())


def inferometer_records(folder: Path) -> list[Any]:
    """In the order in which they were sent. From one thread over loopback, they arrive in that order."""
    with (folder / "reports/records.jsonl.zst").open("rb") as file:
        lines = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True).read().splitlines()
    records = (record for record in map(json.loads, lines) if record["outcome"] == "success")
    return sorted(records, key=lambda record: record["sent_ns"])


def inferometer(folder: Path) -> Ttfts:
    seconds = [(record["chunk_ns"][0] - record["start_ns"]) / 1e9 for record in inferometer_records(folder)]
    return Ttfts("rank", dict(enumerate(seconds)))


def inference_perf(folder: Path) -> Ttfts:
    seconds: dict[str | int, float] = {
        zlib.crc32(request["request"].encode()): metrics["chunk_times"][0] - request["start_time"]
        for request in json.loads((folder / "reports/per_request_lifecycle_metrics.json").read_text())
        if (metrics := request["info"]["response_metrics"])
    }
    return Ttfts("body_crc32", seconds)


def vllm(folder: Path) -> Ttfts:
    ttfts = json.loads((folder / "result.json").read_text())["ttfts"]
    return Ttfts("request_id", {f"{VLLM_ID_PREFIX}{index}": ttft for index, ttft in enumerate(ttfts) if ttft})


def guidellm(folder: Path) -> Ttfts:
    (benchmark,) = json.loads((folder / "result.json").read_text())["benchmarks"]
    requests = benchmark["requests"]["successful"]
    return Ttfts("id", {r["response_id"]: r["time_to_first_token_ms"] / 1e3 for r in requests})


def aiperf(folder: Path) -> Ttfts:
    seconds = {
        record["metadata"]["x_request_id"]: ttft["value"] / 1e3
        for record in map(json.loads, (folder / "reports/profile_export.jsonl").read_text().splitlines())
        if (ttft := record["metrics"].get("time_to_first_token"))
    }
    return Ttfts("request_id", seconds)

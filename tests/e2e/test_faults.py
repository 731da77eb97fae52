"""Every fault at once: each record must agree with the simulator's log of the same request.

INFEROMETER_FAULT_REQUESTS sets the number of requests.
"""

import json
import os
import subprocess
import zlib
from collections import Counter, defaultdict

import pytest
from support.program import BINARY, environment
from support.runs import OFFLINE, as_flags, running
from support.sim import MODEL, simulator

pytestmark = pytest.mark.engine

REQUESTS = int(os.environ.get("INFEROMETER_FAULT_REQUESTS", "3000"))
TOKENS = 8
FLAGS = ["--inter-token-latency", "1ms", "--retry-after", "5ms", "--faults", "all=39%", "stall=1%"]
FLAGS += ["--failure-injection-rate", 6]

HARMLESS = {"no_done", "split_utf8", "crlf", "comments", "multi_token", "wrong_usage", "idle_close"}
BREAKING = {
    "reset": "ClientPayloadError",
    "early_end": "ClientPayloadError",
    "error_event": "ServerError",
    "stall": "TimeoutError",
}
REFUSING = {"429", "500", "503", "rate_limit", "invalid_api_key", "context_length"}
REFUSING |= {"server_error", "invalid_request", "model_not_found"}


def settings_for(url, requests, more):
    return {
        "server.base_url": url,
        "server.model_name": MODEL,
        "api.streaming": True,
        "data.type": "random",
        "data.input_distribution": {"type": "uniform", "min": 8, "max": 200},
        "data.output_distribution": {"type": "fixed", "mean": TOKENS},
        "load.type": "concurrent",
        "load.stages": [{"concurrency_level": 200, "num_requests": requests}],
        "load.base_seed": 1,
        "load.cache": "keep",
        "load.stall_timeout": 2,
        **more,
    }


def key_of(body):
    """Among 100,000 bodies, two may well share a checksum, but hardly a length too."""
    fields = json.loads(body)
    prompt = fields.get("prompt") or fields["messages"][0]["content"]
    return zlib.crc32(body), len(prompt.split())


def planned_keys(settings):
    command = [BINARY, "plan", *as_flags(settings)]
    lines = subprocess.run(command, check=True, capture_output=True, env=environment(OFFLINE)).stdout
    return [key_of(line.partition(b'"body": ')[2][:-1]) for line in lines.splitlines()]


def run_with_faults(requests, more):
    """The run, and each record with the log's entries for its attempts."""
    with simulator(*FLAGS) as sim:
        settings = settings_for(sim.url, requests, more)
        with running(settings=settings) as (process, run):
            process.wait(timeout=60 + requests / 50)
        assert process.returncode == 3, run.stderr  # Over a tenth fail.
        keys = planned_keys(settings)
        log = sim.log()
    attempts = defaultdict(list)
    for entry in sorted(log, key=lambda entry: entry["arrival_ns"]):
        attempts[entry["body_crc32"], entry["prompt_tokens"]].append(entry)
    records = run.records
    assert [record["index"] for record in records] == list(range(requests))
    assert len(set(keys)) == requests
    assert set(attempts) <= set(keys)
    return run, [(record, attempts[key]) for record, key in zip(records, keys, strict=True)]


def check_agreement(record, entry, streaming=True):
    fault, error = entry["fault"], record.get("error", {}).get("type")
    chunks = len(record.get("chunk_ns", []))
    if fault in REFUSING:
        assert (entry["ending"], error) == ("refused", f"HTTP Error {entry['status']}")
    elif fault in BREAKING:
        expected = "ContentTypeError" if fault == "early_end" and not streaming else BREAKING[fault]
        assert (entry["ending"], error) == ("broken", expected)
        assert chunks == entry["output_tokens"] < TOKENS
        assert record["received"]
    else:
        assert (entry["ending"], record["outcome"], entry["output_tokens"]) == (
            "completed",
            "success",
            TOKENS,
        )
        assert record["usage"]["completion_tokens"] == TOKENS * (2 if fault == "wrong_usage" else 1)
        if streaming:
            assert chunks in ([2, 3, 4] if fault == "multi_token" else [TOKENS])


def test_every_request_is_accounted_for():
    run, pairs = run_with_faults(REQUESTS, {"load.cancellation": {"share": 0.05, "after": 0.003}})
    for record, entries in pairs:
        if record["outcome"] == "cancelled":
            # It may have met a closing connection, or the reply may have been on its way.
            assert len(entries) <= 1
            assert len(record.get("chunk_ns", [])) <= sum(entry["output_tokens"] for entry in entries)
        else:
            (entry,) = entries
            check_agreement(record, entry)

    logged = Counter(e["ending"] for r, entries in pairs for e in entries if r["outcome"] != "cancelled")
    summary = run.summary
    succeeded, failed = summary["successes"]["count"], summary["failures"]["count"]
    cancelled = summary["load_summary"]["cancelled"]
    print(f"{REQUESTS} sent: {succeeded} succeeded, {failed} failed, {cancelled} cancelled; log: {logged}")
    assert succeeded + failed + cancelled == REQUESTS
    assert (succeeded, failed) == (logged["completed"], logged["refused"] + logged["broken"])
    assert 0 < cancelled < REQUESTS * 0.07

    faults = Counter(entry["fault"] for _, entries in pairs for entry in entries)
    assert set(faults) == {None, *HARMLESS, *BREAKING, *REFUSING}
    assert faults[None] == pytest.approx(REQUESTS * 0.54, rel=0.1)
    assert 0 < sum(record.get("resends", 0) for record, _ in pairs) <= faults["idle_close"]


@pytest.mark.parametrize("streaming", [True, False])
def test_retries_are_the_attempts_that_the_server_saw(streaming):
    more = {"api.type": "chat", "api.streaming": streaming, "load.rate_limit_retries": 2}
    _, pairs = run_with_faults(REQUESTS // 5, more)
    for record, (*earlier, last) in pairs:
        assert [entry["status"] in (429, 503) for entry in earlier] == [True] * record.get("retries", 0)
        assert last["status"] not in (429, 503) or len(earlier) == 2
        assert (
            not earlier
            or earlier[-1]["status"] == 503
            or last["arrival_ns"] - earlier[-1]["arrival_ns"] >= 5_000_000
        )
        check_agreement(record, last, streaming)
    assert any(record.get("retries") and record["outcome"] == "success" for record, _ in pairs)

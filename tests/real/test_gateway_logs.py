"""The logs that real LiteLLM and nginx write of a run replay as that run's requests."""

import json
import time
from pathlib import Path

import pytest
from support.gateways import KEY, litellm, nginx
from support.plans import planned
from support.runs import run
from support.servers import MODEL
from support.sim import simulator

LOAD = ("--rate", 4, "--requests", 6, "--seed", 3, "--cache", "keep", "--input-len", 40, "--output-len", 5)
ROUTES = {"chat": "/v1/chat/completions", "completion": "/v1/completions", "embeddings": "/v1/embeddings"}

CALLBACK = """
import json
from litellm.integrations.custom_logger import CustomLogger

class ToFile(CustomLogger):
    async def async_log_success_event(self, kwargs, *_, **__):
        with open({path!r}, "a") as file:
            file.write(json.dumps(kwargs["standard_logging_object"], default=str) + "\\n")

logger = ToFile()
"""


def prompt_of(request):
    body = request["body"]
    return body.get("prompt") or body.get("input") or body["messages"]


def send_each_api(url, model):
    """Returns the routes and models, and the gaps between the first API's requests."""
    expected, gaps = [], None
    for api in ROUTES:
        load = (*LOAD[: -2 if api == "embeddings" else None], "--api.type", api, "--model", model)
        result = run("--url", url, "--api-key", KEY, *load, "--no-strict")
        assert result.summary["successes"]["count"] == 6
        expected += [(ROUTES[api], model)] * 6
        gaps = gaps or [(r["start_ns"] - result.records[0]["start_ns"]) / 1e9 for r in result.records]
    return expected, gaps


def assert_replays(log, expected, gaps, tolerance):
    deadline = time.monotonic() + 10
    while log.read_text().count("\n") < len(expected) and time.monotonic() < deadline:
        time.sleep(0.1)
    replayed = planned("--replay", log, "--cache", "keep")
    assert [(request["route"], request["body"]["model"]) for request in replayed] == expected
    assert [request["due_s"] for request in replayed[:6]] == pytest.approx(gaps, abs=tolerance)
    logged = log.read_text()
    for request in replayed:
        prompt = prompt_of(request)
        text = prompt if isinstance(prompt, str) else prompt[0]["content"]
        assert len(text) > 40
        assert text[:40] in logged
    assert KEY not in json.dumps(replayed)
    return replayed


def test_litellms_standard_log():
    log = Path("litellm.jsonl").absolute()
    log.touch()
    with (
        simulator(model=MODEL) as engine,
        litellm(engine.url, CALLBACK.format(path=str(log)), open={}) as url,
    ):
        expected, _ = send_each_api(url, "open")
        # Its own clock, as it takes its first requests up late.
        starts = sorted(json.loads(line)["startTime"] for line in log.read_text().splitlines())
        replayed = assert_replays(log, expected, [start - starts[0] for start in starts[:6]], 1e-5)
    assert {request["body"]["max_tokens"] for request in replayed[:12]} == {5}


def test_nginxs_json_log():
    log = Path("nginx.jsonl").absolute()
    names = ("time_local", "msec", "request_time", "request", "status", "request_body")
    row = json.dumps({name: f"${name}" for name in names})
    delays = ("--time-to-first-token", "300ms", "--time-to-first-token-std-dev", "80ms")
    with (
        simulator(*delays, model=MODEL) as engine,
        nginx(engine.url, f"access_log {log} row;", in_http=f"log_format row escape=json '{row}';") as url,
    ):
        expected, gaps = send_each_api(url, MODEL)
        assert_replays(log, expected, gaps, 0.02)

"""What inference-perf writes for pipelines: validation.json, partial reports and the keys on retries."""

import itertools
import json
from pathlib import Path

import pytest
import yaml
from support.mock_server import mock_server, three_tokens
from support.program import inferometer
from support.runs import OFFLINE, run

LOAD = ["--concurrency", 1, "--requests", 3]


def test_a_run_that_could_be_inference_perfs_has_its_files_and_blocks():
    with mock_server() as server:
        done = run("--server.base_url", server.url, *LOAD)
        own = run("--url", server.url, *LOAD)
    text = (done.folder / "inference-perf.partial.stage_0.yaml").read_text()
    assert f"=== START_PARTIAL_BR_V0_2_STAGE_0 ===\n{text}=== END_PARTIAL" in done.stdout
    aggregate = yaml.safe_load(text)["results"]["request_performance"]["aggregate"]
    successes = done.report("stage_0")["successes"]
    assert (aggregate["requests"]["total"], aggregate["requests"]["output_length"]["p99p9"]) == (3, 3)
    assert (
        aggregate["latency"]["time_to_first_token"]["p50"]
        == successes["latency"]["time_to_first_token"]["median"]
    )
    assert aggregate["throughput"]["request_rate"]["mean"] == successes["throughput"]["requests_per_sec"]

    found = json.loads((done.folder / "validation.json").read_text())
    assert found["global"] == {"warnings": [], "errors": []}
    assert [group["errors"] for group in found["reports"].values()] == [[], []]
    assert "retries" not in done.summary
    assert not [*own.folder.glob("*partial*"), *own.folder.glob("validation*")]


def test_an_earlier_runs_validation_moves_aside_and_a_dataset_of_that_name_stays():
    Path("data").mkdir()
    Path("data/validation.json").write_text(dataset := '[{"prompt": "mine"}]')
    with mock_server() as server:
        for folder in ("data", "out", "out"):
            inferometer("--server.base_url", server.url, *LOAD, "--out", folder, env=OFFLINE)
    assert [path.read_text() for path in Path("data").rglob("validation.json")] == [dataset]
    assert len(list(Path("out").rglob("validation.json"))) == 2


def test_retries_are_counted_for_the_run_each_request_and_each_session():
    statuses = itertools.chain([429, 200, 200, 429, 429, 429], itertools.repeat(200))

    def answer(reply):
        three_tokens(reply) if next(statuses) == 200 else reply.whole({"error": "busy"}, status=429)

    settings = {
        "api.type": "chat",
        "data.type": "conversation_replay",
        "data.conversation_replay": {"turns_per_conversation": "Max(2, 1)", "shared_system_prompt_len": 0},
        "load.type": "trace_session_replay",
        "load.stages": [{"concurrent_sessions": 1, "num_sessions": 3}],
        "load.rate_limit_retries": 2,
        "load.request_retry_backoff_sec": 0.01,
        "report.request_lifecycle.per_request": True,
        "report.session_lifecycle.per_session": True,
    }
    with mock_server(answer) as server:
        done = run("--url", server.url, settings=settings, code=None)
    retries = done.summary["retries"]
    assert [retries[key] for key in ("requests_retried", "attempts", "recovered", "failed_after_retry")] == [
        2,
        3,
        1,
        1,
    ]
    retried = [
        request["info"] for request in done.report("per_request") if "retries_attempted" in request["info"]
    ]
    assert [(info["retries_attempted"], info["retries_recovered"]) for info in retried] == [
        (1, True),
        (2, False),
    ]
    assert sum(info["retry_wasted_sec"] for info in retried) == pytest.approx(retries["wasted_sec_total"])
    sessions = done.report("summary_session")
    assert [
        sessions[key] for key in ("sessions_with_retries", "total_retry_attempts", "total_retries_recovered")
    ] == [2, 3, 1]
    assert [session.get("retries_attempted") for session in done.report("per_session")] == [1, 2, None]

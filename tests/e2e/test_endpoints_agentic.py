"""mlcommons/endpoints' load pattern `agentic_inference`."""

import hashlib
import json
import time
from collections import Counter
from pathlib import Path
from typing import Any

import pytest
from support.accuracy import scores, sums
from support.endpoints import against, benchmark, events_of, result_summary, write_rows
from support.mock_server import Reply, mock_server, three_tokens
from support.program import ROOT
from support.runs import Run
from support.sim import simulator

RECORDED = ROOT / "examples/data/trajectories.jsonl"
ROWS = [json.loads(line) for line in RECORDED.read_text().splitlines()]
GRADED = {"eval_method": "agentic_inference_inline"}


def replay(
    server: Any, path: object, *flags: object, code: int = 0, scoring: object = None, **keys: object
) -> Run:
    config = {
        "type": "online",
        "endpoint_config": {"endpoints": [server.url]},
        "model_params": {"name": "mock-model", "max_new_tokens": 9},
        "datasets": [{"path": str(path), "agentic_inference": keys, "accuracy_config": scoring}],
        "settings": {"load_pattern": {"type": "agentic_inference", "target_concurrency": 1}},
    }
    Path("agentic.yaml").write_text(json.dumps(config))
    return benchmark("from-config", "-c", "agentic.yaml", *flags, code=code)


def chat(name: str, turns: int) -> list[dict[str, Any]]:
    return [
        {
            "conversation_id": name,
            "turn": n + 1,
            "role": "assistant" if n % 2 else "user",
            "content": f"{name} {n}",
        }
        for n in range(2 * turns)
    ]


def salt(text: str) -> str:
    return f"[salt: {hashlib.blake2b(text.encode(), digest_size=2).hexdigest()}]"


def test_turns_carry_the_recorded_history_salts_and_routing_header() -> None:
    with mock_server() as server:
        done = replay(server, RECORDED, enable_salt=True, inject_tool_delay=True, num_trajectories_to_issue=3)
    seen = server.requests
    ids = ["failing_test"] * 3 + ["sim_1"] * 2 + ["failing_test__repeat_2"] * 3
    assert [request.headers["x-session-id"] for request in seen] == ids
    for request, number in [(seen[1], "1"), (seen[6], "2")]:
        assert request.body["messages"] == [
            {"role": "system", "content": f"{salt(number)}\n\n{ROWS[0]['system']}\n\n{salt('failing_test')}"},
            {"role": "user", "content": ROWS[0]["content"]},
            {"role": "assistant", "content": "", "tool_calls": ROWS[1]["tool_calls"]},
            {"role": "tool", **ROWS[2]["tool_results"][0]},
        ]
        assert (request.body["tools"], request.body["max_completion_tokens"]) == (ROWS[0]["tools"], 9)
        assert "ignore_eos" not in request.body
    assert seen[1].at - seen[0].at >= 0.2
    rows = json.loads((done.folder / "sample_idx_map.json").read_text())["performance"]
    issued = [event for event in events_of(done) if event["event_type"] == "sample.issued"]
    assert [event["conversation_id"] for event in issued] == ids
    assert [event["turn"] for event in issued] == [1, 3, 5, 1, 3, 1, 3, 5]
    assert [rows[event["sample_uuid"]] for event in issued] == [0, 1, 2, 3, 4, 0, 1, 2]
    assert result_summary(done)["n_samples_completed"] == 8


def test_a_warm_up_is_one_pass_and_delays_are_off_unless_asked() -> None:
    with mock_server() as server:
        done = replay(server, RECORDED, "--warmup", "--warmup-salt", routing_headers=["A", "B"])
    assert Counter(record["phase"] for record in done.records) == {"warmup": 5, "measure": 5}
    assert not any("wait_ns" in record["turn"] for record in done.records)
    assert server.requests[0].body["messages"][0] != server.requests[5].body["messages"][0]
    assert server.requests[5].body["messages"][0]["content"] == ROWS[0]["system"]
    assert [server.requests[5].headers.get(name) for name in ("a", "b", "x-session-id")] == [
        "failing_test",
        "failing_test",
        None,
    ]


@pytest.mark.parametrize(("stops", "sent"), [(False, 6), (True, 3)])
def test_tracking_stops_with_the_first_place_that_finds_no_conversation(stops: bool, sent: int) -> None:
    def long_one_waits(reply: Reply) -> None:
        if reply.body["messages"][-1]["content"] == "long 0":
            reply.server.wait_for_requests(3)  # type: ignore[attr-defined]
            time.sleep(1)
        three_tokens(reply)

    rows = write_rows(chat("long", 4) + chat("a", 1) + chat("b", 1))
    with mock_server(long_one_waits) as server:
        done = replay(server, rows, "--concurrency", 2, stop_issuing_on_first_user_complete=stops)
    assert (len(server.requests), server.peak) == (sent, 2)
    assert result_summary(done)["n_samples_issued"] == result_summary(done)["n_samples_completed"] == 3


def test_the_text_report_says_which_failures_were_not_tracked() -> None:
    def late_turn_fails(reply: Reply) -> None:
        content = reply.body["messages"][-1]["content"]
        if content == "long 0":
            reply.server.wait_for_requests(2)  # type: ignore[attr-defined]
            time.sleep(1)
        if content == "long 2":
            reply.whole({"error": {"message": "broken"}}, status=500)
        else:
            three_tokens(reply)

    with mock_server(late_turn_fails) as server:
        done = replay(server, write_rows(chat("long", 2) + chat("a", 1)), "--concurrency", 2)
    text = " ".join((done.folder / "report.txt").read_text().split())
    assert "Samples 2 issued while tracking: 2 completed, 0 failed" in text
    assert "Untracked 1 turn issued after tracking stopped: 1 failed, listed below too Failures 1 x" in text


def test_an_accuracy_dataset_follows_the_conversations() -> None:
    scored = f"acc:{sums()},accuracy_config.eval_method=pass_at_1"
    scored += ",accuracy_config.extractor=boxed_math_extractor"
    with simulator("--mode", "echo") as sim:
        flags = against(sim, f"{RECORDED},accuracy_config.eval_method=agentic_inference_inline")
        flags += ["--dataset", scored, "--load-pattern", "agentic_inference"]
        done = benchmark("online", *flags, "--concurrency", 1, "--mode", "both")
    assert result_summary(done)["n_samples_completed"] == 5
    found = {name: (entry["score"], entry["total_samples"]) for name, entry in scores(done.folder).items()}
    assert found == {"performance": (0, 4), "sums": (0.75, 20)}
    rows = json.loads((done.folder / "sample_idx_map.json").read_text())
    assert sorted(rows["sums"].values()) == list(range(20))


def test_a_timeout_ends_its_conversation_and_the_lost_turns_score_zero() -> None:
    def answer(reply: Reply) -> None:
        if reply.number == 0:
            reply.hang()
            return
        reply.start_stream()
        reply.token("intent: I002")
        call = {"name": "bash", "arguments": json.dumps({"command": "pytest -x && rg leap"})}
        reply.event({"choices": [{"delta": {"tool_calls": [{"index": 0, "id": "x", "function": call}]}}]})
        reply.conclude(completion_tokens=2)

    with mock_server(answer) as server:
        done = replay(server, RECORDED, scoring=GRADED, turn_timeout_s=2, num_trajectories_to_issue=3)
    summary = result_summary(done)
    assert [summary[key] for key in ("n_samples_completed", "n_samples_failed", "n_turns_lost")] == [5, 1, 2]
    scores = json.loads((done.folder / "scores.json").read_text())
    assert [turn["score"] for turn in scores["per_turn"]] == pytest.approx([0, 1, 0, 1 / 3, 1 / 2])
    assert scores["domains"]["workflow"] == {"score": 0.5, "scored": 2}
    (entry,) = json.loads((done.folder / "accuracy/accuracy_results.json").read_text())["accuracy_scores"]
    assert entry["score"] == scores["score"] == pytest.approx((1 + 1 / 3 + 1 / 2) / 6)
    assert (entry["dataset_type"], entry["total_samples"], entry["complete"]) == ("performance", 6, False)


@pytest.mark.parametrize(
    ("rows", "keys", "message"),
    [
        (
            chat("a", 1) + chat("b", 1) + chat("a", 1),
            {},
            'rows.jsonl:5: error: bad row: the rows of conversation "a"',
        ),
        ([{"prompt": "Hi"}], {}, 'rows.jsonl:1: error: bad row: it has no "conversation_id"'),
        (chat("a", 1), {"enable_salt": True}, 'conversation "a" has no "system" text'),
        (chat("a", 1), {"routing_headers": ["two words"]}, "is not the name of a header"),
    ],
)
def test_bad_input_sends_nothing(rows: list[dict[str, Any]], keys: dict[str, Any], message: str) -> None:
    with mock_server() as server:
        assert message in replay(server, write_rows(rows), code=2, **keys).stderr
    assert not server.requests


def test_conversations_need_their_load_pattern_and_the_chat_api() -> None:
    with mock_server() as server:
        for flags in (["--load-pattern", "concurrency"], ["--api-type", "sglang"]):
            assert "agentic_inference" in replay(server, RECORDED, *flags, code=2).stderr


def test_the_example_runs_against_the_simulator() -> None:
    Path("examples").symlink_to(ROOT / "examples")
    with simulator() as sim:
        done = benchmark("from-config", "-c", "examples/endpoints/agentic.yaml", env={"ENDPOINT": sim.url})
    assert done.summary["successes"]["count"] == 15
    assert "by agentic_inference_inline over 12 samples" in done.said


def test_a_format_is_not_silently_ignored():
    with mock_server() as server:
        flags = against(server, write_rows(chat("a", 1)) + ",format=.csv")
        result = benchmark("online", *flags, "--load-pattern", "agentic_inference", "--concurrency", 1)
    assert "format has no effect on conversations" in result.stderr


@pytest.mark.parametrize("stuck", [2, 3])
def test_the_drain_timeout_cuts_off_a_turn_that_the_run_waits_for(stuck: int) -> None:
    def answer(reply: Reply) -> None:
        # The first conversation outlasts the timeout, which must not count while another is yet to start.
        time.sleep(1.5 if reply.number == 0 else 0)
        (Reply.hang if reply.number == stuck else three_tokens)(reply)

    with mock_server(answer) as server:
        done = replay(server, write_rows(chat("a", 2) + chat("b", 2)), "--performance-drain-timeout", 1)
    assert [record["outcome"] for record in done.records] == ["success"] * stuck + ["cancelled"]
    assert "cutting off 1 request" in done.stderr

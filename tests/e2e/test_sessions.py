"""Conversations, as a server sees them."""

import json
import random
import signal
import time
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import pytest
from support.mock_server import mock_server
from support.plans import planned
from support.program import ROOT, inferometer
from support.runs import as_flags, run, running
from support.sim import simulator

pytestmark = pytest.mark.engine


def fixed(value):
    return {"type": "fixed", "mean": value}


def conversations(turns=3, count=4, **more):
    return {
        "api.type": "chat",
        "api.streaming": True,
        "api.session_id_header_key": "x-session",
        "data.type": "conversation_replay",
        "data.conversation_replay": {
            "num_conversations": count,
            "shared_system_prompt_len": 20,
            "dynamic_system_prompt_len": fixed(5),
            "turns_per_conversation": fixed(turns),
            "input_tokens_per_turn": fixed(6),
            "output_tokens_per_turn": fixed(3),
            **more,
        },
        "load.interval": 0,
    }


def of_sessions(*stages):
    return {"load.type": "trace_session_replay", "load.stages": stages}


def closed(level, *counts):
    stages = [{"concurrency_level": level, "num_requests": count} for count in counts]
    return {"load.type": "concurrent", "load.stages": stages}


def numbered(reply):
    reply.start_stream()
    reply.token(f"reply{reply.number}")
    reply.conclude(completion_tokens=1)


def by_session(server):
    """Each session's requests, with their numbers."""
    found = defaultdict(list)
    for number, seen in enumerate(server.requests):
        found[seen.headers["x-session"]].append((number, seen))
    return found


def against(server, settings, **options):
    return run(settings={"server.type": "vllm", "server.base_url": server.url, **settings}, **options)


def test_each_turn_holds_the_live_replies_in_every_stage():
    with mock_server(numbered) as server:
        against(server, {**conversations(), **closed(2, 24, 24), "load.num_workers": 2})
    sessions = by_session(server)
    assert len(sessions) == 16
    assert server.peak <= 2
    for turns in sessions.values():
        assert [m["role"] for m in turns[0][1].body["messages"]] == ["system", "user"]
        assert len(turns) == 3
        for (number, earlier), (_, later) in pairwise(turns):
            said = [*earlier.body["messages"], {"role": "assistant", "content": f"reply{number}"}]
            assert later.body["messages"][:-1] == said
    # A conversation that replaces another, in its stage or the next, finds none of its text cached.
    questions = [seen.body["messages"][-1]["content"] for seen in server.requests]
    assert len(set(questions)) == 48
    assert len({turns[0][1].body["messages"][0]["content"] for turns in sessions.values()}) == 16


def test_a_completion_joins_the_history_and_leaves_out_a_failed_turn():
    def fail_second(reply):
        return reply.whole({}, status=500) if reply.number == 1 else numbered(reply)

    with mock_server(fail_second) as server:
        against(server, {**conversations(count=1), "api.type": "completion", **closed(1, 3)}, code=3)
    first, second, third = (seen.body["prompt"] for seen in server.requests)
    assert second.startswith(first + " reply0 ")
    assert third.startswith(first + " reply0 ")
    assert not third.startswith(second)
    assert len(third.split()) == len(second.split())


def test_identical_stages_have_the_same_prompt_lengths():
    data = conversations(input_tokens_per_turn={"type": "uniform", "min": 5, "max": 90})
    records = run(settings={"server.type": "sim", **data, **closed(4, 12, 12)}).records
    first, second = ([r["usage"]["prompt_tokens"] for r in records if r["stage"] == s] for s in (0, 1))
    assert first == pytest.approx(second, abs=2)
    assert max(first) > 2 * min(first)


def test_think_time_keeps_a_place_and_is_in_no_latency():
    data = conversations(turns=2, tool_call_latency_sec=fixed(0.6))
    with mock_server(numbered) as server:
        result = against(server, {**data, **of_sessions({"concurrent_sessions": 3, "num_sessions": 6})})
    spans = [(turns[0][1].at, turns[1][1].at) for turns in by_session(server).values()]
    assert len(spans) == 6
    assert max(sum(start <= at <= end for start, end in spans) for at, _ in spans) == 3
    records = result.records
    for first, second in zip(records[::2], records[1::2], strict=True):
        assert second["due_ns"] - first["end_ns"] == 600_000_000
        assert second["start_ns"] >= second["due_ns"]


def test_a_thinking_conversation_holds_no_slot_of_a_closed_loop():
    with mock_server(numbered) as server:
        against(server, {**conversations(tool_call_latency_sec=fixed(0.3)), **closed(1, 8)})
    assert [seen.headers["x-session"] for seen in server.requests] == [f"conv_{i % 4}" for i in range(8)]


def test_too_few_conversations_for_the_concurrency_give_a_warning():
    flags = as_flags({**conversations(count=2), **closed(8, 4)})
    assert "2 conversations cannot keep 8" in inferometer("plan", "--server.type", "sim", *flags).stderr


def test_an_open_loop_keeps_its_times_or_says_that_it_could_not():
    load = {"load.arrival": "even", "load.stages": [{"rate": 20, "num_requests": 20}]}
    with mock_server(numbered) as server:
        dues = [r["due_ns"] for r in against(server, {**conversations(count=15), **load}).records]
        slow = against(server, {**conversations(count=2, tool_call_latency_sec=fixed(0.2)), **load}, code=3)
    assert [due - dues[0] for due in dues] == [50_000_000 * i for i in range(20)]
    assert "had to wait for the reply" in json.dumps(slow.summary["validity"])


def test_history_slides_so_that_prompt_and_reply_fit():
    data = conversations(turns=12, count=1, output_tokens_per_turn=fixed(100))
    with simulator("--max-model-len", 500) as server:
        result = against(server, {**data, **closed(1, 12)})
    assert result.summary["successes"]["count"] == 12
    assert 300 < max(r["usage"]["prompt_tokens"] for r in result.records) + 100 <= 500
    assert "oldest turns are dropped" in result.stderr


def test_a_system_prompt_that_cannot_fit_is_cut():
    data = conversations(turns=1, count=1, shared_system_prompt_len=900, max_model_len=200)
    [request] = planned(settings={**data, **closed(1, 1)})
    system, question = (len(m["content"].split()) for m in request["body"]["messages"])
    assert 100 < system < 200
    assert question == 6


def test_the_servers_session_token_comes_back():
    def give_token(reply):
        reply.whole({"choices": [{"message": {"content": "ok"}}]}, headers={"X-Token": f"t{reply.number}"})

    settings = {**conversations(), "api.streaming": False, "api.session_token_header_key": "x-token"}
    with mock_server(give_token) as server:
        against(server, {**settings, **closed(4, 12)})
    for turns in by_session(server).values():
        assert [seen.headers.get("x-token") for _, seen in turns] == [None, *(f"t{n}" for n, _ in turns[:2])]


def test_a_key_that_a_reply_quotes_is_not_saved_with_the_next_request():
    def quote(reply):
        reply.whole({"choices": [{"message": {"content": reply.headers["Authorization"]}}]})

    settings = {"server.api_key": "sk-not-for-files", "report.request_lifecycle.per_request": True}
    with mock_server(quote) as server:
        result = against(server, {**conversations(count=1), **closed(1, 2), **settings})
    assert "sk-not-for-files" in json.dumps(server.requests[1].body)
    assert "sk-not-for-files" not in json.dumps([result.records, result.report("per_request")])


@pytest.mark.parametrize("seed", range(3))
def test_every_turn_ends_when_requests_fail_hang_or_break(seed):
    def misbehave(reply):
        faults = [reply.hang, reply.reset, lambda: reply.whole({}, status=503)]
        choice = random.Random(seed * 1000 + reply.number).randrange(15)
        return faults[choice]() if choice < len(faults) else numbered(reply)

    settings = {**conversations(count=100), **closed(100, 300), "load.request_timeout": 0.7}
    with mock_server(misbehave) as server:
        result = against(server, {**settings, "load.num_workers": seed + 1}, code=3)
    assert [record["index"] for record in result.records] == list(range(300))
    assert result.summary["failures"]["count"] > 20
    states = [state for session in result.sessions for state in session["turns"]]
    assert (len(states), states.count("failed")) == (300, result.summary["failures"]["count"])


def test_a_timeout_cuts_its_stage_off_and_the_next_runs():
    stages = {"concurrent_sessions": 2, "num_sessions": 9, "timeout": 0.5}, {"session_rate": 50}
    with mock_server(lambda r: numbered(r) if "stage" in r.headers["x-session"] else r.hang()) as server:
        result = against(server, {**conversations(), **of_sessions(*stages)}, code=3)
    assert result.report("stage_0")["status"] == "timed_out"
    assert result.report("stage_0")["load_summary"]["cancelled"] == 2
    assert result.report("stage_1")["successes"]["count"] == 12
    cut_off = [session["turns"] for session in result.sessions if session["stage"] == 0]
    assert cut_off == [["cancelled", "skipped", "skipped"]] * 2 + [["skipped"] * 3] * 7
    first, second = (result.report(f"stage_{stage}_session")["stage_metadata"] for stage in range(2))
    assert (first["dropped_requests"], second["dropped_requests"], second["teardown_duration"]) == (4, 0, 0)
    assert first["teardown_duration"] == pytest.approx(first["actual_duration"] - 0.5, abs=1e-6)


def test_a_signal_ends_sessions_that_are_thinking():
    settings = {**conversations(tool_call_latency_sec=fixed(500)), **of_sessions({"concurrent_sessions": 2})}
    with (
        mock_server(numbered) as server,
        running("--url", server.url, settings=settings) as (process, result),
    ):
        server.wait_for_requests(2)
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert len(result.records) == 2
    assert [session["outcome"] for session in result.sessions] == ["cancelled"] * 4


def test_a_timed_stage_lets_open_sessions_finish_after_a_salted_warm_up():
    load = {
        **of_sessions({"concurrent_sessions": 2, "duration": 0.4}),
        "load.warmup.num_requests": 4,
        "load.cache": "keep",
    }
    with mock_server(numbered) as server:
        against(server, {**conversations(tool_call_latency_sec=fixed(0.05)), **load})
    sessions = by_session(server)
    assert {len(turns) for name, turns in sessions.items() if "warmup" not in name} == {3}
    assert sum(len(turns) for name, turns in sessions.items() if "warmup" in name) == 4
    warm, measured = (sessions[n][0][1].body["messages"][0]["content"] for n in ("warmup_conv_0", "conv_0"))
    assert warm[17:] == measured


def test_a_shared_prefix_is_sent_once_and_then_new_questions():
    shared = {"num_groups": 2, "num_prompts_per_group": 2, "enable_multi_turn_chat": True}
    settings = {"data.type": "shared_prefix", "data.shared_prefix": shared, "api.type": "chat"}
    requests = planned(settings={**settings, **closed(4, 12)})
    last = [r["body"]["messages"] for r in requests if r["turn"] == 2]
    assert [[len(m["content"].split()) for m in messages] for messages in last] == [[100, *[50] * 5]] * 4
    assert len({messages[0]["content"] for messages in last}) == 2
    assert len({m["content"] for messages in last for m in messages[1:]}) == 20


def test_with_recorded_history_a_run_sends_what_the_plan_shows():
    settings = {**conversations(), "data.multi_turn.history": "recorded", "server.model_name": "mock-model"}
    settings |= of_sessions({"session_rate": 50, "num_sessions": 3}) | {"load.cache": "keep"}
    with mock_server(numbered) as server:
        against(server, settings)
    requests = planned(settings=settings)
    assert [r["due_s"] for r in requests] == [0, None, None, 0.02, None, None, 0.04, None, None]
    assert [r["after"] for r in requests[:3]] == [[], [0], [1]]
    sessions = by_session(server)
    for request in requests:
        _, seen = sessions[request["headers"]["x-session"]][request["turn"]]
        assert seen.body["messages"] == request["body"]["messages"]


def rows(path, **more):
    return {"api.type": "chat", "data.type": "file", "data.path": path, "data.multi_turn": True, **more}


def test_rows_in_each_layout_become_conversations():
    stage = {"concurrent_sessions": 1, "num_sessions": 2}
    requests = planned(
        settings={**rows(ROOT / "examples/data/conversations.jsonl"), **of_sessions(stage, stage)}
    )
    asked = [(r["session"], r["body"]["messages"][-1]["content"], r["wait_s"]) for r in requests]
    assert asked == [
        ("conv_0_trip", "Plan a day in Lisbon.", 0),
        ("conv_0_trip", "Make it cheaper.", 0.1),
        ("conv_1", "Name a moon.", 0),
        ("conv_1", "Name another.", 0),
        ("conv_1", "Which is larger?", 0),
        ("conv_2", "What is 6 x 7?", 0),
        ("conv_2", "And half of it?", 0),
        ("conv_3_trip", "Plan a day in Lisbon.", 0),
        ("conv_3_trip", "Make it cheaper.", 0.1),
    ]
    assert [r["body"]["max_tokens"] for r in requests[:5]] == [12, 8, 4, 4, 4]
    assert [m["role"] for m in requests[3]["body"]["messages"]] == ["system", "user", "assistant", "user"]


@pytest.mark.parametrize(
    ("history", "heard"), [("live", "reply0"), ("recorded", "A year with an extra day in February.")]
)
def test_sharegpt_goes_turn_by_turn(history, heard):
    more = {"data.type": "shareGPT", "data.multi_turn": {"history": history}, "api.streaming": True}
    with mock_server(numbered) as server:
        against(server, {**rows(ROOT / "examples/data/sharegpt.json", **more), **closed(1, 4)})
    assert [len(seen.body["messages"]) for seen in server.requests] == [1, 3, 1, 1]
    assert server.requests[1].body["messages"][1]["content"] == heard


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (of_sessions({"concurrent_sessions": 1}), "the data has no sessions"),
        (
            {**conversations(), **of_sessions({"num_sessions": 1})},
            "needs concurrent_sessions or session_rate",
        ),
        ({**conversations(), **of_sessions({"concurrent_sessions": 0, "duration": 1})}, "all sessions start"),
        ({**conversations(max_model_len=3), **closed(1, 1)}, "leave no room"),
        ({**conversations(), **closed(1, 1), "api.session_id_header_key": "a b"}, "header"),
        ({**rows("two.jsonl"), "load.stages": [{"rate": 1, "duration": 1}]}, "session_rate"),
        ({**rows("two.jsonl"), **of_sessions({"concurrent_sessions": 1})}, "would never end"),
        ({**rows("two.jsonl"), "data.multi_turn": {"history": "recorded"}, **closed(1, 1)}, "two.jsonl:1"),
        ({**rows("late.jsonl"), **closed(1, 1)}, 'late.jsonl:1: error: bad row: "delay"'),
    ],
)
def test_what_cannot_be_run_is_refused(settings, message):
    Path("two.jsonl").write_text('{"turns": ["a", "b"]}\n')
    Path("late.jsonl").write_text('{"turns": ["a", {"text": "b", "delay": -1}]}\n')
    assert message in inferometer("plan", "--server.type", "sim", *as_flags(settings), code=1).stderr


def test_the_grace_cuts_off_sessions_that_are_thinking_and_they_last_until_then():
    settings = {
        **conversations(tool_call_latency_sec=fixed(30)),
        **of_sessions({"concurrent_sessions": 2, "duration": 0.5}),
        "load.stage_teardown_grace_seconds": 0.5,
    }
    with mock_server(numbered) as server:
        result = against(server, settings)
    assert [session["turns"] for session in result.sessions] == [["completed", "skipped", "skipped"]] * 2
    assert all(session["end_ns"] - session["start_ns"] >= 0.9e9 for session in result.sessions)


def test_a_session_rate_that_the_places_hold_back_is_invalid():
    stage = {"concurrent_sessions": 1, "session_rate": 100, "num_sessions": 4}
    with mock_server(numbered) as server:
        result = against(
            server, {**conversations(tool_call_latency_sec=fixed(0.05)), **of_sessions(stage)}, code=3
        )
    validity = result.summary["validity"]
    assert validity["verdict"] == "invalid"
    assert "capped" in [reason["code"] for reason in validity["reasons"]]


def test_a_ramp_over_unlimited_places_is_refused():
    settings = {**conversations(), **of_sessions({"concurrent_sessions": 0}), "load.ramp_up": 1}
    with mock_server(numbered) as server:
        assert "no places to spread" in against(server, settings, code=1).stderr


def test_a_stage_that_is_left_no_session_is_warned_of_and_tool_calls_are_not_short(monkeypatch, tmp_path):
    monkeypatch.chdir(ROOT)
    stages = [{"concurrent_sessions": 6, "duration": 5}, {"concurrent_sessions": 2, "num_sessions": 2}]
    flags = ["-c", "examples/otel_trace_replay.yaml", *as_flags({"load.stages": stages})]
    result = inferometer(*flags, "--out", tmp_path)
    assert "left only 0 sessions for stage 1" in result.stderr
    assert "short_outputs" not in result.stdout

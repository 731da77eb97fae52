import json
import shutil
from pathlib import Path

from support.browser import browser
from support.mock_server import mock_server
from support.program import ROOT, inferometer
from support.runs import Run, run
from support.sim import simulator


def fixed(value):
    return {"type": "fixed", "mean": value}


def conversations(think_time=0, **more):
    return {
        "api": {"type": "chat", "streaming": True},
        "data.type": "conversation_replay",
        "data.conversation_replay": {
            "shared_system_prompt_len": 0,
            "turns_per_conversation": fixed(3),
            "input_tokens_per_turn": fixed(200),
            "output_tokens_per_turn": fixed(4),
        },
        "data.multi_turn.think_time": think_time,
        "load": {
            "type": "trace_session_replay",
            "stages": [{"concurrent_sessions": 2, "num_sessions": 2}] * 2,
        },
        "report.session_lifecycle.per_session": True,
        **more,
    }


def test_cache_hits_by_turn_follow_the_servers_cache_and_are_rebuilt_and_drawn():
    with simulator("--enable-kvcache", "--max-model-len", 8000) as sim:
        done = run("--server.base_url", sim.url, settings=conversations())
    turns = done.report("summary_session")["by_turn"]
    assert [(turn["turn"], turn["successes"]) for turn in turns] == [(1, 4), (2, 4), (3, 4)]
    first, second, third = (turn["kv_cache_hit_percent"] for turn in turns)
    assert first < 10 < 40 < second < 55 < third < 70
    assert (
        sum(turn["total_cached_tokens"] for turn in turns)
        == done.summary["successes"]["prompt_tokens"]["cached"]
    )
    assert [session["stage_id"] for session in done.report("per_session")] == [0, 0, 1, 1]
    block = done.stdout.split("=== START_STAGE_1 ===")[2].split("=== END")[0]
    assert json.loads(block) == done.report("stage_1_session")

    assert inferometer("report", done.folder, "--out", "again", "--full").stdout.count("Cache hits") == 2
    for file in set(Path("again").iterdir()) - {Path("again/report_source.json")}:
        assert file.read_bytes() == (done.folder / file.name).read_bytes(), file.name
    assert len(list(Path("again").glob("*session*"))) == 4
    with browser() as page:
        page.open(done.folder / "report.html")
        charts = page.evaluate(
            "[...document.querySelectorAll('canvas')].map(c => JSON.parse(c.dataset.chart))"
        )
        assert not page.complaints()
    hits = next(chart for chart in charts if chart["unit"] == "% of prompt tokens")
    assert [round(point[1]) for point in hits["series"][0]["points"]] == [
        round(first),
        round(second),
        round(third),
    ]


def test_waits_count_in_a_sessions_duration_and_not_as_delay():
    stages = [{"concurrent_sessions": 1, "num_sessions": 1}]
    with mock_server() as server:
        done = run("--url", server.url, settings=conversations(0.5, **{"load.stages": stages}))
    sessions = done.report("summary_session")
    assert sessions["wait_sec"]["min"] == sessions["wait_sec"]["max"] == 0.5
    duration = sessions["session_duration_sec"]["max"]
    spent = done.summary["load_summary"]["schedule_delay"]["mean"] + sum(
        turn["request_latency"]["mean"] / 3 for turn in sessions["by_turn"]
    )
    assert 3 * spent + 1 <= duration + 0.01
    assert sessions["kv_cache_hit_percent"] is None
    assert "unknown for each turn: the server's usage has no count of cached tokens" in done.said


def test_a_turn_that_only_calls_a_tool_is_timed_and_its_reply_kept():
    def call_tool(reply):
        reply.start_stream()
        for piece in ({"name": "add", "arguments": '{"a"'}, {"arguments": ": 1}"}):
            call = {"index": 0, "function": piece, **({"id": "c1"} if "name" in piece else {})}
            reply.event({"choices": [{"delta": {"tool_calls": [call]}}]})
        reply.conclude(completion_tokens=2)

    with mock_server(call_tool) as server:
        done = run(
            "--url", server.url, settings=conversations(**{"report.request_lifecycle.per_request": True})
        )
    first = done.report("summary_session")["by_turn"][0]
    assert first["time_to_first_token"]["min"] > 0
    assert first["time_per_output_token"] is not None
    assert done.report("per_request")[0]["info"]["output_message"]["tool_calls"] == [
        {"id": "c1", "type": "function", "function": {"name": "add", "arguments": '{"a": 1}'}}
    ]


def test_a_stored_run_of_sessions_still_opens():
    stored = Run(Path(shutil.copytree(ROOT / "tests/fixtures/run-v1-sessions", "run")))
    assert not inferometer("report", stored.folder).stderr
    sessions = stored.report("summary_session")
    assert (sessions["num_sessions"], sessions["total_events_completed"]) == (4, 11)
    assert sessions["failures"]["by_label"]["HTTP Error 500"]["messages"] == [
        {"message": "boom", "session_ids": ["conv_0"]}
    ]

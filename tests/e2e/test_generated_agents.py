"""Generated agent sessions as a server sees them, and the time to a session's first user token."""

import json

import pytest
from support.agent_traces import TOOLS, answer, calls, live_message, replay, results, save, span, user
from support.mock_server import mock_server
from support.plans import planned
from support.program import inferometer
from support.runs import as_flags, run


def fixed(value):
    return {"type": "fixed", "mean": value}


def agents(**keys):
    return {
        "api.type": "chat",
        "data.type": "synthetic_agentic",
        "data.synthetic_agentic": {
            "num_sessions": 2,
            "input_tokens_per_turn": fixed(30),
            "output_tokens_per_turn": fixed(5),
            "shared_system_prompt_len": 40,
            "tool_call_latency_sec": fixed(0),
            "user_think_time_sec": fixed(0),
            **keys,
        },
        "load.type": "trace_session_replay",
        "load.stages": [{"concurrent_sessions": 2}],
        "report.session_lifecycle.per_session": True,
    }


def per_session(result):
    return json.loads((result.folder / "per_session_lifecycle_metrics.json").read_text())


def test_a_parent_gets_the_live_answers_of_its_sub_agents():
    tree = {"num_sessions": 1, "fanout_probability": 1, "max_depth": 1, "sub_agents_per_spawn": fixed(2)}
    with mock_server(answer) as server:
        run("--url", server.url, "--no-strict", settings=agents(**tree, tool_loop_depth=fixed(1)))
    bodies = [request.body for request in server.requests]
    assert len(bodies) == 9
    first, last = bodies[0], bodies[-1]
    assert [message["role"] for message in last["messages"]] == (
        ["system", "user", "assistant", "tool", "user", "assistant", "tool", "tool", "user", "user", "user"]
    )
    assert last["messages"][2]["tool_calls"] == live_message(first)["tool_calls"]
    assert last["messages"][3]["tool_call_id"] == live_message(first)["tool_calls"][0]["id"]
    helpers = [body for body in bodies if body["messages"][0] != first["messages"][0]]
    reports = {live_message(body)["content"] for body in helpers if body["tool_choice"] == "none"}
    assert {message["content"] for message in last["messages"][8:10]} == reports
    assert (last["max_tokens"], last["ignore_eos"], "ignore_eos" in first) == (5, True, False)


@pytest.mark.parametrize("api", ["chat", "anthropic_messages", "responses"])
def test_the_simulator_counts_the_prompts_as_we_do(api):
    settings = agents(fanout_probability=0.5, turns_per_session=fixed(2), num_sessions=4)
    result = run("--server.type", "sim", settings={**settings, "api.type": api})
    assert {session["outcome"] for session in result.sessions} == {"success"}
    for record in result.records:
        assert record["client_prompt_tokens"] == pytest.approx(record["usage"]["prompt_tokens"], rel=0.03)
    assert {r["client_prompt_tokens"] for r in result.records if r["turn"]["index"] == 0} == {70}


def test_the_blocks_seed_fixes_the_sessions_and_keys_shape_the_calls():
    turns = planned(settings=agents())
    assert turns == planned("--seed", 2, settings=agents(seed=1)) != planned(settings=agents(seed=7))
    keys = {"use_static_model": True, "static_model_name": "big", "override_tool_call_max_tokens": True}
    keys |= {"tool_choice_mode": "as_recorded", "theme_mix": {"research_rag": {"weight": 2}, "generic": 0}}
    body = planned(settings=agents(**keys, tool_catalog_size_per_agent=fixed(3)))[0]["body"]
    assert (body["model"], body["max_tokens"], "tool_choice" in body) == ("big", 4096, False)
    assert [tool["function"]["name"] for tool in body["tools"]] == [f"research_rag_{n}" for n in range(3)]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"theme_mix": {"poetry": 1}}, "theme_mix.poetry is not a theme"),
        ({"theme_mix": {"generic": -1}}, "needs a weight from 0"),
        ({"theme_mix": {}}, "needs a theme with a weight above 0"),
        ({"duplicate_sessions_target": 5}, "applies only to recorded sessions"),
        ({"parallel_tool_calls_per_step": fixed(20000)}, "can be above 10,000"),
        ({"context_compaction": {"trigger_tokens": fixed(9)}}, "target_tokens"),
    ],
)
def test_a_bad_key_is_refused_by_name(keys, message):
    assert (
        message in inferometer("validate", "--server.type", "sim", *as_flags(agents(**keys)), code=1).stderr
    )


def test_the_first_user_token_comes_after_the_tool_loop():
    settings = {**agents(tool_call_latency_sec=fixed(0.1)), "api.streaming": True}
    result = run("--server.type", "sim", settings=settings)
    answers = {r["turn"]["session_id"]: r for r in result.records if r["turn"].get("for_user")}
    starts = {session["id"]: session["start_ns"] for session in result.sessions}
    for session in per_session(result):
        name = session["session_id"]
        assert session["user_facing_event_ids"] == [f"{name}:r0:t1"]
        assert session["tfut_sec"] == pytest.approx((answers[name]["chunk_ns"][0] - starts[name]) / 1e9)
        assert session["tfut_sec"] > 0.2
    summary = result.report("summary_session")
    assert (summary["sessions_with_tfut"], summary["tfut_none_reasons"]) == (2, None)
    assert "First user token (s)" in result.stdout
    inferometer("report", result.folder)
    assert result.report("summary_session") == summary


def test_a_trace_says_which_calls_are_for_the_user():
    def call(name, output="text", **more):
        return span(name, len(name), len(name) + 0.001, [user(name)], output, **more)

    tool = {"span_id": "tool", "name": "tool.execution"}
    step = {"span_id": "step", "name": "step", "parent_span_id": "tool"}
    inner = {**call("ccc"), "parent_span_id": "step"}
    as_json = call("bb")
    as_json["attributes"]["gen_ai.output.type"] = "JSON"
    save("some", [call("a", calls(("c", "find")), tools=TOOLS), as_json, tool, step, inner, call("dddd")])
    save("none", [call("a", calls(("c", "find")), tools=TOOLS)])
    settings = {**replay(max_wait_ms=0), "report.session_lifecycle.per_session": True}
    with mock_server(answer) as server:
        result = run("--url", server.url, settings=settings)
    keys = ("user_facing_event_ids", "num_structured_output_excluded", "tfut_none_reason")
    assert sorted([session[key] for key in keys] for session in per_session(result)) == [
        [[], 0, "no_user_facing"],
        [["event_003_dddd"], 1, "non_streaming"],
    ]
    assert result.report("summary_session")["tfut_none_reasons"] == {"no_user_facing": 1, "non_streaming": 1}


def test_a_forced_tool_call_that_ends_with_stop_is_no_short_output():
    first = span("a", 0, 0.001, [user("q")], calls(("c", "find")), TOOLS)
    second = span(
        "b", 0.002, 0.003, [user("q"), calls(("c", "find")), results("c")], calls(("d", "read")), TOOLS
    )
    save("loop", [first, second])
    with mock_server(answer) as server:
        result = run("--url", server.url, settings=replay())
    assert [(r["finish_reason"], r["may_stop_early"]) for r in result.records] == [("stop", True)] * 2
    assert "short_outputs" not in result.stdout

"""Sessions recorded with OpenTelemetry, as `plan` shows them and as a server sees them."""

import gzip
import io
import json
import random
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.agent_traces import (
    TOOLS,
    answer,
    assistant,
    calls,
    chain,
    live_message,
    replay,
    results,
    said,
    save,
    span,
    user,
)
from support.mock_hub import MockHub
from support.mock_server import mock_server
from support.plans import planned
from support.program import ROOT, inferometer
from support.runs import OFFLINE, as_flags, run

LONG = "a reply that is long enough to be told from others"


def plan_of(spans, **keys):
    save("t", spans)
    return planned(settings=replay(**keys))


def attempt(settings, code=0, env=OFFLINE):
    return inferometer("plan", "--server.type", "sim", "--seed", 1, *as_flags(settings), code=code, env=env)


def against(server, settings, **options):
    return run(settings={"server.type": "vllm", "server.base_url": server.url, **settings}, **options)


def shape(turns):
    return [(sorted(turn["after"]), turn["wait_s"]) for turn in turns]


def sessions(turns):
    return [turn["session"] for turn in turns if turn["turn"] == 0]


def test_branches_join_and_waits_are_the_recorded_gaps_up_to_a_cap():
    turns = plan_of(
        [
            span("join", 60, 61, [user("q"), assistant("left " + LONG), assistant("right " + LONG)], "end"),
            span("root", 0, 1, [user("q")], "plan"),
            span("left", 1.5, 9, [user("q"), assistant("plan"), user("l")], "left " + LONG),
            span("right", 2, 3, [user("r")], "right " + LONG),
        ],
        max_wait_ms=7000,
    )
    names = ["event_000_root", "event_001_left", "event_002_right", "event_003_join"]
    assert [turn["event_id"] for turn in turns] == names
    assert shape(turns) == [([], 0), ([0], 0.5), ([0], 1), ([1, 2], 7)]


@pytest.mark.parametrize(
    ("output", "end", "after"),
    [(LONG, 3, [0, 1]), ("", 3, [1]), ("a", 3, [1]), (LONG, 9, [1])],
    ids=["quoted", "empty", "short", "still running"],
)
def test_only_a_telling_output_of_a_call_that_had_ended_makes_an_edge(output, end, after):
    turns = plan_of(
        [
            span("a", 0, end, [user("one")], output),
            span("b", 1, 2, [user("two")], "two"),
            span("c", 4, 5, [user("three"), assistant(f"It said: {LONG}."), user("so?")], "three"),
        ]
    )
    assert sorted(turns[2]["after"]) == after
    assert shape(turns)[1] == ([], 1), "a root keeps its offset"


def test_a_reply_that_was_split_up_makes_an_edge_and_a_warning():
    whole = calls(("c1", "find"), ("c2", "read"))
    split = [user("q"), calls(("c1", "find")), results("c1"), calls(("c2", "read")), results("c2")]
    spans = [span("a", 0, 3, [user("q")], whole), span("b", 1, 2, [user("x")], "y")]
    assert sorted(plan_of([*spans, span("c", 4, 5, split, "z")])[2]["after"]) == [0, 1]
    assert "in 1 of 3 calls, an earlier reply was split up or changed" in attempt(replay()).stderr


@pytest.mark.parametrize("is_live", [True, False])
def test_history_holds_live_replies_or_recorded_ones(is_live):
    save("with:colon", chain(3))
    with mock_server(answer) as server:
        done = against(server, replay(disable_output_substitution=not is_live))
    first, second, third = (seen.body for seen in server.requests)
    live = [live_message(first), live_message(second)]
    recorded = [assistant(f"answer {turn} of t") for turn in range(2)]
    assert third["messages"][1::2] == (live if is_live else recorded)
    assert done.summary["successes"]["count"] == 3


def tool_loop(tools, *pairs):
    first = [said("developer", "rules"), user("q")]
    return [
        span("a", 0, 0.01, first, calls(*pairs), tools),
        span("b", 0.02, 0.03, [*first, calls(*pairs), results(*(i for i, _ in pairs))], "done", tools),
    ]


def test_each_tool_result_is_a_message_with_the_live_id_of_its_function():
    save("t", tool_loop(TOOLS, ("c1", "find"), ("c2", "read")))
    with mock_server(answer) as server:
        against(server, replay())
    first, second = (seen.body for seen in server.requests)
    assert (first["tool_choice"], first["max_tokens"], first.get("ignore_eos", False)) == (
        "required",
        4096,
        False,
    )
    assert (second["tool_choice"], second["max_tokens"], second["ignore_eos"]) == ("none", 5, True)
    live = {call["function"]["name"]: call["id"] for call in live_message(first)["tool_calls"]}
    assert [m["role"] for m in second["messages"]] == ["system", "user", "assistant", "tool", "tool"]
    assert [(m["tool_call_id"], m["content"]) for m in second["messages"][3:]] == [
        (live["find"], "result of c1"),
        (live["read"], "result of c2"),
    ]


def test_text_in_place_of_a_recorded_tool_call_leaves_no_stale_id():
    save("t", tool_loop(TOOLS, ("c1", "find")))
    with mock_server(lambda reply: reply.whole({"choices": [{"message": assistant("no")}]})) as server:
        against(server, replay())
    call, result = server.requests[1].body["messages"][2:]
    assert call["tool_calls"][0]["id"] == result["tool_call_id"] == "c1"


@pytest.mark.parametrize("tools", [TOOLS, [{"type": "function", "function": tool} for tool in TOOLS]])
def test_one_recorded_call_is_forced_by_name_for_either_shape_of_definition(tools):
    body = plan_of(tool_loop(tools, ("c1", "read")))[0]["body"]
    assert body["tool_choice"] == {"type": "function", "function": {"name": "read"}}
    properties = {"q": {"type": "string"}, "more": {"type": "object", "properties": {}}}
    assert body["tools"][0]["function"]["parameters"] == {"type": "object", "properties": properties}
    free = planned(settings=replay(tool_choice_mode="as_recorded", override_tool_call_max_tokens=False))
    assert ("tool_choice" in free[0]["body"], free[0]["body"]["max_tokens"]) == (False, 5)
    anthropic = planned(settings={**replay(), "api.type": "anthropic_messages"})
    assert anthropic[0]["body"]["tool_choice"] == {"type": "tool", "name": "read"}
    assert anthropic[1]["body"]["messages"][-1]["content"][0]["tool_use_id"] == "c1"


def test_the_model_keys_are_honoured_once_the_server_lists_the_model():
    save("t", chain(1))
    with mock_server(answer, models=[{"id": "first"}, {"id": "mapped"}]) as server:
        against(server, replay())
        against(server, replay(model_mapping={"recorded": "mapped"}))
        against(server, replay(model_mapping={"other": "mapped"}))
        against(server, replay(use_static_model=True, static_model_name="mapped"))
        refused = against(server, replay(model_mapping={"recorded": "gone"}), code=1)
    assert [seen.body["model"] for seen in server.requests] == ["first", "mapped", "first", "mapped"]
    assert 'does not list the model "gone"' in refused.stderr


def test_the_output_limit_is_counted_or_estimated_or_the_default():
    spans = [
        span(name, at, at, [user(name)], text)
        for at, (name, text) in enumerate(["aa", ("b", "é" * 40), ("c", "")])
    ]
    for uncounted in spans[1:]:
        uncounted["attributes"]["gen_ai.usage.output_tokens"] = None
    assert [turn["body"]["max_tokens"] for turn in plan_of(spans, default_max_tokens=77)] == [5, 10, 77]


def test_copies_other_spans_and_on_request_failed_calls_are_left_out():
    first, second = chain(2)
    other = {**first, "span_id": "x", "name": "tool", "attributes": {}}
    spans = [{**first, "span_id": "z"}, first, other, {**second, "status": {"code": 2}}]
    assert [turn["event_id"] for turn in plan_of(spans)] == ["event_000_s0", "event_001_s1"]
    assert len(plan_of(spans, include_errors=False)) == 1


def test_attributes_become_headers_and_labels():
    save("t", [span("a", 0, 0, [user("q")], "r", app_tenant="two\r\nlines", app_tier=3)])
    maps = {
        "attribute_to_header_map": {"app.tenant": "x-tenant", "absent": "x-absent"},
        "attribute_to_label_map": {"app.tier": "tier"},
    }
    with mock_server(answer) as server:
        against(server, replay(**maps))
    headers = server.requests[0].headers
    assert (headers["x-tenant"], headers["x-absent"]) == ("two%0D%0Alines", "default")
    assert planned(settings=replay(**maps))[0]["labels"] == {"tier": "3"}


def test_the_seed_fixes_the_order_however_the_files_are_listed():
    files = [str(save(f"f{n}", chain(1))) for n in range(8)]
    order = sessions(planned(settings=replay()))
    assert [name.split("_")[0] for name in order] == [f"trace{n}" for n in range(8)]
    assert order != [f"trace{n}_f{n}" for n in range(8)]
    random.Random(1).shuffle(files)
    assert sessions(planned(settings=replay(trace_files=[*files, "./traces/*.json"]))) == order
    assert sessions(planned("--seed", 2, settings=replay())) != order


def test_copies_of_a_session_share_no_prefix():
    save("t", chain(2))
    turns = planned(settings=replay(duplicate_sessions_target=3))
    assert sessions(turns) == ["trace0_t", "trace0_t_dup1", "trace0_t_dup2"]
    openings = [turn["body"]["messages"][0]["content"] for turn in turns]
    assert openings[0::2] == openings[1::2]
    assert [text.startswith("[SESS:") for text in sorted(set(openings))] == [True, True, False]
    marked = planned(settings=replay(inject_random_session_id=True))
    assert marked[0]["body"]["messages"][0]["content"].startswith("[SESS:")


@pytest.mark.parametrize(
    ("condition", "kept"),
    [
        ("'spans' in x and len(x['spans']) > 1", "long"),
        ("x.get('max_tokens', 0) < 20 and x['benchmark'] == 'demo'", "short"),
        ("x['total_tokens'] == 50 and 'recorded' in x['models'] and x['harness'] == 'unknown'", "long"),
        ("x['source_id'].endswith('short.json') and x['session_id'] == 'short'", "short"),
    ],
)
def test_a_filter_chooses_sessions(condition, kept):
    save("short", chain(1), benchmark="demo")
    save("long", chain(2))
    assert sessions(planned(settings=replay(filter=f"lambda x: {condition}"))) == [f"trace0_{kept}"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"filter": "lambda x: open('f')"}, 'filter is not a filter: "open" is not "x"'),
        ({"filter": "lambda x: x['absent']"}, "t.json:1: error: the filter fails on this trace"),
        ({"filter": "lambda x: False"}, "the filter keeps none of 1 session"),
        ({"trace_files": ["absent.json"], "skip_invalid_files": True}, "absent.json: error"),
        ({"trace_directory": "traces/t.json"}, "this is not a folder"),
        ({"trace_files": ["a"], "trace_directory": "b"}, "needs exactly one of"),
        ({"attribute_to_header_map": {"a": "b c"}}, "is not a header name"),
        ({"use_static_model": True}, "static_model_name is needed"),
    ],
)
def test_bad_settings_are_named(keys, message):
    save("t", chain(1))
    result = attempt(replay(**keys), code=None)
    assert result.returncode in (1, 2)
    assert message in result.stderr


def test_bad_files_stop_the_run_unless_skipped_and_unfit_sessions_are_named():
    save("good", chain(1))
    save("unfit", [span("a", 0, 1, [user("q"), calls((None, "find"))], "r")])
    assert 'in span "a", a call of the tool "find" has no id' in attempt(replay()).stderr
    assert run("--server.type", "sim", settings=replay()).summary["successes"]["count"] == 1
    Path("traces/cut.json").write_text('{"spans": [')
    assert "cut.json:1: error" in attempt(replay(), code=1).stderr
    assert sessions(planned(settings=replay(skip_invalid_files=True))) == ["trace0_good"]


def any_value(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": [any_value(item) for item in value]}}
    return {"intValue" if isinstance(value, int) else "stringValue": str(value)}


def pairs(attributes):
    return [{"key": key, "value": any_value(value)} for key, value in attributes.items()]


def otlp(trace, *spans):
    def nanoseconds(text):
        return str(round(datetime.fromisoformat(text).timestamp() * 1e6) * 1000)

    standard = [
        {
            "traceId": trace,
            "spanId": flat["span_id"],
            "name": flat["name"],
            "startTimeUnixNano": nanoseconds(flat["start_time"]),
            "endTimeUnixNano": nanoseconds(flat["end_time"]),
            "attributes": pairs(flat["attributes"]),
        }
        for flat in spans
    ]
    resource = {"attributes": pairs({"service.name": "shop"})}
    return json.dumps({"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": standard}]}]})


def test_otlp_in_any_batches_gives_what_the_flat_layout_does():
    first, second = tool_loop(TOOLS, ("c1", "find"), ("c2", "read"))
    expected = plan_of([first, second])
    for key in ("gen_ai.input.messages", "gen_ai.tool.definitions"):
        second["attributes"][key] = json.loads(second["attributes"][key])
    unrelated = {**first, "name": "GET /health", "attributes": {}}
    Path("a.jsonl.gz").write_bytes(gzip.compress(f"{otlp('t', second)}\n{otlp('u', unrelated)}\n".encode()))
    Path("b.json").write_text(otlp("t", first), encoding="utf-16")
    assert planned(settings=replay(trace_files=["a.jsonl.gz", "b.json"])) == expected


def test_otlp_joins_a_conversation_and_has_system_instructions_and_resources():
    spans = chain(2)
    for each in spans:
        each["attributes"]["gen_ai.conversation.id"] = "talk"
        each["attributes"]["gen_ai.system_instructions"] = [{"type": "text", "content": "rules"}]
    Path("a.jsonl").write_text(otlp("t1", spans[0]) + otlp("t2", spans[1]))
    turns = planned(settings=replay(trace_files=["a.jsonl"], attribute_to_label_map={"service.name": "s"}))
    assert sessions(turns) == ["trace0_talk"]
    assert (turns[1]["body"]["messages"][0], turns[1]["labels"]) == (said("system", "rules"), {"s": "shop"})
    del spans[0]["attributes"]["gen_ai.input.messages"]
    Path("a.jsonl").write_text(otlp("t1", spans[0]))
    assert "recorded without content" in attempt(replay(trace_files=["a.jsonl"]), code=1).stderr


def test_the_spans_of_pythons_console_exporter_give_what_the_flat_layout_does():
    """The fixture is what opentelemetry-sdk printed for the spans of `chain(2)`."""
    turns = planned(settings=replay(trace_files=[str(ROOT / "tests/fixtures/otel/python_console.json")]))
    expected = plan_of(chain(2))
    assert shape(turns) == shape(expected)
    assert [turn["body"] for turn in turns] == [turn["body"] for turn in expected]


def parquet_of(name):
    spans = chain(2, name)
    for each in spans:
        each["start_time"] = datetime.fromisoformat(each["start_time"])
    file = io.BytesIO()
    pq.write_table(pa.Table.from_pylist([{"session_id": name, "spans": spans}]), file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("dataset", "session"),
    [("acme/traces", "train"), ({"path": "acme/traces", "split": "test", "revision": "main"}, "test")],
)
def test_a_hub_dataset_is_read_by_split(dataset, session, tmp_path):
    with MockHub(tmp_path / "home") as hub:
        hub.add("datasets/acme/traces", {f"data/{s}.parquet": parquet_of(s) for s in ("train", "test")})
        lines = attempt(replay(hf_dataset_path=dataset), env=hub.env()).stdout.splitlines()
    turns = [json.loads(line) for line in lines]
    assert (sessions(turns), shape(turns)) == ([f"trace0_{session}"], [([], 0), ([0], 0.01)])

"""api.structured_output: what is sent, how replies are judged, and what the reports say."""

import json
import time
from pathlib import Path

import pytest
from support.mock_server import mock_server, three_tokens
from support.plans import planned
from support.program import ROOT, inferometer
from support.runs import as_flags, run

SCHEMA = {"type": "object", "properties": {"age": {"type": "integer", "default": None}}, "required": ["age"]}
OPENAI = {
    "type": "json_schema",
    "json_schema": {"name": "structured_output", "schema": SCHEMA, "strict": True},
}
CHOICES = ["a.b", 'no "x"']
AS_REGEX = '(a\\.b|no "x")'
GRAMMAR = "root ::= [0-9]"
GOOD = '{"age": 7}'


def bodies(output, *flags, requests=1, api="chat"):
    flags = ("--api.type", api, "--concurrency", 1, "--requests", requests, *flags)
    return [line["body"] for line in planned(*flags, settings={"api.structured_output": output})]


def schema_in(body):
    return body.get("response_format", {}).get("json_schema", {}).get("schema")


def answer(reply, text, finish="stop", **first_delta):
    reply.start_stream()
    if first_delta:
        reply.event({"choices": [{"delta": first_delta}]})
    for piece in (text[:3], text[3:]):
        reply.token(piece)
    reply.event({"choices": [{"finish_reason": finish}], "usage": {"completion_tokens": 2}})
    reply.event("[DONE]")
    reply.end_stream()


def measure(script, *flags, requests=20, output=None, settings=None, code=0):
    settings = settings or {"api.structured_output": output or {"schema": SCHEMA}}
    with mock_server(script) as server:
        load = ("--api.type", "chat", "--concurrency", 1, "--requests", requests, "--seed", 1)
        return run("--url", server.url, *load, *flags, settings=settings, code=code), server.requests


def counts(result):
    figures = result.summary["structured_output"]
    return [figures[key] for key in ("checked", "valid", "invalid", "truncated", "unchecked")]


def reasons(result):
    return [reason["code"] for reason in result.summary["validity"]["reasons"]]


def refusal(output, *flags, command="validate"):
    flags = ("--server.type", "sim", "--rate", 1, "--duration", 1, *flags)
    return inferometer(command, *flags, *as_flags({"api.structured_output": output}), code=1).stderr


@pytest.mark.parametrize(
    ("output", "fields"),
    [
        ({"schema": SCHEMA}, {"response_format": OPENAI}),
        ({"regex": "a+"}, {"structured_outputs": {"regex": "a+"}}),
        (
            {"schema": SCHEMA, "backend": "outlines"},
            {"guided_json": SCHEMA, "guided_decoding_backend": "outlines"},
        ),
        ({"style": "guided", "regex": "a+"}, {"guided_regex": "a+"}),
        ({"style": "guided", "choice": CHOICES}, {"guided_choice": CHOICES}),
        ({"style": "guided", "grammar": GRAMMAR}, {"guided_grammar": GRAMMAR}),
        ({"style": "structured_outputs", "schema": SCHEMA}, {"structured_outputs": {"json": SCHEMA}}),
        ({"style": "structured_outputs", "choice": CHOICES}, {"structured_outputs": {"choice": CHOICES}}),
        ({"style": "structured_outputs", "grammar": GRAMMAR}, {"structured_outputs": {"grammar": GRAMMAR}}),
        ({"style": "sglang", "schema": SCHEMA}, {"response_format": OPENAI}),
        ({"style": "sglang", "choice": CHOICES}, {"regex": AS_REGEX}),
        ({"style": "sglang", "grammar": GRAMMAR}, {"ebnf": GRAMMAR}),
        ({"style": "tgi", "schema": SCHEMA}, {"response_format": {"type": "json", "value": SCHEMA}}),
        ({"style": "tgi", "choice": CHOICES}, {"response_format": {"type": "regex", "value": AS_REGEX}}),
        ({"style": "llamacpp", "schema": SCHEMA}, {"json_schema": SCHEMA}),
        ({"style": "llamacpp", "choice": CHOICES}, {"grammar": 'root ::= "a.b" | "no \\u0022x\\u0022"'}),
    ],
)
def test_each_style_has_its_fields_and_no_ignore_eos(output, fields):
    (body,) = bodies(output)
    usual = ("model", "messages", "max_tokens", "stream", "stream_options", "cache_salt")
    assert {key: value for key, value in body.items() if key not in usual} == fields


def test_the_other_apis_have_their_own_spelling():
    output = {"schema": SCHEMA}
    options = bodies(output, api="sglang_generate")[0]["sampling_params"]
    assert json.loads(options["json_schema"]) == SCHEMA
    assert "ignore_eos" not in options
    assert bodies(output, api="responses")[0]["text"]["format"] == {
        "type": "json_schema",
        **OPENAI["json_schema"],
    }
    assert bodies(output, api="anthropic_messages")[0]["output_config"]["format"]["schema"] == SCHEMA


def test_a_ratio_constrains_a_seeded_share_and_leaves_the_rest_alone():
    sent = bodies({"schema": SCHEMA, "ratio": 0.25}, requests=400)
    assert sent == bodies({"schema": SCHEMA, "ratio": 0.25}, requests=400)
    assert 70 < sum("response_format" in body for body in sent) < 130
    for body, free in zip(sent, bodies(None, requests=400), strict=True):
        assert body["messages"] == free["messages"]
        assert body == free or ("response_format" in body and "ignore_eos" not in body)


def test_a_folders_schemas_take_turns_however_they_were_saved():
    Path("schemas/more").mkdir(parents=True)
    for name, encoding in {"a.json": "utf-8-sig", "b.JSON": "utf-16", "more/c.json": "utf-8"}.items():
        Path("schemas", name).write_text(json.dumps({"const": name}, indent=1), encoding, newline="\r\n")
    Path("schemas/README.md").write_text("Schemas.")
    Path("schemas/._a.json").write_bytes(b"\0\5")
    sent = [schema_in(body)["const"] for body in bodies({"schema_path": "schemas"}, requests=4)]
    assert sent == ["a.json", "b.JSON", "more/c.json", "a.json"]
    assert schema_in(bodies({"schema_path": "schemas/b.JSON"})[0]) == {"const": "b.JSON"}


def test_rows_bring_their_own_schemas():
    rows = [
        {"prompt": "a", "form": SCHEMA},
        {"prompt": "b", "form": '{"const": 1}'},
        {"prompt": "c", "form": None},
    ]
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    sent = bodies({"schema_column": "form"}, "--dataset", "rows.jsonl", requests=3)
    assert list(map(schema_in, sent)) == [SCHEMA, {"const": 1}, None]
    message = refusal({"schema_column": "from"}, "--dataset", "rows.jsonl", command="plan")
    assert 'rows.jsonl:1: error: bad row: it has no column "from"' in message


def test_fresh_schemas_differ_only_in_their_titles():
    output = {"schema": SCHEMA, "fresh": True}
    sent = list(map(schema_in, bodies(output, "--load.warmup.num_requests", 5, requests=20)))
    assert len({schema.pop("title") for schema in sent}) == 25
    assert sent == [SCHEMA] * 25


@pytest.mark.parametrize(
    ("output", "flags", "problem"),
    [
        ({"ratio": 0.5}, (), "names no constraint"),
        ({"schema": SCHEMA, "regex": "a"}, (), "regex and schema cannot both be set"),
        ({"schema": {"type": "text"}}, (), '"type": "text" must be object, array'),
        ({"schema": OPENAI["json_schema"]}, (), "this is a wrapper"),
        ({"regex": "("}, (), "missing closing parenthesis"),
        ({"choice": []}, (), "one or more strings"),
        ({"regex": "a", "fresh": True}, (), "applies only to schemas"),
        ({"regex": "a", "style": "llamacpp"}, (), "has no field in the style llamacpp"),
        ({"regex": "a", "style": "sglang", "backend": "b"}, (), "backend has no field"),
        ({"regex": "a", "style": "guided"}, ("--api.type", "responses"), "does not take"),
        ({"schema_column": "form"}, (), "needs data.type file"),
        ({"regex": "a"}, ("--api.type", "embeddings"), "does not apply to embeddings"),
        ({"regex": "a"}, ("--api.response_format.type", "json_object"), "cannot both be set"),
        ({"regex": "a"}, ("--api.extra_body", '{"guided_regex": "b"}'), "would clash"),
    ],
)
def test_what_cannot_be_honoured_is_refused(output, flags, problem):
    assert problem in refusal(output, *flags)


@pytest.mark.parametrize(
    "content", ["", "{", "[]", '{"required": "age"}', "[" * 5000, " " * (5 << 20)], ids=len
)
def test_a_bad_schema_file_stops_the_run_before_it_starts(content):
    Path("bad.json").write_text(content)
    result, seen = measure(three_tokens, output={"schema_path": "bad.json"}, code=1)
    assert "bad.json: error:" in result.stderr
    assert not seen


def test_conforming_replies_raise_no_doubt_though_they_are_short():
    result, _ = measure(lambda reply: answer(reply, GOOD, reasoning_content="Let me think."), "--strict")
    assert counts(result) == [20, 20, 0, 0, 0]
    assert not {"short_outputs", "constraint_ignored"} & set(reasons(result))
    assert "20 constrained: 20 valid (100%), 0 invalid, 0 truncated" in result.said
    assert "shorter than asked" not in result.said


@pytest.mark.parametrize(
    "settings",
    [
        {"api.structured_output": {"schema": SCHEMA}},
        {"api.structured_output": {"regex": "[0-9]+"}},
        {"api.structured_output": {"choice": ["yes", "no"]}},
        {"api.response_format.json_schema": SCHEMA},
        {"api.response_format.type": "json_object"},
    ],
)
def test_a_server_that_ignores_the_constraint_makes_the_run_invalid(settings):
    result, seen = measure(three_tokens, "--strict", settings=settings, code=3)
    assert counts(result) == [20, 0, 20, 0, 0]
    assert result.summary["validity"]["verdict"] == "invalid"
    assert "constraint_ignored" in reasons(result)
    assert result.summary["structured_output"]["examples"][0]["reply"] == " one two three"
    assert "ignore_eos" not in seen[0].body


def test_a_rows_own_response_format_is_checked():
    rows = [{"prompt": "a", "response_format": OPENAI}, {"prompt": "b"}]
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    result, seen = measure(
        lambda reply: answer(reply, "{}"), requests=2, settings={"dataset": "rows.jsonl"}, code=3
    )
    assert counts(result) == [1, 0, 1, 0, 0]
    assert ["ignore_eos" in request.body for request in seen] == [False, True]


def test_each_fate_is_counted_with_examples_that_a_rebuild_repeats():
    secret = "sk-0123456789abcdef"
    scripts = [
        lambda reply: answer(reply, GOOD),
        lambda reply: answer(reply, '{"age": "7"}'),
        lambda reply: answer(reply, '{"age": ', "length"),
        lambda reply: answer(reply, "", refusal="No."),
        lambda reply: answer(reply, "f()", "tool_calls"),
        lambda reply: reply.whole({"error": "busy"}, status=503),
        lambda reply: answer(reply, "\x1b[2J" + "x" * 180 + secret),
    ]
    result, _ = measure(
        lambda reply: scripts[reply.number](reply), "--server.api_key", secret, requests=7, code=3
    )
    figures = result.summary["structured_output"]
    assert (figures["requests"], counts(result)) == (7, [4, 1, 2, 1, 2])
    verdicts = [record["constraint"].get("verdict") for record in result.records]
    assert verdicts == ["valid", "invalid", "truncated", "unchecked", "unchecked", None, "invalid"]
    assert [example["index"] for example in figures["examples"]] == [1, 6, 2, 3, 4]
    assert "invalid: at $[age]: Value type" in result.said
    assert {"constraint_ignored", "replies_truncated", "replies_unchecked"} <= set(reasons(result))
    assert secret[:8] not in json.dumps([figures, result.records])
    inferometer("report", result.folder, "--out", "again")
    assert json.loads(Path("again/summary_lifecycle_metrics.json").read_text()) == result.summary


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ({"grammar": "root ::= <think>"}, "a token in angle brackets cannot be checked"),
        ({"schema": {**SCHEMA, "unevaluatedProperties": False}}, '"unevaluatedProperties" cannot be checked'),
    ],
)
def test_what_cannot_be_checked_is_said_and_never_valid(output, cause):
    result, _ = measure(lambda reply: answer(reply, GOOD), output=output)
    assert counts(result) == [0, 0, 0, 0, 20]
    assert "replies_unchecked" in reasons(result)
    assert cause in result.stderr
    assert cause in result.said


def test_compile_time_shows_in_first_uses_and_the_constraint_against_free_replies():
    Path("schemas").mkdir()
    for name in "abc":
        Path(f"schemas/{name}.json").write_text(json.dumps({**SCHEMA, "title": name}))
    compiled = set()

    def script(reply):
        if schema := schema_in(reply.body):
            time.sleep(0.03 if schema["title"] in compiled else 0.3)
            compiled.add(schema["title"])
        answer(reply, GOOD)

    result, seen = measure(script, requests=30, output={"schema_path": "schemas", "ratio": 0.5})
    figures = result.summary["structured_output"]
    held = sum("response_format" in request.body for request in seen)
    cohorts = ("constrained", "free", "first_use", "later_use")
    assert [figures[name]["count"] for name in cohorts] == [held, 30 - held, 3, held - 3]
    _, free, first, later = (figures[name]["time_to_first_token"]["min"] for name in cohorts)
    assert free < 0.03 <= later < 0.3 <= first
    assert all(name in result.stdout for name in ("Free", "Constrained", "first use", "later use"))


@pytest.mark.parametrize(
    "settings",
    [
        {"api.structured_output": {"schema_path": str(ROOT / "examples/data/schemas"), "fresh": True}},
        {"api.structured_output": {"schema": SCHEMA, "backend": "lm-format-enforcer"}},
        {"api.structured_output": {"regex": "[A-Z]{2}-\\d{3,5}é"}, "api.streaming": False},
        {"api.structured_output": {"choice": CHOICES}},
        {"api.response_format.type": "json_object"},
    ],
)
def test_the_simulators_replies_conform(settings):
    instant = {"server.type": "sim", "server.sim": {"time_to_first_token": 0, "inter_token_latency": 0}}
    result = run("--concurrency", 4, "--requests", 60, "--seed", 1, settings=instant | settings)
    assert counts(result) == [60, 60, 0, 0, 0]

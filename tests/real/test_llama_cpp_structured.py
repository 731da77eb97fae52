"""Constrained replies from a real server. With -s, prints how many were valid."""

import json

import pytest
from jsonschema import Draft202012Validator
from support.grammars import QUERY
from support.llama_cpp import llama_server
from support.program import ROOT
from support.runs import run

SCHEMAS = ROOT / "examples/data/schemas"
FOLDER = {"schema_path": str(SCHEMAS)}


@pytest.fixture(scope="module")
def url():
    with llama_server() as address:
        yield address


def measure(url, api, output, requests, *more, length=96, code=0):
    flags = [
        *more,
        "--url",
        url,
        "--server.type",
        "llamacpp",
        "--api.type",
        api,
        "--seed",
        1,
        "--concurrency",
        1,
    ]
    flags += ["--requests", requests, "--data.type", "synthetic", "--input-len", 16, "--output-len", length]
    settings = {"api.structured_output": output, "report.request_lifecycle.per_request": True}
    result = run(*flags, settings=settings, env={"HF_HUB_OFFLINE": "0"}, timeout=900, code=code)
    figures = result.summary["structured_output"]
    counts = {key: figures[key] for key in ("valid", "invalid", "truncated", "unchecked")}
    print(f"\n{api}, {output}, {length} tokens: {counts}, {figures['examples'][:1]}", end="")
    assert sum(counts.values()) == requests
    return result, counts


def text_of(record):
    choices = (json.loads(event)["choices"][0] for event in record["bodies"]["chunk_events"])
    return "".join(choice["delta"]["content"] if "delta" in choice else choice["text"] for choice in choices)


@pytest.mark.parametrize(
    ("api", "style"), [("chat", "response_format"), ("chat", None), ("completion", None)]
)
def test_replies_conform_and_jsonschema_agrees(url, api, style):
    result, counts = measure(url, api, {**FOLDER, "style": style}, 6 if api == "chat" else 3)
    assert counts["invalid"] == counts["unchecked"] == 0
    assert counts["valid"] > counts["truncated"]
    for record in result.records:
        if record["constraint"]["verdict"] == "valid":
            schema = json.loads((SCHEMAS / record["constraint"]["name"]).read_text())
            Draft202012Validator(schema).validate(json.loads(text_of(record)))
    assert result.summary["structured_output"]["first_use"]["count"] == 3


def test_choices_go_as_a_grammar(url):
    assert measure(url, "chat", {"choice": ['say "yes"', "né\\"]}, 4)[1]["valid"] == 4


def test_replies_fit_a_grammar(url):
    assert measure(url, "chat", {"grammar": QUERY}, 6)[1]["valid"] == 6
    assert measure(url, "completion", {"grammar": QUERY}, 3, length=3)[1]["truncated"] == 3
    escapes = r'root ::= "\x41\u00e9\U0001F600\t" [\]^-]{2} . [^\x00-\u4dff] "!"'
    assert measure(url, "completion", {"grammar": escapes}, 3)[1]["valid"] == 3


def test_a_low_limit_truncates(url):
    # Fewer tokens can all go into a code fence, which llama.cpp does not send.
    assert measure(url, "chat", FOLDER, 3, length=8)[1]["truncated"] == 3


def test_another_servers_spelling_is_refused_or_else_makes_the_run_invalid(url):
    output = {**FOLDER, "style": "guided"}
    refused = run("--url", url, "--api.type", "chat", settings={"api.structured_output": output}, code=1)
    assert "llama.cpp does not read the style guided" in refused.stderr
    unasked = ("--server.discover", "false", "--model", "HuggingFaceTB/SmolLM2-135M-Instruct")
    result, counts = measure(url, "chat", output, 3, *unasked, length=8, code=3)
    assert counts["invalid"] == 3
    assert "constraint_ignored" in [reason["code"] for reason in result.summary["validity"]["reasons"]]
    assert result.summary["validity"]["verdict"] == "invalid"

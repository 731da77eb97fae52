"""api.structured_output.grammar, from the config through the simulator to the verdict."""

import pytest
from support.grammars import LARK, QUERY, SUM
from support.mock_server import mock_server, three_tokens
from support.runs import run
from support.sim import simulator

LOAD = ("--concurrency", 4, "--requests", 20, "--seed", 1, "--no-strict")


@pytest.fixture(scope="module")
def sim():
    with simulator() as running:
        yield running


def figures(url, output, *flags, api="chat", length=200):
    flags = ("--url", url, "--api.type", api, "--output-len", length, *LOAD, *flags)
    return run(*flags, settings={"api.structured_output": output}).summary["structured_output"]


@pytest.mark.parametrize(
    ("grammar", "style", "api"),
    [
        (QUERY, "llamacpp", "completion"),
        (QUERY, "guided", "chat"),
        (SUM, "sglang", "chat"),
        (SUM, "trtllm", "chat"),
        (SUM, None, "sglang_generate"),
        (LARK, "structured_outputs", "chat"),
        (LARK, None, "completion"),
    ],
    ids=lambda value: value if value is None or len(value) < 20 else "",
)
def test_simulated_replies_fit_in_each_servers_fields(sim, grammar, style, api):
    assert figures(sim.url, {"grammar": grammar, "style": style}, api=api)["valid"] == 20


def test_choices_that_go_as_a_grammar_keep_their_quotes(sim):
    assert figures(sim.url, {"choice": ['"face"', "a\\b\n1"], "style": "llamacpp"})["valid"] == 20


def test_a_low_limit_truncates(sim):
    assert figures(sim.url, {"grammar": QUERY}, length=2)["truncated"] == 20


def test_a_server_that_ignores_the_grammar_makes_the_run_invalid():
    with mock_server(three_tokens) as server:
        flags = ("--url", server.url, "--concurrency", 1, "--requests", 20)
        result = run(*flags, settings={"api.structured_output.grammar": QUERY}, code=3)
    assert result.summary["structured_output"]["invalid"] == 20
    assert "leaves the grammar at byte 1" in result.said


def test_a_bad_grammar_is_refused_before_any_request():
    with mock_server(three_tokens) as server:
        settings = {"api.structured_output.grammar": 'root ::= item+\nitem ::= ("a" | "b"'}
        result = run("--url", server.url, *LOAD, settings=settings, code=1)
    assert 'line 2, column 10 of the grammar: the group is left open; add ")"' in result.stderr
    assert not server.requests

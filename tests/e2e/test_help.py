"""`--help`, `help TOPIC`, and the pages of the manual that are written from them."""

import re

import pytest
from support.program import ROOT, inferometer

PAGES = ["commands", "settings", "metrics", "verdicts", "servers"]
EVERYDAY = {"url", "slo", "goodput", "csv", "warmup", "header", "chat", "title", "gpus", "label", "wait"}


def said(*words: str) -> str:
    return " ".join(inferometer("help", *words).stdout.split())


def commands() -> list[str]:
    page = inferometer("help", "commands", "--markdown").stdout
    return re.findall(r"^## ([a-z][a-z -]*)$", page, re.MULTILINE)


def test_the_help_is_one_screen_of_examples_everyday_flags_and_commands() -> None:
    text = inferometer("--help").stdout
    assert len(text.splitlines()) <= 60
    assert len(text.partition("Examples:\n")[2].partition("\n\n")[0].splitlines()) == 3
    assert set(re.findall(r"^  --([\w-]+)", text, re.MULTILINE)) >= EVERYDAY
    assert "--tokenizer.token" not in text
    assert text == inferometer("help").stdout == inferometer(code=2).stdout
    named = set(re.findall(r"[\w-]+", text.partition("Commands:")[2]))
    assert {command.split()[0] for command in commands()} <= named


def test_help_all_has_the_everyday_flags_then_every_key() -> None:
    text = inferometer("validate", "--help-all").stdout
    places = [
        text.index(flag) for flag in ("--print", "--url", "--log-level", "--api.type", "--tokenizer.token")
    ]
    assert places == sorted(places)


def test_no_help_is_wider_than_80_columns() -> None:
    assert {"run", "sim fit", "benchmark"} <= set(commands())
    asked = [[*command.split(), flag] for command in commands() for flag in ("--help", "--help-all")]
    asked += [["help", topic] for topic in (*PAGES, "exit-codes", "environment")]
    for words in asked:
        assert [line for line in inferometer(*words).stdout.splitlines() if len(line) > 80] == [], words


def test_help_explains_a_command_a_code_a_metric_or_a_key() -> None:
    assert inferometer("help", "sim", "fit").stdout == inferometer("sim", "fit", "--help").stdout
    assert "What to do Give the client idle CPUs" in said("client_late")
    assert said("time_to_first_token") == said("ttft") != ""
    assert "--load.warmup.num_requests" in said("load.warmup")
    assert "--load.stages" not in said("load.warmup")
    assert "--report.title" in said("settings", "report")
    assert "4 The load ran, but no request succeeded." in said("exit-codes")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["client_lat"], 'did you mean "client_late"?'),
        (["zzz"], "name a command, a key, a metric or a verdict code"),
        ([""], "there is no help"),
        (["ttft", "tpot"], "one topic at a time"),
        (["ttft", "--markdown"], "one whole topic"),
    ],
)
def test_what_has_no_help_is_a_usage_error(words: list[str], message: str) -> None:
    assert message in inferometer("help", *words, code=2).stderr


@pytest.mark.parametrize("topic", PAGES)
def test_the_generated_page_is_current(topic: str) -> None:
    is_current = (ROOT / f"docs/reference/{topic}.md").read_text() == inferometer(
        "help", topic, "--markdown"
    ).stdout
    assert is_current, f"docs/reference/{topic}.md is stale: run ./dev reference"

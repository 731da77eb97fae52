"""A request finds in the server's prefix cache only what its workload means it to share."""

import json
import os
import time

import pytest
from support.endpoints import benchmark
from support.mock_server import mock_server
from support.plans import planned
from support.program import ROOT, inferometer
from support.runs import OFFLINE, run
from support.sim import simulator

VLLM = [{"id": "m", "owned_by": "vllm"}]
GATEWAY = [{"id": "m"}]
ONE_AT_A_TIME = ("--concurrency", 1, "--output-len", 3)
SYSTEM = "You answer for the harbour office. " * 30


def words(number, count=150):
    return " ".join(f"row{number} word" for _ in range(count // 2))


def dataset(rows):
    with open("rows.jsonl", "w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return "--dataset", "rows.jsonl"


def plain_rows(count=4):
    return dataset({"prompt": words(number)} for number in range(count))


def chat_rows(system_of, count=4):
    return dataset({"system": system_of(number), "prompt": words(number)} for number in range(count))


def bodies(models, *flags, **options):
    with mock_server(models=models) as server:
        run("--url", server.url, "--seed", 1, *flags, **options)
    return [seen.body for seen in server.requests]


def text_of(body):
    return body.get("prompt") or "|".join(message["content"] for message in body["messages"])


@pytest.fixture
def cached():
    with simulator("--enable-kvcache", "--kv-cache-size", 100_000, "--max-model-len", 20_000) as sim:
        yield sim


def hits(result):
    return [
        record["usage"].get("cached_tokens", 0) for record in result.records if record["phase"] == "measure"
    ]


def codes(result):
    return [reason["code"] for reason in result.summary["validity"]["reasons"]]


# Moves the salt into the prompt, as for a gateway.
PLACES = pytest.mark.parametrize(
    "place", [{}, {"api.extra_body": {"cache_salt": None}}], ids=["field", "text"]
)


def test_a_server_that_takes_the_field_gets_its_prompts_as_they_are():
    flags = (*plain_rows(), *ONE_AT_A_TIME, "--requests", 4)
    first, second = bodies(VLLM, *flags), bodies(VLLM, *flags)
    assert [text_of(body) for body in first] == [words(number) for number in range(4)]
    salts = [{body["cache_salt"] for body in sent} for sent in (first, second)]
    assert len(salts[0]) == len(salts[1]) == 1
    assert salts[0] != salts[1]


@pytest.mark.parametrize("written", [(), ("--server.type", "vllm")])
def test_any_other_gets_one_salt_in_front_of_a_stage(written):
    sent = bodies(GATEWAY, *plain_rows(), *ONE_AT_A_TIME, "--requests", 4, *written)
    assert not any("cache_salt" in body for body in sent)
    salts = [tuple(text_of(body).split()[:4]) for body in sent]
    texts = [text_of(body).split(" ", 4)[4] for body in sent]
    assert texts == [words(number) for number in range(4)]
    assert len(set(salts)) == 1


def test_a_later_pass_has_four_more_words_after_the_stages():
    sent = [
        text_of(body).split() for body in bodies(GATEWAY, *plain_rows(1), *ONE_AT_A_TIME, "--requests", 3)
    ]
    assert [len(said) for said in sent] == [154, 158, 158]
    assert sent[0][:4] == sent[1][:4] == sent[2][:4]
    assert sent[1][4:8] != sent[2][4:8]


@pytest.mark.parametrize("models", [VLLM, GATEWAY])
def test_keep_adds_nothing(models):
    sent = bodies(models, *plain_rows(2), *ONE_AT_A_TIME, "--requests", 4, "--cache", "keep")
    assert [text_of(body) for body in sent] == [words(number % 2) for number in range(4)]
    assert not any("cache_salt" in body for body in sent)


@PLACES
def test_nothing_comes_from_an_earlier_run_stage_warm_up_or_pass(cached, place):
    stages = [{"concurrency_level": 1, "num_requests": 10}] * 2
    settings = {"load.type": "concurrent", "load.stages": stages, "load.interval": 0, **place}
    flags = (
        "--url",
        cached.url,
        *plain_rows(),
        "--output-len",
        2,
        "--seed",
        1,
        "--load.warmup.num_requests",
        4,
    )
    first = run(*flags, settings=settings)
    again = run("-c", first.folder / "config.yaml")
    assert hits(first) == hits(again) == [0] * 20
    spaces = [result.summary["prefix_cache"]["namespace"] for result in (first, again)]
    assert spaces[0] != spaces[1]
    recorded = json.loads((first.folder / "run.json").read_text())["load"]["cache"]["namespace"]
    assert f"{recorded:016x}" == spaces[0]


@PLACES
@pytest.mark.parametrize("api", ["chat", "completion"])
def test_a_later_pass_keeps_only_a_shared_system_prompt_warm(cached, place, api):
    flags = ("--url", cached.url, *ONE_AT_A_TIME, "--requests", 12, "--api.type", api)
    shared = run(*flags, *chat_rows(lambda _: SYSTEM), settings=place)
    first, *later = hits(shared)
    assert first == 0
    assert min(later) >= 192
    assert max(later) <= 240  # The system prompt has 211 tokens, and the question 225.
    cache = shared.summary["prefix_cache"]
    assert cache["hit_rate"] == pytest.approx(cache["implied_hit_rate"], abs=0.06)
    assert "cache_hits" not in codes(shared)

    own = run(*flags, *chat_rows(lambda number: f"{number} {SYSTEM}"), settings=place)
    assert hits(own) == [0] * 12


@PLACES
def test_shared_prefixes_hit_and_keep_their_lengths_while_questions_never_do(cached, place):
    shared = {
        "num_groups": 2,
        "num_prompts_per_group": 2,
        "system_prompt_len": 160,
        "question_len": 64,
        "output_len": 2,
    }
    settings = {"data.type": "shared_prefix", "data.shared_prefix": shared, **place}
    for _ in range(2):
        result = run(
            "--url", cached.url, "--concurrency", 1, "--requests", 12, "--seed", 1, settings=settings
        )
        assert sorted(hits(result)) == [0] * 2 + [160] * 10
        assert {record["usage"]["prompt_tokens"] for record in result.records} == {224}
        cache = result.summary["prefix_cache"]
        assert (cache["hit_rate"], cache["hit_rate_source"]) == (pytest.approx(1600 / 2688), "metrics")
        assert cache["implied_hit_rate"] == pytest.approx(1600 / 2688, abs=0.04)


@pytest.mark.parametrize("length", [1, 4, 5, 6, 200])
def test_generated_prompts_keep_their_length_with_a_salt_in_front(cached, length):
    settings = {"api.extra_body": {"cache_salt": None}}
    result = run(
        "--url", cached.url, *ONE_AT_A_TIME, "--requests", 3, "--input-len", length, settings=settings
    )
    assert {record["usage"]["prompt_tokens"] for record in result.records} == {length}


@PLACES
def test_a_conversation_hits_its_own_history_in_every_run(cached, place):
    talk = {
        "num_conversations": 1,
        "shared_system_prompt_len": 96,
        "turns_per_conversation": {"type": "fixed", "mean": 3},
        "input_tokens_per_turn": {"type": "fixed", "mean": 64},
        "output_tokens_per_turn": {"type": "fixed", "mean": 2},
    }
    settings = {"data.type": "conversation_replay", "data.conversation_replay": talk, **place}
    for _ in range(2):
        result = run("--url", cached.url, "--concurrency", 1, "--requests", 3, settings=settings)
        assert hits(result) == [0, 160, 224]
        assert result.records[0]["usage"]["prompt_tokens"] == 160


@PLACES
def test_a_later_pass_over_conversations_is_new(cached, place):
    rows = dataset({"prompt_0": words(number), "prompt_1": "And then?"} for number in range(2))
    result = run(
        "--url",
        cached.url,
        *rows,
        *ONE_AT_A_TIME,
        "--requests",
        8,
        "--data.multi_turn",
        "true",
        settings=place,
    )
    assert [count > 0 for count in hits(result)] == [False, True] * 4


@PLACES
def test_an_unsalted_warm_up_primes_the_cache_on_purpose(cached, place):
    settings = {"load.warmup": {"num_requests": 4, "salt": False}, **place}
    result = run("--url", cached.url, *plain_rows(), *ONE_AT_A_TIME, "--requests", 4, settings=settings)
    assert min(hits(result)) > 200
    assert result.summary["prefix_cache"]["implied_hit_rate"] == 1
    assert "cache_hits" not in codes(result)


def test_a_kept_cache_is_named_and_its_hits_are_a_warning(cached):
    flags = ("--url", cached.url, *plain_rows(20), *ONE_AT_A_TIME, "--requests", 20)
    fresh, _, warm = run(*flags), run(*flags, "--cache", "keep"), run(*flags, "--cache", "keep")
    assert "started cold, by cache_salt; 0% hits" in fresh.said
    assert "started cold, by cache_salt" in (fresh.folder / "report.html").read_text()
    assert (warm.summary["validity"]["verdict"], codes(warm)[0]) == ("warning", "cache_hits")
    assert "kept, so earlier runs" in warm.said
    compared = inferometer("compare", fresh.folder, warm.folder, code=None)
    assert "prefix cache differs: fresh in BASE, keep in NEW" in " ".join(
        (compared.stdout + compared.stderr).split()
    )


def counting(queries_a_request):
    """A server that drops the salt, and tells of its hits only in its counters."""

    def script(reply):
        done = len(reply.server.requests)
        reply.server.pages["/metrics"] = (
            f"vllm:prefix_cache_queries_total {done * queries_a_request}\n"
            f"vllm:prefix_cache_hits_total {done * queries_a_request * 0.9}\n"
        ).encode()
        reply.start_stream()
        for word in (" a", " b", " c"):
            reply.token(word)
        reply.conclude(prompt_tokens=1000, completion_tokens=3)

    return script


@pytest.mark.parametrize(
    ("queries", "code", "source"),
    [(1000, 3, "metrics"), (1050, 3, "metrics"), (1200, 0, "metrics_of_all_clients")],
)
def test_counters_judge_a_run_only_if_their_queries_are_its_own(queries, code, source):
    with mock_server(counting(queries), models=VLLM) as server:
        server.pages["/metrics"] = b"vllm:prefix_cache_queries_total 0\nvllm:prefix_cache_hits_total 0\n"
        result = run("--url", server.url, *ONE_AT_A_TIME, "--requests", 20, "--input-len", 1000, code=code)
    cache = result.summary["prefix_cache"]
    assert (cache["hit_rate"], cache["hit_rate_source"], cache["implied_hit_rate"]) == (0.9, source, 0)
    assert ("cache_hits" in codes(result)) == (code == 3)
    inferometer("report", result.folder, "--out", "again", code=None)
    with open("again/summary_lifecycle_metrics.json") as file:
        assert json.load(file)["prefix_cache"] == cache


def test_hits_from_an_earlier_pass_lower_the_verdict_of_endpoints_commands(cached):
    plain_rows()
    flags = ["online", "--endpoints", cached.url, "--model", cached.model, "--dataset", "rows.jsonl"]
    flags += ["--load-pattern", "concurrency", "--concurrency", 1, "--max-output-tokens", 2]
    result = benchmark(*flags, "--num-samples", 24, "--warmup", "--warmup-drain")
    assert [count > 0 for count in hits(result)] == [False] * 4 + [True] * 20
    assert (result.summary["validity"]["verdict"], codes(result)[0]) == ("invalid", "cache_hits")


def test_a_warm_up_that_runs_into_the_stage_does_not_hide_its_hits():
    def script(reply):
        time.sleep(0.1)
        counting(1000)(reply)

    with mock_server(script, models=VLLM) as server:
        server.pages["/metrics"] = b"vllm:prefix_cache_queries_total 0\nvllm:prefix_cache_hits_total 0\n"
        flags = ("--url", server.url, "--concurrency", 20, "--requests", 20, "--input-len", 1000)
        result = run(
            *flags, "--output-len", 3, settings={"load.warmup": {"num_requests": 20, "drain": False}}, code=3
        )
    assert result.summary["prefix_cache"]["hit_rate_source"] == "metrics"
    assert codes(result)[0] == "cache_hits"


def test_a_salt_makes_no_row_too_long():
    rows = dataset({"prompt": " ".join(["the"] * words), "output_tokens": 100 - words} for words in (90, 98))
    flags = ("--concurrency", 1, "--requests", 2, "--api.type", "completion", "--server.max_model_len", 100)
    shortened, replaced = bodies(GATEWAY, *rows, *flags)
    assert (len(shortened["prompt"].split()), shortened["max_tokens"]) == (94, 6)
    assert (len(replaced["prompt"].split()), replaced["max_tokens"]) == (98, 2)
    assert replaced["prompt"].split()[:4] == shortened["prompt"].split()[:4]


def test_rows_with_salts_of_their_own_stay_apart():
    rows = dataset(
        {"body": {"messages": [{"role": "user", "content": "Hi"}], "cache_salt": salt}} for salt in "aba"
    )
    first, second, third = (
        body["cache_salt"] for body in bodies(VLLM, *rows, *ONE_AT_A_TIME, "--requests", 3)
    )
    assert first == third != second
    assert first != "a"


@pytest.mark.parametrize("models", [VLLM, GATEWAY])
def test_scored_prompts_are_never_changed(models):
    dataset([{"prompt": "Is it so?", "answer": "yes"}])
    scored = {"accuracy.datasets": [{"path": "rows.jsonl", "ground_truth": "answer"}]}
    (body,) = bodies(models, "--api.type", "chat", settings=scored)
    assert (text_of(body), "cache_salt" in body) == ("Is it so?", False)


@pytest.mark.parametrize("example", ["conversations", "synthetic_agentic"])
def test_sessions_follow_a_written_seed_unless_the_cache_is_kept(example):
    def first(*flags):
        return planned("-c", ROOT / f"examples/{example}.yaml", "--limit", 1, *flags)[0]["body"]["messages"]

    assert first("--seed", 2) != first("--seed", 3)
    assert (
        first("--seed", 2, "--cache", "keep") == first("--seed", 3, "--cache", "keep") == first("--seed", 42)
    )


def test_plan_shows_where_the_salt_goes():
    assert "cache_salt" in planned("--limit", 1)[0]["body"]
    shown = inferometer("plan", "--url", "http://127.0.0.1:1", *plain_rows(), "--limit", 2, env=OFFLINE)
    texts = [text_of(json.loads(line)["body"]) for line in shown.stdout.splitlines()]
    assert os.path.commonprefix(texts).split()[4:] == ["row"]
    assert "first four words, or for cache_salt" in shown.stderr

"""On real vLLM, the same command twice gives the same figures, and what a workload shares still hits."""

import json
import random
from statistics import median

import pytest
from support.program import ROOT
from support.runs import run
from support.truth import latency, verdict

WORDS = "the river mill keeps grain under stone while people count every sack before winter comes again"
IN_TEXT = {"api.extra_body": {"cache_salt": None}}


def fixed(tokens):
    return {"type": "fixed", "mean": tokens}


def text(seed, words=400):
    return " ".join(random.Random(seed).choices(WORDS.split(), k=words))


def written(name, rows):
    with open(name, "w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return name


def plain(data, api="chat", requests=9):
    stages = [{"concurrency_level": 1, "num_requests": requests}]
    return {"api.type": api, "data": data, "load.type": "concurrent", "load.stages": stages}


def sessions(data, count=3):
    stages = [{"concurrent_sessions": 1, "num_sessions": count}]
    return {"api.type": "chat", "data": data, "load.type": "trace_session_replay", "load.stages": stages}


def rows(kind, row, api="chat", **more):
    """Three rows, so that nine requests make three passes."""
    path = written("rows.jsonl", map(row, range(3)))
    return plain({"type": kind, "path": path, "output_distribution": fixed(2), **more}, api)


def turns(number):
    said = [text(number), "Yes.", text(number + 10, 100), "No."]
    return {"conversations": [{"from": ("human", "gpt")[i % 2], "value": v} for i, v in enumerate(said)]}


def hashed_trace():
    row = {"timestamp": 0, "input_length": 1024, "output_length": 2}
    path = written("trace.jsonl", ({**row, "hash_ids": [0, 1 + number]} for number in range(9)))
    return plain({"type": "random", "trace": {"file": path}}, "completion")


def recorded_sessions():
    def span(number):
        messages = json.dumps([{"role": "user", "content": text(number)}])
        attributes = {"gen_ai.input.messages": messages, "gen_ai.usage.output_tokens": 2}
        times = {"start_time": "2026-01-01T00:00:00Z", "end_time": "2026-01-01T00:00:01Z"}
        return {"span_id": "a", "trace_id": str(number), "name": "chat m", **times, "attributes": attributes}

    files = [
        written(f"{number}.json", [{"trace_id": str(number), "spans": [span(number)]}]) for number in range(3)
    ]
    return sessions({"type": "otel_trace_replay", "otel_trace_replay": {"trace_files": files}})


LENGTHS = {"input_distribution": fixed(400), "output_distribution": fixed(2)}
PREFIXES = {
    "num_groups": 1,
    "num_prompts_per_group": 3,
    "system_prompt_len": 400,
    "question_len": 300,
    "output_len": 2,
}
TURNS = {
    "shared_system_prompt_len": 200,
    "input_tokens_per_turn": fixed(300),
    "output_tokens_per_turn": fixed(2),
}
TALK = {**TURNS, "turns_per_conversation": fixed(3)}
AGENTS = {
    **TURNS,
    "num_sessions": 3,
    "turns_per_session": fixed(2),
    "tool_loop_depth": fixed(0),
    "fanout_probability": 0,
    "user_think_time_sec": fixed(0),
}
WEKA = {
    "trace_files": [str(ROOT / "examples/data/weka.jsonl")],
    "disable_output_substitution": True,
    "ignore_trace_delays": True,
}

# The settings, and whether any request is meant to find its start in the cache.
DATA = {
    "mock": (lambda: plain({"type": "mock", "output_distribution": fixed(2)}, "completion"), False),
    "random": (lambda: plain({"type": "random", **LENGTHS}, "completion"), False),
    "synthetic": (lambda: plain({"type": "synthetic", **LENGTHS}, "completion"), False),
    "file": (lambda: rows("file", lambda n: {"prompt": text(n)}), False),
    "file_on_responses": (lambda: rows("file", lambda n: {"prompt": text(n)}, "responses"), False),
    "file_on_messages": (lambda: rows("file", lambda n: {"prompt": text(n)}, "anthropic_messages"), False),
    "file_with_system": (lambda: rows("file", lambda n: {"system": text(99), "prompt": text(n)}), True),
    "shareGPT": (lambda: rows("shareGPT", turns), False),
    "billsum_conversations": (lambda: rows("billsum_conversations", turns), False),
    "infinity_instruct": (lambda: rows("infinity_instruct", turns, "completion"), False),
    "cnn_dailymail": (
        lambda: rows("cnn_dailymail", lambda n: {"article": text(n), "highlights": "So."}, "completion"),
        False,
    ),
    "conversations_of_a_file": (lambda: rows("shareGPT", turns, multi_turn=True), True),
    "hash_ids": (hashed_trace, True),
    "shared_prefix": (
        lambda: plain({"type": "shared_prefix", "shared_prefix": PREFIXES}, "completion"),
        True,
    ),
    "conversation_replay": (
        lambda: sessions({"type": "conversation_replay", "conversation_replay": TALK}),
        True,
    ),
    "synthetic_agentic": (lambda: sessions({"type": "synthetic_agentic", "synthetic_agentic": AGENTS}), True),
    "otel_trace_replay": (recorded_sessions, False),
    "weka_trace_replay": (
        lambda: sessions({"type": "weka_trace_replay", "weka_trace_replay": WEKA}, 2),
        True,
    ),
}
TEMPLATE = 32  # The chat template's own start, in whole blocks.


def served_by(vllm, *flags, **options):
    vllm.reset()
    vllm.pace(step=0.05, per_token=0.0002)
    result = run(*flags, **options)
    return result, vllm.served()


@pytest.mark.parametrize(
    ("name", "place"),
    [
        *((name, "cache_salt") for name in DATA),
        *((name, "prompt") for name in ("file", "file_with_system", "shared_prefix", "conversation_replay")),
    ],
)
def test_a_second_run_is_like_the_first(vllm, name, place):
    make, shares = DATA[name]
    settings = {**make(), **(IN_TEXT if place == "prompt" else {})}
    first, served = served_by(vllm, "--url", vllm.url, "--seed", 1, settings=settings)
    second, again = served_by(vllm, "-c", first.folder / "config.yaml")

    hits = [request.cached_tokens for request in served]
    assert [request.cached_tokens for request in again][1:] == hits[1:]
    assert max(hits[0], again[0].cached_tokens) <= TEMPLATE
    assert (max(hits) > TEMPLATE) == shares
    times = [latency(result, "time_to_first_token") for result in (first, second)]
    print(
        f"\n{name}, {place}: TTFT {times[0] * 1000:.1f} and {times[1] * 1000:.1f} ms, {median(hits)} cached",
        end="",
    )
    assert times[1] == pytest.approx(times[0], rel=0.1)

    cache = second.summary["prefix_cache"]
    assert cache["salt_in"] == place
    assert cache["hit_rate"] == pytest.approx(
        sum(r.cached_tokens for r in again) / sum(r.prompt_tokens for r in again)
    )
    assert "cache_hits" not in verdict(second.summary)[1]


def test_a_kept_cache_flatters_the_second_run_and_the_verdict_says_so(vllm):
    flags = ("--url", vllm.url, "--cache", "keep")
    settings = rows("file", lambda n: {"prompt": text(n + 50)}) | {
        "load.stages": [{"concurrency_level": 1, "num_requests": 3}]
    }
    (first, _), (second, _) = (served_by(vllm, *flags, settings=settings) for _ in range(2))
    assert latency(second, "time_to_first_token") < 0.6 * latency(first, "time_to_first_token")
    assert ["cache_hits" in verdict(result.summary)[1] for result in (first, second)] == [False, True]

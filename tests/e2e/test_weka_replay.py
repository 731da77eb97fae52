"""Weka's traces, which have block hashes in place of text."""

import json
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download
from support.agent_traces import answer, live_message, replay
from support.mock_hub import MockHub
from support.mock_server import mock_server
from support.plans import planned
from support.program import inferometer
from support.runs import OFFLINE, as_flags, run
from tokenizers import Tokenizer


def request(start, tokens, hashes, out=3, api_time=1, **more):
    members = {"in": tokens, "out": out, "hash_ids": list(hashes), "api_time": api_time}
    return {"type": "n", "t": start, "model": "m", **members, **more}


def trace(requests, name="t", block_size=4, **more):
    return {"id": name, "models": ["m"], "block_size": block_size, "requests": requests, **more}


def save(*traces):
    Path("traces").mkdir(exist_ok=True)
    for number, each in enumerate(traces):
        Path(f"traces/{number}.json").write_text(json.dumps(each))


def plan_of(*flags, **keys):
    return planned(*flags, settings=replay("weka", **keys))


def attempt(code=0, env=OFFLINE, **keys):
    return inferometer("plan", "--server.type", "sim", *as_flags(replay("weka", **keys)), code=code, env=env)


def test_messages_have_the_traces_lengths_and_share_its_blocks():
    path = hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json")
    tokenizer = Tokenizer.from_file(path)
    requests = [
        request(0, 64 * 30 + 9, range(30), out=70),
        request(2, 64 * 40 + 1, range(40)),
        request(4, 64 * 36, [*range(31), *range(100, 105)]),
    ]
    save(trace(requests, block_size=0, system_tokens=100, tool_tokens=30))
    turns = plan_of("--tokenizer", path)
    ids = [[tokenizer.encode(m["content"]).ids for m in turn["body"]["messages"]] for turn in turns]
    blocks = [[3, 27 + 9 / 64], [3, 27, 2, 8 + 1 / 64], [3, 27, 1, 1, 4]]
    for made, wanted in zip(ids, blocks, strict=True):
        assert [len(message) for message in made] == pytest.approx([64 * n for n in wanted], rel=0.01, abs=1)
    assert [m["role"] for m in turns[1]["body"]["messages"]] == ["system", "user", "assistant", "user"]
    assert ids[0][0] == ids[2][0]
    assert ids[0][1][: len(ids[1][1])] == ids[1][1] == ids[2][1]
    assert [turn["body"]["max_tokens"] for turn in turns] == [70, 3, 3]


def test_equal_hashes_are_other_text_in_another_trace_and_come_from_the_corpus():
    save(*(trace([request(0, 16, [1, 2, 3, 4])], name) for name in "ab"))
    turns = plan_of()
    assert {turn["session"] for turn in turns} == {"wekatrace0_a", "wekatrace1_b"}
    assert turns[0]["body"]["messages"] != turns[1]["body"]["messages"]
    Path("corpus.txt").write_text("one two " * 40)
    (message,) = plan_of("--data.corpus_file_path", "corpus.txt")[0]["body"]["messages"]
    assert set(message["content"].split()) == {"one", "two"}


@pytest.mark.parametrize("is_live", [True, False])
def test_history_is_live_or_keeps_the_traces_blocks(is_live):
    save(trace([request(0, 9, [1, 2], api_time=0), request(0.01, 17, [1, 2, 3, 4])]))
    settings = replay("weka", disable_output_substitution=not is_live)
    with mock_server(answer) as server:
        run("--url", server.url, "--api.streaming", "false", settings=settings)
    first, second = (seen.body for seen in server.requests)
    assert second["messages"][1]["role"] == "assistant"
    assert (second["messages"][1] == live_message(first)) == is_live


def test_a_subagents_overlapping_requests_are_streams_that_the_parent_follows():
    inner = [request(0.5, 8, [7, 8], api_time=2), request(11, 8, [7, 9]), request(13, 16, [7, 8, 10, 11])]
    subagent = {"type": "subagent", "t": 10, "agent_id": "x", "subagent_type": "search", "requests": inner}
    save(trace([request(0, 8, [1, 2]), subagent, request(15, 16, [1, 2, 3, 4])]))
    assert [(turn["event_id"], sorted(turn["after"]), turn["wait_s"]) for turn in plan_of()] == [
        ("parent_turn_0", [], 0),
        ("sa_x_s0_turn_0", [0], 9.5),
        ("sa_x_s1_turn_0", [0], 10),
        ("sa_x_s0_turn_1", [1, 2], 0.5),
        ("parent_turn_1", [0, 3], 1),
    ]


@pytest.mark.parametrize(
    ("keys", "waits"),
    [
        ({"trace_idle_gap_cap_seconds": 5}, [0, 2, 5]),
        ({"trace_idle_gap_cap_seconds": 0}, [0, 2, 15]),
        ({"use_think_time_only": True}, [0, 0.25, 0]),
        ({"ignore_trace_delays": True}, [0, 0, 0]),
    ],
)
def test_only_idle_time_is_capped_so_a_long_call_is_still_waited_for(keys, waits):
    save(
        trace([request(0, 4, [1], api_time=100), request(102, 4, [2], think_time=0.25), request(900, 4, [3])])
    )
    turns = plan_of(**keys)
    assert [turn["after"] for turn in turns] == [[], [0], [1]]
    assert [turn["wait_s"] for turn in turns] == waits


def test_the_first_entries_of_a_hub_dataset_are_filtered(tmp_path):
    lines = "".join(json.dumps(trace([request(0, 4 * n, [])], f"n{n}")) + "\n" for n in range(1, 6))
    keys = {"num_dataset_entries": 3, "filter": "lambda x: x['max_tokens'] > 7 and x['num_turns'] == 1"}
    with MockHub(tmp_path / "home") as hub:
        hub.add("datasets/acme/weka", {"traces.jsonl": lines.encode(), "other.jsonl": b"{}"})
        planned_lines = attempt(hf_dataset_path="acme/weka", env=hub.env(), **keys).stdout.splitlines()
    assert {json.loads(line)["session"] for line in planned_lines} == {"wekatrace0_n2", "wekatrace1_n3"}


def test_a_bad_trace_can_be_skipped_but_not_a_repeated_id():
    good = trace([request(0, 4, [1])])
    save(good, trace([request(0, -4, [1])], "bad"))
    assert '1.json:1: error: cannot read this trace: "in" is -4' in attempt(code=1).stderr
    assert len(plan_of(skip_invalid_files=True)) == 1
    save(good, good)
    assert 'the trace "t" is also at traces/0.json:1' in attempt(code=1, skip_invalid_files=True).stderr

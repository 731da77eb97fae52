import base64
import gzip
import json
from collections import Counter
from pathlib import Path

import pytest
from support.mock_server import mock_server
from support.program import ROOT, inferometer
from support.runs import as_flags, run

CHAT = ("--api.type", "chat")
COMPLETION = ("--api.type", "completion")


def write(rows, name="rows.jsonl"):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def plan(path, *flags, count=1, code=0):
    base = ("plan", "--server.type", "sim", "--dataset", path, "--requests", count)
    return inferometer(*base, *flags, code=code)


def bodies(path, *flags, count=1):
    return [json.loads(line)["body"] for line in plan(path, *flags, count=count).stdout.splitlines()]


def prompts(path, *flags, count):
    return [body["prompt"] for body in bodies(path, *COMPLETION, *flags, count=count)]


def numbered(count, padding=""):
    return write({"prompt": f"row {i}", "output_tokens": 3, "id": padding} for i in range(count))


def user(text):
    return {"role": "user", "content": text}


def turns(*texts):
    return [{"from": ("human", "gpt")[i % 2], "value": text} for i, text in enumerate(texts)]


def tokens(text):
    """By the simulator's tokenizer, as a reply is counted."""
    return bodies(write([{"prompt": "x", "reply": text}], "count.jsonl"))[0]["max_tokens"]


@pytest.mark.parametrize("workers", [1, 2, 3])
def test_100_requests_use_each_of_20_rows_5_times(workers):
    with mock_server() as server:
        flags = ("--url", server.url, "--dataset", numbered(20), "--requests", 100, "--cache", "keep")
        run(*flags, settings={"load.num_workers": workers})
    sent = Counter(seen.body["messages"][0]["content"] for seen in server.requests)
    assert sent == {f"row {i}": 5 for i in range(20)}


def test_rows_continue_across_stages_also_after_a_timed_one():
    stages = [{"concurrency_level": 1, "duration": 0.2}, {"concurrency_level": 1, "num_requests": 9}]
    with mock_server() as server:
        settings = {"load.type": "concurrent", "load.stages": stages, "load.interval": 0}
        run(
            "--url", server.url, "--dataset", numbered(997), *COMPLETION, "--cache", "keep", settings=settings
        )
    sent = [seen.body["prompt"] for seen in server.requests]
    assert len(sent) > 9
    assert sent == [f"row {i % 997}" for i in range(len(sent))]


@pytest.mark.parametrize("padding", ["", "p" * 900_000], ids=["small", "beyond the window"])
def test_a_shuffle_is_seeded_and_uses_each_row_once_a_pass(padding):
    path = numbered(50, padding)
    one, same, other = (
        prompts(path, "--data.shuffle", "true", "--load.base_seed", seed, count=100) for seed in (1, 1, 2)
    )
    assert one == same != other
    assert one[:50] != one[50:]
    assert sorted(one[:50]) == sorted(one[50:]) == sorted(f"row {i}" for i in range(50))


CALL = {"role": "assistant", "content": "", "tool_calls": [{"id": "c", "function": {"name": "f"}}]}
TOOL_CHAT = [user("a"), CALL, {"role": "tool", "content": "7", "tool_call_id": "c"}]
PARTS = [{"type": "text", "text": "a"}, {"type": "image_url", "image_url": {"url": "http://img.test/a.png"}}]
BATCH = {"model": "other", "messages": [user("a")], "max_completion_tokens": 16, "temperature": 0.5}


@pytest.mark.parametrize(
    ("row", "expected", "unused"),
    [
        ({"prompt": "a", "output_tokens": 8}, {"messages": [user("a")], "max_tokens": 8}, None),
        ({"text": "a", "timestamp": 1500}, {"messages": [user("a")], "max_tokens": 256}, "timestamp"),
        ({"turns": [{"text": "a"}, {"text": "b"}]}, {"messages": [user("a")]}, "turns after the first"),
        (
            {"prefix": "s", "prompt_0": "a", "prompt_1": "b", "output_tokens_count_1": 9},
            {"messages": [{"role": "system", "content": "s"}, user("a")], "max_tokens": 256},
            "prompt_1",
        ),
        ({"instruction": "a", "input": "b"}, {"messages": [user("a\n\nb")]}, None),
        (
            {"custom_id": "1", "method": "POST", "url": "/v1/chat/completions", "body": BATCH},
            {"model": "m", "messages": [user("a")], "max_tokens": 16, "temperature": 0.5},
            None,
        ),
        ({"messages": TOOL_CHAT, "tools": [{"a": 1}]}, {"messages": TOOL_CHAT, "tools": [{"a": 1}]}, None),
        ({"messages": [user(PARTS)]}, {"messages": [user(PARTS)]}, None),
        ({"conversations": turns("a", "b")}, {"messages": [user("a")]}, None),
    ],
)
def test_other_tools_files_are_detected(row, expected, unused):
    result = plan(write([row]), "--model", "m")
    body = json.loads(result.stdout)["body"]
    assert {key: body[key] for key in expected} == expected
    assert "JSON lines, 1 row" in result.stderr
    assert f'"{unused}"' in result.stderr if unused else "not used" not in result.stderr


def test_token_ids_go_out_as_they_are():
    path = write([{"input_tokens": [5, 6, 7]}])
    assert bodies(path, *COMPLETION)[0]["prompt"] == [5, 6, 7]
    assert "add --api.type completion" in plan(path, code=1).stderr


@pytest.mark.parametrize("form", [lambda turn: turn, json.dumps], ids=["objects", "strings"])
def test_sharegpt_ends_on_a_question_and_asks_for_the_replys_length(form):
    talk = [form(turn) for turn in turns("a", "b", "c", "one two three", "unanswered")]
    path = write([{"conversations": talk[:1]}, {"conversations": talk}])
    [chat] = bodies(path, "--data.type", "shareGPT", *CHAT)
    assert [message["content"] for message in chat["messages"]] == ["a", "b", "c"]
    assert chat["max_tokens"] == tokens("one two three") > 1
    [completion] = bodies(path, "--data.type", "shareGPT")
    assert (completion["prompt"], completion["max_tokens"]) == ("a", 1)


@pytest.mark.parametrize("api", [CHAT, COMPLETION])
def test_lengths_filter_rows_unless_fixed(api):
    path = write({"prompt": "a", "output_tokens": length} for length in (5, 50, 500))
    between = as_flags({"data.output_distribution.min": 10, "data.output_distribution.max": 100})
    assert [body["max_tokens"] for body in bodies(path, *api, *between, count=2)] == [50, 50]
    assert [body["max_tokens"] for body in bodies(path, *api, "--output-len", 7, count=3)] == [7, 7, 7]
    assert (
        "no usable row among 3 rows" in plan(path, *api, "--data.input_distribution.min", 99, code=1).stderr
    )


def test_a_bad_row_stops_the_run_before_it_starts_or_is_skipped():
    Path("bad.jsonl").write_text('{"prompt": "a"}\n{"prompt": "b\n{"prompt": "c"}\n')
    refused = plan("bad.jsonl", code=1)
    assert "bad.jsonl:2: error: bad row" in refused.stderr
    assert refused.stdout == ""
    assert prompts("bad.jsonl", "--data.bad_rows", "skip", count=3) == ["a", "c", "a"]


@pytest.mark.parametrize(
    ("name", "content", "flags", "message"),
    [
        ("a.jsonl", "\n", (), "has no rows"),
        ("a.json", "[]", (), "has no rows"),
        ("a.jsonl", '{"q": "a", "r": 1}', (), 'it has "q", "r"'),
        ("a.csv", "q,r\na,1", (), "the first line is: q,r"),
        ("a.jsonl", '{"prompt": "a"}', ("--data.columns.reply", "rr"), 'data.columns.reply is "rr"'),
        ("a.jsonl", '{"prompt": "a", "max_tokens": 0}', (), "is not from 1"),
        ("a.jsonl", "1\n" * 150_000, ("--data.bad_rows", "skip"), "no usable row among 100,000 rows"),
        ("a.jsonl", json.dumps({"messages": [user("a")]}), COMPLETION, "add --api.type chat"),
    ],
    ids=range(8),
)
def test_a_file_that_gives_no_request_fails_at_once(name, content, flags, message):
    Path(name).write_text(content)
    assert message in plan(name, *flags, code=1).stderr


def test_a_folder_is_read_in_name_order_with_mapped_columns():
    Path("parts").mkdir()
    Path("parts/1.csv").write_text("ask,text\na,x\n")
    Path("parts/2.jsonl.gz").write_bytes(gzip.compress(b'{"ask": "b"}'))
    assert prompts("parts", "--data.columns.prompt", "ask", count=3) == ["a", "b", "a"]


def test_visionarena_sends_whole_images_unchanged_from_its_first_rows():
    rows = [json.loads(line) for line in (ROOT / "examples/data/visionarena.jsonl").read_text().splitlines()]
    broken = {**rows[0], "images": [{"bytes": base64.b64encode(b"GIF89a").decode()}]}
    flags = ("--data.type", "visionarena", "--data.visionarena.num_rows", 1, "--cache", "keep")
    first, second = bodies(write([broken, *rows]), *flags, count=2)
    image, text = first["messages"][0]["content"]
    assert image["image_url"]["url"] == "data:image/png;base64," + rows[0]["images"][0]["bytes"]
    assert text["text"] == rows[0]["conversation"][0][0]["content"]
    assert second == first

"""Datasets in the shapes that public ones have."""

import json
from pathlib import Path

import pytest
import zstandard
from support.plans import planned
from support.program import inferometer
from support.runs import OFFLINE


def save(*rows):
    Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return "rows.jsonl"


def bodies(path, *flags, count=1):
    return [
        line["body"] for line in planned("--dataset", path, "--requests", count, "--cache", "keep", *flags)
    ]


def said(path, *flags, code=1):
    arguments = ("--server.type", "sim", "--dataset", path, "--requests", 1, *flags)
    return inferometer("plan", *arguments, code=code, env=OFFLINE).stderr


def user(text):
    return {"role": "user", "content": text}


def words(count):
    return "the" + " the" * (count - 1)


@pytest.mark.parametrize(
    ("row", "prompt"),
    [
        ({"input": "Who?", "context": "A tale.", "answers": ["He"]}, "A tale.\n\nWho?"),
        ({"question": "Who?", "passage": "A tale."}, "A tale.\n\nWho?"),
        ({"query": "Who?", "documents": [{"text": "One."}, {"text": "Two."}]}, "One.\n\nTwo.\n\nWho?"),
        ({"prompt": "A tale. Who?", "context": "A tale."}, "A tale. Who?"),
        ({"question": "Is 2 or 3 even?", "choices": ["2", "3"]}, "Is 2 or 3 even?\n\nA. 2\nB. 3"),
        (
            {"question": "Who?", "choices": {"text": ["He", "She"], "label": ["A", "B"]}},
            "Who?\n\nA. He\nB. She",
        ),
        (
            {"question": "Who?", "choice_A": "He", "choice_B": "She", "context": "A tale."},
            "A tale.\n\nWho?\n\nA. He\nB. She",
        ),
        ({"instruction": "Shorten.", "context": "A tale."}, "Shorten.\n\nA tale."),
        ({"context": "A tale."}, "A tale."),
        ({"question": "Who?", "story": "A tale."}, "A tale.\n\nWho?"),
        (
            {"question": "Who?", "context": {"sentences": [["A tale."], ["More."]]}},
            "A tale.\n\nMore.\n\nWho?",
        ),
        (
            {"question": "One | a\nTwo | 1 or 2?", "choices": ["1", "2"]},
            "One | a\nTwo | 1 or 2?\n\nA. 1\nB. 2",
        ),
        ({"question": "Who?\n(A) He\n(B) She", "choices": ["He", "She"]}, "Who?\n(A) He\n(B) She"),
        ({"question": "Who?\n- He\n- She", "choices": ["He", "She"]}, "Who?\n- He\n- She"),
        ({"question": "Who?", "options": {"B": "She", "A": "He", "C": None}}, "Who?\n\nA. He\nB. She"),
        ({"question": "Who?", "opa": "He", "opb": "She"}, "Who?\n\nA. He\nB. She"),
        ({"question": "Who?", "options": [{"key": k, "value": k * 2} for k in "AB"]}, "Who?\n\nA. AA\nB. BB"),
    ],
)
def test_a_prompt_that_is_spread_over_columns_is_sent_whole(row, prompt):
    assert bodies(save(row))[0]["messages"] == [user(prompt)]


@pytest.mark.parametrize(
    ("prompt", "others"),
    [
        ("prompt", {"story": "Once there was a cat."}),
        ("prompt", {"article": "Cats are small."}),
        ("prompt", {"choices": ["reply one", "reply two"]}),
        ("question", {"choices": [{"text": "reply one"}, {"text": "reply two"}]}),
        ("question", {"a": "reply one", "b": "reply two"}),
        ("question", {"options": {"temperature": 0.2, "num_predict": 5}}),
        ("question", {"context": {"user_id": "u1", "ip": "x"}}),
        ("question", {"context": '{"user_id": "u1", "ip": "x"}'}),
        ("question", {"context": [1, 2, 3]}),
        ("question", {"document": "doc_0012.pdf"}),
    ],
)
def test_a_column_that_may_be_a_reply_or_a_note_is_named_and_not_sent(prompt, others):
    rows = save({prompt: "Hello", **others})
    assert bodies(rows)[0]["messages"] == [user("Hello")]
    assert "not used: " + ", ".join(f'"{name}"' for name in others) in said(rows, code=0)


def test_a_long_column_of_an_unknown_name_is_named_and_can_be_added():
    rows = save({"question": "Who?", "transcript": words(300), "context": "A tale."})
    assert '"transcript" has more text than the prompt, and is not sent' in said(rows, code=0)
    assert bodies(rows, "--data.columns.prompt", "question")[0]["messages"] == [user("Who?")]
    chosen = ("--data.columns.prompt", "question", "--data.columns.context", "transcript")
    assert bodies(rows, *chosen)[0]["messages"] == [user(words(300) + "\n\nWho?")]


def test_notes_on_messages_are_named_and_not_sent():
    asked = {**user("Hello"), "name": "ana"}
    rows = save({"conversation": [{**asked, "country": "Atlantis", "toxic": False, "tool_calls": []}]})
    assert bodies(rows)[0]["messages"] == [asked]
    assert '"country", "toxic"' in said(rows, code=0)


THOUGHT, ANSWER = words(200), "end" + " end" * 9


@pytest.mark.parametrize("flags", [(), ("--data.multi_turn", "true")])
@pytest.mark.parametrize(
    "reply",
    [
        {"reasoning_content": THOUGHT, "content": ANSWER},
        {"reasoning_content": THOUGHT, "reasoning": THOUGHT, "content": ANSWER},
        {"thinking": THOUGHT, "content": ANSWER},
        {"reasoning_details": [{"type": "reasoning.text", "text": THOUGHT}], "content": ANSWER},
        {"content": [{"type": "thinking", "thinking": THOUGHT}, {"type": "text", "text": ANSWER}]},
        {"reasoning": THOUGHT, "content": THOUGHT + "\n" + ANSWER},
        None,
    ],
)
def test_a_replys_recorded_reasoning_counts_once_in_its_length(reply, flags):
    in_columns = {"Question": "Why?", "Complex_CoT": THOUGHT, "Response": ANSWER}
    row = {"messages": [user("Why?"), {"role": "assistant", **reply}]} if reply else in_columns
    assert bodies(save(row), *flags)[0]["max_tokens"] == 211


@pytest.mark.parametrize(
    "row",
    [
        {"conversations": [{"from": "human", "value": "A"}, {"from": "gpt", "value": None}]},
        {"conversations": [{"from": "human", "value": None}, {"from": "gpt", "value": "B"}]},
        {"conversations": [{"from": "human", "value": "A"}, None]},
        {"messages": [user("A"), {"role": "assistant", "content": None}, user("B")]},
        {"messages": [user(None)]},
    ],
)
def test_a_null_turn_makes_a_bad_row(row):
    assert "rows.jsonl:2: error: bad row: a message" in said(save({"prompt": "fine"}, row))


def test_an_empty_turn_is_named_as_it_is_left_out():
    turns = [{"from": ("human", "gpt")[i % 2], "value": text} for i, text in enumerate(["A", "B", "C", ""])]
    assert 'not used: "empty turns"' in said(save({"conversations": turns}), code=0)


def test_sampling_cells_are_sent_in_the_types_that_servers_take():
    header = "prompt;temperature;top_p;top_k;parallel_tool_calls;min_p;stop;frequency_penalty"
    Path("rows.csv").write_text(f"{header}\nHi;0,7;95%;40.0;TRUE;.05;5;NA\n")
    sent = {key: value for key, value in bodies("rows.csv")[0].items() if key in header.split(";")}
    expected = {"temperature": 0.7, "top_p": 0.95, "top_k": 40, "parallel_tool_calls": True, "min_p": 0.05}
    assert json.dumps(sent) == json.dumps(expected | {"stop": "5"})
    Path("rows.csv").write_text("prompt,temperature\nHi,warm\n")
    assert 'rows.csv:2: error: bad row: "temperature" is "warm", which is not a number' in said("rows.csv")


@pytest.mark.parametrize("name", ["rows.yaml", "rows.txt"])
def test_a_yaml_file_is_read_as_yaml(name):
    Path(name).write_text("prompts:\n  - prompt: |-\n      One\n      two\n    max_tokens: 7\n  - 42\n")
    sent = [(body["messages"], body["max_tokens"]) for body in bodies(name, count=2)]
    assert sent == [([user("One\ntwo")], 7), ([user("42")], 256)]


@pytest.mark.parametrize(
    ("name", "text"), [("a.toml", 'prompt = "Hi"'), ("a", "<?xml version='1.0'?>\n<p/>")]
)
def test_the_lines_of_markup_are_not_taken_for_prompts(name, text):
    Path(name).write_text(text)
    assert "this format cannot be read" in said(name)


@pytest.mark.parametrize("texts", ["One text.", ["One text.", "Another."], [5, 6, 7]])
def test_a_batch_file_of_embeddings_is_sent_to_that_api_alone(texts):
    rows = save({"custom_id": "1", "url": "/v1/embeddings", "body": {"input": texts, "dimensions": 8}})
    (body,) = bodies(rows, "--api.type", "embeddings")
    assert (body["input"], body["dimensions"]) == (texts, 8)
    assert "add --api.type embeddings" in said(rows)


def test_batch_files_of_responses_and_of_anthropics_messages_are_sent():
    items = [{"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Hi"}]}]
    request = {"model": "m", "instructions": "Be brief.", "input": items, "max_output_tokens": 70}
    (body,) = bodies(
        save({"custom_id": "1", "url": "/v1/responses", "body": request}), "--api.type", "responses"
    )
    assert body["input"] == [{"role": "system", "content": "Be brief."}, *items]
    assert body["max_output_tokens"] == 70
    request = {"system": "Be brief.", "messages": [user("Hi")], "max_tokens": 70, "top_k": 3}
    (body,) = bodies(save({"custom_id": "1", "params": request}), "--api.type", "anthropic_messages")
    assert {key: body[key] for key in request} == request


CACHED = {"cache_control": {"type": "ephemeral"}}
LINK = "http://127.0.0.1/a.png"
ANTHROPIC = {
    "system": [{"type": "text", "text": "Be brief.", **CACHED}],
    "messages": [
        user(
            [
                {"type": "image", "source": {"type": "url", "url": LINK}},
                {"type": "text", "text": "Hi", **CACHED},
            ]
        ),
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Hm.", "signature": "s"},
                {"type": "tool_use", "id": "1", "name": "f", "input": {"a": 1}},
            ],
        },
        user([{"type": "tool_result", "tool_use_id": "1", "content": words(300), "is_error": True}]),
    ],
}
RESPONSES = {
    "instructions": "Be brief.",
    "input": [
        {"role": "system", "content": "Be kind."},
        user([{"type": "input_image", "image_url": LINK, "detail": "low"}]),
        {"type": "function_call", "call_id": "c", "name": "f", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c", "output": words(300)},
    ],
}


@pytest.mark.parametrize(
    ("api", "row"),
    [
        ("anthropic_messages", {"params": ANTHROPIC}),
        ("responses", {"url": "/v1/responses", "body": RESPONSES}),
    ],
)
def test_a_batch_rows_blocks_are_sent_as_written_and_counted(api, row):
    request = row.get("params", RESPONSES)
    rows = save({"custom_id": "1", **row})
    (body,) = bodies(rows, "--api.type", api)
    assert {key: body[key] for key in request} == request
    said(rows, "--api.type", api, "--data.input_distribution", '{"min": 300, "max": 340}', code=0)
    assert "leave out data.multi_turn" in said(rows, "--api.type", api, "--data.multi_turn", "true")


@pytest.mark.parametrize("first", [ANTHROPIC["messages"][0]["content"][0], {"type": "text", "text": "See:"}])
def test_a_batch_row_that_is_used_again_is_salted(first):
    last = {"type": "text", "text": "Hi", **CACHED}
    rows = save({"custom_id": "1", "params": {"messages": [user([first, last])]}})
    flags = ("--api.type", "anthropic_messages", "--api.extra_body", '{"cache_salt": null}')
    one, two = (
        line["body"]["messages"][0]["content"] for line in planned("--dataset", rows, "--requests", 2, *flags)
    )
    assert one[0]["text"] != two[0]["text"]
    assert one[-1] == two[-1] == last


@pytest.mark.parametrize(
    ("flag", "name", "start"),
    [
        ("--dataset", "a.zst", b""),
        ("--dataset", "a.jsonl.zst", b'{"prompt": "Hi"}'),
        ("--dataset", "a.csv.zst", b"prompt,id\nHi,1"),
        ("--trace", "a.csv.zst", b"time_s,isl,osl\n0,9,9"),
    ],
)
def test_gigabytes_of_blank_lines_are_refused_early(flag, name, start):
    Path(name).write_bytes(zstandard.compress(start) + zstandard.compress(b"\n" * 2**24) * 256)
    result = inferometer("plan", "--server.type", "sim", flag, name, code=1, env=OFFLINE)
    assert "over 32 MiB of blank lines" in result.stderr
    assert int(result.stderr.split(":")[1]) < 2**26

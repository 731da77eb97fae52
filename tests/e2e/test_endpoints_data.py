"""The commands of mlcommons/endpoints: datasets, bodies and salts."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.endpoints import against, benchmark, write_rows
from support.mock_server import mock_server
from support.sim import simulator
from tokenizers import Tokenizer, models, pre_tokenizers

SALT = "[a8ce956811102085] "
PIXEL = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
SALTED = ["--warmup", "--warmup-salt", "--warmup-drain"]


def user(content):
    return {"role": "user", "content": content}


def text(words):
    return {"type": "text", "text": words}


def bodies(dataset, *flags):
    """Of one pass, a request at a time."""
    load = ["--load-pattern", "concurrency", "--concurrency", 1, "--duration", 0]
    with mock_server() as server:
        benchmark("online", *against(server, dataset), *load, *flags)
    return [request.body for request in server.requests]


def word_tokenizer(template=None):
    """Id n is the word wn."""
    tokenizer = Tokenizer(models.WordLevel({f"w{n}": n for n in range(2000)}, unk_token="w0"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    Path("words").mkdir()
    tokenizer.save("words/tokenizer.json")
    if template:
        Path("words/tokenizer_config.json").write_text(json.dumps({"chat_template": template}))
    return "./words"


def test_a_chat_has_the_rows_fields_and_the_sampling_keys_that_are_set():
    tools = [{"type": "function", "function": {"name": "f"}}]
    fields = {
        "tools": tools,
        "tool_choice": "auto",
        "stop": ["."],
        "logit_bias": {"5": 1},
        "user": "u",
        "n": 1,
    }
    row = {"question": "q", "system_prompt": "s", "temperature": 2, "max_tokens": 1, **fields}
    assert bodies(write_rows([row]), "--seed", 7, "--model-params.top-p", 0.5) == [
        {
            "model": "mock-model",
            "messages": [{"role": "system", "content": "s"}, user("q")],
            "max_completion_tokens": 1024,
            "stream": True,
            "stream_options": {"include_usage": True},
            "seed": 7,
            "top_p": 0.5,
            **fields,
        }
    ]


def test_a_completion_has_the_rows_ids():
    rows = write_rows([{"prompt": "p", "input_tokens": [5, 6]}])
    flags = ["--api-type", "openai_completions", "--streaming", "off", "--max-output-tokens", 9]
    assert bodies(rows, *flags, "--model-params.min-new-tokens", 2) == [
        {
            "model": "mock-model",
            "prompt": [5, 6],
            "max_tokens": 9,
            "min_tokens": 2,
            "skip_special_tokens": True,
            "stream": False,
        }
    ]


def test_sglang_has_its_options_under_sampling_params():
    flags = ["--api-type", "sglang", "--duration", 0, "--model-params.top-k", 3, "--max-output-tokens", 9]
    with mock_server(
        lambda reply: reply.whole({"text": "a", "meta_info": {"completion_tokens": 1}})
    ) as server:
        benchmark("offline", *against(server, write_rows([{"input_tokens": [5, 6]}])), *flags)
    body = {"input_ids": [5, 6], "stream": False, "sampling_params": {"max_new_tokens": 9, "top_k": 3}}
    assert [(request.path, request.body) for request in server.requests] == [("/generate", body)]


@pytest.mark.parametrize(
    ("template", "prompt"),
    [
        ("{% for m in messages %}<{{ m.role }}>{{ m.content }}{% endfor %}", "<system>s<user>p"),
        (None, "s\n\np"),
    ],
)
def test_a_row_without_ids_gets_the_models_own_chat_template(template, prompt):
    flags = ["--api-type", "openai_completions", "--tokenizer", word_tokenizer(template)]
    assert bodies(write_rows([{"prompt": "p", "system": "s"}]), *flags)[0]["prompt"] == prompt


@pytest.mark.parametrize(
    ("row", "salted"),
    [
        ({"prompt": "p", "system": "s"}, [{"role": "system", "content": "s"}, user(SALT + "p")]),
        ({"prompt": [text("p"), PIXEL]}, [user([text(SALT + "p"), PIXEL])]),
        ({"prompt": [PIXEL, text("p")]}, [user([text(SALT), PIXEL, text("p")])]),
        (
            {"messages": [user("a"), {"role": "assistant", "content": "b"}, user("c")]},
            [user(SALT + "a"), {"role": "assistant", "content": "b"}, user("c")],
        ),
    ],
    ids=["text", "parts", "media first", "messages"],
)
def test_salt_goes_before_every_shape_of_chat(row, salted):
    warmup, measured = bodies(write_rows([row]), *SALTED)
    assert warmup["messages"] == salted
    assert SALT not in json.dumps(measured)


def test_salt_goes_before_token_ids():
    flags = ["--api-type", "openai_completions", "--tokenizer", word_tokenizer(), *SALTED]
    warmup, measured = bodies(write_rows([{"input_tokens": [5, 6]}]), *flags)
    assert warmup["prompt"] == [1000 + byte for byte in bytes.fromhex(SALT[1:-2])] + [5, 6]
    assert measured["prompt"] == [5, 6]


def save_to_disk(table, folder):
    """As Hugging Face's `datasets` lays out one split."""
    Path(folder).mkdir(parents=True)
    Path(folder, "state.json").write_text("{}")
    with pa.ipc.new_stream(f"{folder}/data-00000-of-00001.arrow", table.schema) as stream:
        stream.write_table(table)


@pytest.mark.parametrize(
    "dataset", ["a.jsonl", "a.json", "a.csv", "a.dat,format=.csv", "a.parquet", "saved,format=huggingface"]
)
def test_every_format_gives_the_same_requests(dataset):
    rows = [{"article": f"é, {number}", "persona": "s", "question": "unused"} for number in range(3)]
    write_rows(rows, "a.jsonl")
    Path("a.json").write_text(json.dumps(rows, indent=1))
    for name in ("a.csv", "a.dat"):
        Path(name).write_text(
            "Article,persona,question\n" + "".join(f'"{row["article"]}",s,x\n' for row in rows)
        )
    pq.write_table(pa.Table.from_pylist(rows), "a.parquet")
    save_to_disk(pa.Table.from_pylist(rows), "saved/train")
    save_to_disk(pa.Table.from_pylist(rows[:1]), "saved/test")
    sent = bodies(dataset + ",parser.prompt=article,parser.system=persona")
    assert [body["messages"] for body in sent] == [
        [{"role": "system", "content": "s"}, user(f"é, {number}")] for number in (1, 0, 2)
    ]


@pytest.mark.parametrize(
    ("last", "options", "message"),
    [
        ({"text": "t"}, "", 'rows.jsonl:3: error: row 2 cannot be sent: it has no "prompt"'),
        ({"query": "a", "problem": "b"}, "", "choose with parser.prompt"),
        ({"input_tokens": [1]}, "", "only token ids"),
        ({"prompt": "p", "n": 3}, "", '"n" is not 1'),
        ({"prompt": "p"}, ",parser.system=persona", 'parser names "persona", which no row has'),
        ({"prompt": "p"}, ",parser.prompt=article", 'it has no "article"'),
    ],
)
def test_every_row_is_checked_before_any_request(last, options, message):
    rows = write_rows([{"prompt": "a"}, {"prompt": "b"}, last])
    with mock_server() as server:
        assert message in benchmark("offline", *against(server, rows + options), code=2).stderr
    assert not server.requests


def test_random_rows_count_up_from_a_random_id():
    params = {"num_sequences": 30, "input_seq_length": 8, "range_ratio": 0.5, "tokenizer": word_tokenizer()}
    dataset = "random" + "".join(f",generate_params.{key}={value}" for key, value in params.items())
    rows = [body["prompt"] for body in bodies(dataset, "--api-type", "openai_completions")]
    assert {len(row) for row in rows} == {4, 5, 6, 7, 8}
    assert all(row == [(row[0] + step) % 2000 for step in range(len(row))] for row in rows)
    assert len({row[0] for row in rows}) > 25
    texts = [body["messages"][0]["content"] for body in bodies(dataset)]
    assert texts == [" ".join(f"w{n}" for n in row) for row in rows]


@pytest.mark.parametrize("api", ["openai", "openai_completions", "sglang"])
def test_each_api_streams_from_the_simulator(api):
    flags = ["--api-type", api, "--load-pattern", "poisson", "--target-qps", 200, "--num-samples", 6, *SALTED]
    dataset = "random,generate_params.num_sequences=3,generate_params.input_seq_length=16"
    with simulator() as sim:
        run = benchmark("online", *against(sim, dataset), *flags, "--max-output-tokens", 4)
    assert [record["outcome"] for record in run.records] == ["success"] * 9
    assert all(record["chunk_ns"] for record in run.records)


def test_a_parser_may_call_a_role_by_another_of_its_names():
    dataset = write_rows([{"article": "a", "persona": "p"}])
    (body,) = bodies(dataset + ",parser.input=article,parser.system_prompt=persona")
    assert body["messages"] == [{"role": "system", "content": "p"}, user("a")]


@pytest.mark.parametrize(
    ("row", "parser", "code", "said"),
    [
        ({"prompt": "a", "b": "b"}, "parser.sytem=b", 0, ["parser.sytem has no effect", 'not sent: "b"']),
        ({"messages": [user("a")], "b": "b"}, "parser.prompt=b", 0, ['not sent: "b"']),
        ({"a": "a", "b": "b"}, "parser.input=a,parser.query=b", 2, ["choose with parser.prompt"]),
    ],
)
def test_a_parser_entry_that_is_not_sent_is_named(row, parser, code, said):
    with mock_server() as server:
        flags = against(server, f"{write_rows([row])},{parser}")
        result = benchmark("offline", *flags, "--duration", 0, code=code)
    assert all(words in result.stderr for words in said)
    assert [request.body["messages"] for request in server.requests] == ([] if code else [[user("a")]])

"""The requests that `inferometer plan` shows, counted by Python `tokenizers`."""

import csv
import json
from decimal import Decimal

import pytest
from huggingface_hub import hf_hub_download
from jinja2 import Template
from support.generated import train_byte_fallback_bpe
from support.program import ROOT, inferometer
from support.tokenizer_reference import download
from tokenizers import Tokenizer

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODELS = [
    SMOL,
    "openai-community/gpt2",
    "google-t5/t5-small",
    "google-bert/bert-base-uncased",
    "FacebookAI/xlm-roberta-base",
]
BUNDLED_TRACE = ROOT / "data/azure_conv_1000.csv"
TOKENIZER = "--tokenizer.pretrained_model_name_or_path"


def run_plan(*flags, code=0):
    return inferometer("plan", "--server.type", "sim", "--load.base_seed", 1, *flags, code=code)


def plan(*flags):
    return [json.loads(line) for line in run_plan(*flags).stdout.splitlines()]


def write_trace(path, lengths):
    path.write_text("".join(f"2024-05-01 09:00:00,{tokens},{out}\n" for tokens, out in lengths))
    return path


def assert_exact_and_distinct(tokenizer_file, folder):
    reference = Tokenizer.from_file(str(tokenizer_file))
    for api, special in [("completion", True), ("chat", False)]:
        shortest = 1 + special * reference.num_special_tokens_to_add(is_pair=False)
        lengths = [*range(shortest, 200), 1000, 4096, 20000]
        trace = write_trace(folder / "trace.csv", [(tokens, 1) for tokens in lengths])
        bodies = [r["body"] for r in plan("--trace", trace, TOKENIZER, tokenizer_file, "--api.type", api)]
        texts = [body["prompt"] if special else body["messages"][0]["content"] for body in bodies]
        ids = [encoding.ids for encoding in reference.encode_batch_fast(texts, add_special_tokens=special)]
        assert [len(some) for some in ids] == lengths
        assert len({tuple(some[:8]) for some in ids}) == len(lengths)
        assert all(text == text.strip() for text in texts)


@pytest.mark.parametrize("model", MODELS)
def test_prompts_are_exact_for_real_tokenizers(model, tmp_path):
    assert_exact_and_distinct(download(model), tmp_path)


@pytest.mark.parametrize("split_words", [True, False])
def test_prompts_are_exact_for_byte_fallback_with_bos(split_words, tmp_path):
    assert_exact_and_distinct(
        train_byte_fallback_bpe(tmp_path / "bpe.json", split_words=split_words), tmp_path
    )


def test_clipped_chats_fill_the_context_exactly(tmp_path):
    trace = write_trace(tmp_path / "trace.csv", [(500, 20)] * 200)
    flags = ["--api.type", "chat", "--server.max_model_len", 128, "--data.overflow", "clip"]
    requests = plan("--trace", trace, TOKENIZER, SMOL, *flags)
    with open(hf_hub_download(SMOL, "tokenizer_config.json")) as config:
        template = Template(json.load(config)["chat_template"])
    texts = [template.render(messages=r["body"]["messages"], add_generation_prompt=True) for r in requests]
    encodings = Tokenizer.from_file(download(SMOL)).encode_batch_fast(texts, add_special_tokens=False)
    assert [len(encoding.ids) for encoding in encodings] == [108] * 200


def test_bundled_trace_is_replayed_to_the_nanosecond():
    def seconds(row):
        hour, minute, second = row["TIMESTAMP"].split()[1].split(":")
        return int(hour) * 3600 + int(minute) * 60 + Decimal(second)

    rows = list(csv.DictReader(BUNDLED_TRACE.read_text().splitlines()))
    window = [row for row in rows if 60 <= seconds(row) - seconds(rows[0]) < 90]
    flags = ["--load.trace.start", 60, "--load.trace.duration", 30, "--load.trace.speed", 4]
    requests = plan("--trace", BUNDLED_TRACE, *flags)
    assert len(window) > 100
    assert [(r["due_s"], len(r["body"]["prompt"].split()), r["body"]["max_tokens"]) for r in requests] == [
        (
            float((seconds(row) - seconds(rows[0]) - 60) / 4),
            int(row["ContextTokens"]),
            int(row["GeneratedTokens"]),
        )
        for row in window
    ]


def test_requests_that_cannot_fit_are_named_or_skipped(tmp_path):
    trace = write_trace(tmp_path / "trace.csv", [(10, 5), (90, 20), (1, 0)])
    flags = ["--trace", trace, "--server.max_model_len", 100]
    refused = run_plan(*flags, code=1)
    assert refused.stdout == ""
    assert "line 2 (90 in + 20 out)" in refused.stderr
    skipped = run_plan(*flags, "--data.overflow", "skip")
    assert [json.loads(line)["index"] for line in skipped.stdout.splitlines()] == [0, 2]
    assert "1 of 3 requests cannot fit" in skipped.stderr
    assert "trace.csv:3: warning: raised 1 row" in skipped.stderr

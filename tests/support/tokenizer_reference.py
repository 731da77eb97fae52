"""Compares `inferometer tokenize` with Python `tokenizers`."""

import json

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from support.program import inferometer

REAL_MODELS = [
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "openai-community/gpt2",
    "google-t5/t5-small",
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-cased",
    "FacebookAI/xlm-roberta-base",
]


def download(model):
    return hf_hub_download(model, "tokenizer.json")


def tokenize(path, values, *flags):
    lines = "".join(json.dumps(value) + "\n" for value in values)
    output = inferometer("tokenize", "--tokenizer", path, "--jsonl", "-", *flags, input=lines).stdout
    return [json.loads(line) for line in output.split("\n")[:-1]]


def assert_same(inputs, ours, theirs):
    wrong = [case for case in zip(inputs, ours, theirs, strict=True) if case[1] != case[2]]
    shortest = min(wrong, key=lambda case: len(case[0]), default=None)
    assert not wrong, f"{len(wrong)} of {len(inputs)} differ; (input, ours, theirs) = {shortest!a}"


def assert_matches_reference(path, make_texts):
    """`make_texts` is given the texts of the added tokens."""
    reference = Tokenizer.from_file(str(path))
    texts = make_texts([token.content for token in reference.get_added_tokens_decoder().values()])
    ids = [encoding.ids for encoding in reference.encode_batch_fast(texts)]
    assert_same(texts, tokenize(path, texts), ids)
    # Every other id leaves parts of characters and of words.
    ids += [some[1::2] for some in ids[:300]]
    assert_same(ids, tokenize(path, ids, "--decode"), reference.decode_batch(ids, skip_special_tokens=False))

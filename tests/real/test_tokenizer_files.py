"""The tokenizers of models that have no tokenizer.json, against each file's own library."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from google import protobuf
from huggingface_hub import hf_hub_download
from support.program import ROOT
from support.servers import QUIET, installed
from support.tokenizer_reference import assert_same, tokenize
from support.tokenizer_texts import corpus

TEXTS = corpus(
    [
        "<s>",
        "</s>",
        "[INST]",
        "[REFERENCE_DOC_1]",
        "[MASK]",
        "<mask>",
        "<|endoftext|>",
        "<|im_end|>",
        "<new>",
        "漢字。",
    ]
)


def folder_of(name, files, **documents):
    folder = Path(name).absolute()
    folder.mkdir()
    for file, source in files.items():
        shutil.copy(source, folder / file)
    for file, content in documents.items():
        (folder / f"{file}.json").write_text(json.dumps(content))
    return folder


def from_hub(model, *files):
    return {file: hf_hub_download(model, file) for file in files}


def added(first_id, *tokens):
    return {
        str(first_id + i): {"content": text, "special": True, "normalized": False}
        for i, text in enumerate(tokens)
    }


def mistral_file(name):
    return next(installed("vllm/lib").glob(f"python*/site-packages/mistral_common/data/{name}"))


def kimi_folder():
    """With Mistral's tokens, as Kimi's are not at hand."""
    tokens = json.loads(mistral_file("tekken_240718.json").read_text())["vocab"]
    config = {
        "tokenizer_class": "TikTokenTokenizer",
        "added_tokens_decoder": added(len(tokens) + 2, "<|im_end|>"),
    }
    folder = folder_of("kimi", {}, tokenizer_config=config)
    (folder / "tiktoken.model").write_text("".join(f"{t['token_bytes']} {t['rank']}\n" for t in tokens))
    return folder


def transformers_folders():
    gpt2 = from_hub("openai-community/gpt2", "vocab.json", "merges.txt")
    llama = {"tokenizer.model": mistral_file("tokenizer.model.v1")}
    llama_config = {"tokenizer_class": "LlamaTokenizer", "add_bos_token": True}
    qwen_config = {
        "tokenizer_class": "Qwen2Tokenizer",
        "added_tokens_decoder": added(50257, "<new>", "<|im_end|>"),
    }
    end = {"__type": "AddedToken", "content": "</s>", "lstrip": False, "normalized": True, "rstrip": False}
    real = [
        ("openai-community/gpt2", "vocab.json", "merges.txt"),
        ("FacebookAI/roberta-base", "vocab.json", "merges.txt"),
        ("google-bert/bert-base-uncased", "vocab.txt"),
        ("google-bert/bert-base-cased", "vocab.txt"),
    ]
    return [
        *(
            folder_of(Path(m).name, from_hub(m, "config.json", "tokenizer_config.json", *files))
            for m, *files in real
        ),
        folder_of("qwen", gpt2, tokenizer_config=qwen_config),
        folder_of(
            "opt",
            gpt2,
            config={"model_type": "opt"},
            tokenizer_config={"add_bos_token": True, "bos_token": end},
            added_tokens={"<new>": 50257},
        ),
        folder_of("llama", llama, tokenizer_config=llama_config),
        folder_of("legacy", llama, tokenizer_config=llama_config | {"legacy": True, "add_eos_token": True}),
        folder_of(
            "mistral",
            {"tokenizer.model": mistral_file("*.model.v3")},
            tokenizer_config=llama_config | {"add_prefix_space": False},
        ),
    ]


def references(jobs):
    # transformers reads a SentencePiece model with protobuf, which vLLM's environment lacks.
    Path("lent").mkdir()
    Path("lent/google").symlink_to(Path(protobuf.__file__).parents[1])
    env = (
        os.environ | QUIET | {"PYTHONPATH": "lent", "PYTHONDONTWRITEBYTECODE": "1", "TIKTOKEN_CACHE_DIR": ""}
    )
    command = [installed("vllm/bin/python"), "-P", ROOT / "tests/support/reference_ids.py", "ids.json"]
    work = json.dumps({"texts": TEXTS, "jobs": jobs}, default=str)
    subprocess.run(command, input=work, text=True, env=env, check=True)
    return json.loads(Path("ids.json").read_text())


def test_ids_and_texts_are_those_of_each_files_own_library():
    jobs = [
        ("mistral_common", mistral_file("tekken_240718.json")),
        ("mistral_common", mistral_file("tekken_240911.json")),
        ("tiktoken", kimi_folder()),
        *(("sentencepiece", mistral_file(f"*.model.{version}")) for version in ("v1", "v3", "v7")),
        *(("transformers", folder) for folder in transformers_folders()),
    ]
    failures = []
    for (_, path), (ids, texts) in zip(jobs, references(jobs), strict=True):
        try:
            assert_same(TEXTS, tokenize(path, TEXTS), ids)
            assert_same(ids, tokenize(path, ids, "--decode"), texts)
        except AssertionError as failure:
            failures.append(f"{path.name}: {failure}")
    assert not failures, "\n".join(failures)

"""Run by vLLM's Python, which has the libraries that own the tokenizer files other than tokenizer.json.

Standard input has the JSON of {"texts": [...], "jobs": [[LIBRARY, PATH], ...]}. The file named as the
argument gets, for each job, the ids of each text and what they decode to.
"""

import json
import sys
from pathlib import Path

import tiktoken
from mistral_common.tokens.tokenizers.base import SpecialTokenPolicy
from mistral_common.tokens.tokenizers.tekken import Tekkenizer
from sentencepiece import SentencePieceProcessor
from tiktoken.load import load_tiktoken_bpe
from transformers import AutoTokenizer

UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]"
LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]"
WORDS = [rf"[^\r\n\p{{L}}\p{{N}}]?{UPPER}{a}{LOWER}{b}(?i:'s|'t|'re|'ve|'m|'ll|'d)?" for a, b in ("*+", "+*")]
KIMI = [
    r"[\p{Han}]+",
    *WORDS,
    r"\p{N}{1,3}",
    r" ?[^\s\p{L}\p{N}]+[\r\n]*",
    r"\s*[\r\n]+",
    r"\s+(?!\S)",
    r"\s+",
]


def with_mistral_common(path):
    tekken = Tekkenizer.from_file(path)
    return lambda text: tekken.encode(text, bos=True, eos=False), lambda ids: tekken.decode(
        ids, SpecialTokenPolicy.KEEP
    )


def with_tiktoken(path):
    ranks = load_tiktoken_bpe(f"{path}/tiktoken.model")
    added = json.loads(Path(path, "tokenizer_config.json").read_text())["added_tokens_decoder"]
    special = {
        added.get(str(i), {"content": f"<|reserved_token_{i}|>"})["content"]: i
        for i in range(len(ranks), len(ranks) + 256)
    }
    encoding = tiktoken.Encoding(
        "kimi", pat_str="|".join(KIMI), mergeable_ranks=ranks, special_tokens=special
    )
    return lambda text: encoding.encode(text, allowed_special="all"), encoding.decode


def with_sentencepiece(path):
    model = SentencePieceProcessor(model_file=path)
    # It does not show BOS, and so strips the space after it, which we keep.
    return lambda text: model.encode(
        text, add_bos=True
    ), lambda ids: "<s>" + " "[: len(ids) - 1] + model.decode(ids)


def with_transformers(path):
    tokenizer = AutoTokenizer.from_pretrained(path)
    return tokenizer.encode, lambda ids: tokenizer.backend_tokenizer.decode(ids, skip_special_tokens=False)


if __name__ == "__main__":
    work = json.load(sys.stdin)
    results = []
    for library, path in work["jobs"]:
        encode, decode = globals()[f"with_{library}"](path)
        ids = [encode(text) for text in work["texts"]]
        results.append([ids, [decode(some) for some in ids]])
    Path(sys.argv[1]).write_text(json.dumps(results))

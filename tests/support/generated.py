"""Settings for generated workloads, and the requests that `inferometer plan` shows for them."""

import json

from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

from support.program import ROOT, inferometer
from support.runs import as_flags

FIXED = {"type": "fixed", "mean": 8}


def run_plan(data, count=1, api="completion", tokenizer=None, seed=1, code=0):
    settings = {"data": data, "api.type": api, "load.stages": [{"rate": 1, "num_requests": count}]}
    flags = [*as_flags(settings), *(["--tokenizer", tokenizer] if tokenizer else [])]
    return inferometer(
        "plan", "--server.type", "sim", "--load.base_seed", seed, "--cache", "keep", *flags, code=code
    )


def bodies(*arguments, **options):
    return [json.loads(line)["body"] for line in run_plan(*arguments, **options).stdout.splitlines()]


def texts(*arguments, **options):
    return [b.get("prompt") or b["messages"][0]["content"] for b in bodies(*arguments, **options)]


def synthetic(tokens, **more):
    lengths = {"input_distribution": {"type": "fixed", "mean": tokens}, "output_distribution": FIXED}
    return {"type": "synthetic", **lengths, **more}


def shared(**block):
    return {"type": "shared_prefix", "shared_prefix": {"num_groups": 3, "num_prompts_per_group": 4, **block}}


def train_byte_fallback_bpe(path, *, split_words):
    """Shaped like Llama 2's. Without `split_words`, it learns tokens that span several words."""
    tokenizer = Tokenizer(models.BPE(byte_fallback=True))
    tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    if split_words:
        tokenizer.pre_tokenizer = pre_tokenizers.Split("▁", "merged_with_next")
    special = ["<s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    trainer = trainers.BpeTrainer(vocab_size=1500, special_tokens=special, show_progress=False)
    tokenizer.train_from_iterator((ROOT / "LICENSE").read_text().splitlines(), trainer)
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    tokenizer.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback()])
    saved = json.loads(tokenizer.to_str())
    path.write_text(json.dumps({**saved, "pre_tokenizer": None, "added_tokens": saved["added_tokens"][:1]}))
    return path

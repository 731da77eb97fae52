"""For the commands that stand in for the serving benchmarks of vLLM, SGLang and InferenceX."""

import json
import random
import re
from pathlib import Path

VLLM, SGLANG, INFERENCEX = ("vllm", "bench", "serve"), ("sglang.bench_serving",), ("benchmark_serving",)
WORDS = ["red", "green", "stone", "river", "under", "paper", "light", "seven", "house", "music"]


def block_lines(console):
    """The result's lines, without their values."""
    block = re.search(r"^=+ Serving Benchmark Result =+$.*?^={50}$", console, re.DOTALL | re.MULTILINE)
    return [line if line[0] in "=-" else line[:40].rstrip() for line in block[0].splitlines()]


def block_values(console):
    rows = re.findall(r"^(.{40}) (\S+) *$", console, re.MULTILINE)
    return {label.strip(): value for label, value in rows}


def strict_json(text):
    def refuse(constant):
        raise ValueError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)


def write_lines(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def words(count, seed):
    return " ".join(random.Random(seed).choices(WORDS, k=count))


def conversations(count):
    """ShareGPT's rows. Every fifth has no reply, and others are too short or too long for vLLM."""
    rows = []
    for number in range(count):
        prompt = words({3: 2, 6: 1100}.get(number, 10 + 7 * number), number)
        turns = [("human", prompt), ("gpt", words(5 + number % 20, -number)), ("human", "More")]
        kept = turns[:1] if number % 5 == 4 else turns
        rows.append({"id": number, "conversations": [{"from": who, "value": text} for who, text in kept]})
    return rows

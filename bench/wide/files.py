"""Made-up data. Row N of a file starts with `mark(N)`, so that a case can tell how far the program read."""

import gzip
import json
import random
import re
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow.json  # type: ignore[import-untyped]
import pyarrow.parquet  # type: ignore[import-untyped]
import zstandard

from bench.processes import ROOT
from bench.wide.trial import Trial

KINDS_OF_ROW = 200
TRACE_HEADERS = {
    "azure": "TIMESTAMP,ContextTokens,GeneratedTokens",
    "burstgpt": "Timestamp,Model,Request tokens,Response tokens",
    "mooncake": "",
}


def mark(number: int) -> str:
    return f"Row {number}: "


@cache
def vocabulary() -> list[str]:
    return re.findall(r"[A-Za-z]+", (ROOT / "LICENSE").read_text())


@cache
def prose(words: int, seed: int = 0) -> str:
    return " ".join(random.Random(seed).choices(vocabulary(), k=words)) + "."


def json_rows(count: int, row: Callable[[str], Any], words: int = 50) -> Iterable[str]:
    """`row` makes one from its text."""
    kinds = [json.dumps(row("@@" + prose(words, seed))) for seed in range(min(count, KINDS_OF_ROW))]
    return (kinds[number % KINDS_OF_ROW].replace("@@", mark(number)) for number in range(count))


def prompt_rows(count: int) -> Iterable[str]:
    return json_rows(count, lambda text: {"prompt": text, "output_tokens": 16})


def prompts_as(form: str, trial: Trial) -> str:
    """Writes `size` prompts, and returns their path."""
    texts = (mark(number) + prose(50, number % KINDS_OF_ROW) for number in range(trial.size))
    if form == "json":
        return trial.write("rows.json", ["[", ",\n".join(prompt_rows(trial.size)), "]"])
    if form == "csv":
        return trial.write("rows.csv", ["prompt,output_tokens", *(f'"{text}",16' for text in texts)])
    if form == "yaml":
        return trial.write("rows.yaml", (f'- prompt: "{text}"\n  output_tokens: 16' for text in texts))
    if form == "text":
        return trial.write("rows.txt", texts)
    if form == "folder":
        (trial.folder / "rows").mkdir()
        for number, row in enumerate(prompt_rows(trial.size)):
            trial.write(f"rows/{number:07}.jsonl", [row])
        return str(trial.folder / "rows")
    path = Path(trial.write("rows.jsonl", prompt_rows(trial.size)))
    if form == "gzip":
        path.write_bytes(gzip.compress(path.read_bytes(), 1))
    elif form == "zstd":
        path.write_bytes(zstandard.compress(path.read_bytes(), 1))
    elif form == "parquet":
        pyarrow.parquet.write_table(pyarrow.json.read_json(path), path)
    return str(path)


def sharegpt_row(text: str, exchanges: int = 1) -> Any:
    exchange = [{"from": "human", "value": text}, {"from": "gpt", "value": prose(100, len(text))}]
    return {"conversations": exchange * exchanges}


def agent_row(text: str, steps: int = 2) -> Any:
    """A question, and a loop of tool calls."""
    messages: list[Any] = [{"role": "user", "content": text}]
    for step in range(steps):
        function = {"name": "look_up", "arguments": json.dumps({"query": prose(4, step % 9), "limit": step})}
        call = {"id": f"call_{step}", "type": "function", "function": function}
        messages.append({"role": "assistant", "content": prose(8, step % 9), "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": prose(20, step % 9)})
    parameters = {"type": "object", "properties": {"query": {"type": "string"}, "limit": {"type": "integer"}}}
    tool = {
        "type": "function",
        "function": {"name": "look_up", "description": prose(12), "parameters": parameters},
    }
    return {"messages": messages, "tools": [tool], "output_tokens": 16}


def otel_row(text: str, calls: int = 4) -> Any:
    """Each call holds the answer of the one before."""

    def span(call: int) -> Any:
        def answer(to: int) -> Any:
            return {"role": "assistant", "content": f"Answer {to}: {prose(20, to % 9)}"}

        earlier = [answer(call - 1), {"role": "user", "content": prose(20)}] if call else []
        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.input.messages": [{"role": "user", "content": text}, *earlier],
            "gen_ai.output.messages": [answer(call)],
            "gen_ai.usage.output_tokens": 24,
        }
        second = f"2025-03-01T{call // 3600:02}:{call // 60 % 60:02}:{call % 60:02}"
        times = {"start_time": f"{second}.000Z", "end_time": f"{second}.900Z"}
        return {"span_id": f"s{call}", "name": "chat model", **times, "attributes": attributes}

    return {"trace_id": text.partition(".")[0][:12], "spans": [span(call) for call in range(calls)]}


def weka_row(text: str, calls: int = 4) -> Any:
    """A context grows by four blocks a call, and starts afresh at every eighth."""

    def request(call: int) -> Any:
        ids = [100 * (call // 8) + block for block in range(4 + 4 * (call % 8))]
        return {
            "type": "n",
            "t": call,
            "model": "m",
            "in": 16 * len(ids),
            "out": 16,
            "hash_ids": ids,
            "api_time": 0.9,
        }

    return {
        "id": text[:12],
        "models": ["m"],
        "block_size": 16,
        "requests": [request(n) for n in range(calls)],
    }


def trace_as(form: str, trial: Trial) -> str:
    """Rows are 10 ms apart, and each asks for 16 tokens but the last, which asks for 17."""

    def row(n: int, output: int) -> str:
        if form == "azure":
            clock = f"{n // 360000:02}:{n // 6000 % 60:02}:{n // 100 % 60:02}.{n % 100:02}0000"
            return f"2024-05-13 {clock}+00:00,{100 + n % 900},{output}"
        if form == "burstgpt":
            return f"{n / 100},GPT-4,{100 + n % 900},{output}"
        lengths = f'"input_length": 900, "output_length": {output}'
        return f'{{"timestamp": {10 * n}, {lengths}, "hash_ids": [{n % 9}, {n + 9}]}}'

    last = trial.size - 1
    return trial.write("trace", [TRACE_HEADERS[form], *(row(n, 16) for n in range(last)), row(last, 17)])

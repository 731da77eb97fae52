"""The format enforcer beside lm-format-enforcer, llguidance and xgrammar, on the same schemas and tokens."""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.contest import Options
from bench.enforcer_cases import SCHEMAS, documents
from bench.enforcer_peers import PEERS, Vocabulary
from bench.processes import BINARY, Command, pinned, tokenizer_folder
from bench.table import OURS, Row, Table

PEERS_PYTHON = Path(os.environ["INFEROMETER_DEV_CACHE"]) / "enforcers/bin/python"
END_TOKEN = 2
DOCUMENTS = 5  # Of each schema.


@dataclass
class Times:
    """In nanoseconds of the thread's CPU time, less the cost of reading that clock."""

    index: float
    compiles: list[float] = field(default_factory=list)
    masks: list[float] = field(default_factory=list)
    first_masks: list[float] = field(default_factory=list)  # Of a schema's first document: caches are cold.


def time_engine(command: Command, tokenizer: str, cases: dict[str, list[list[int]]]) -> Times:
    pipe = subprocess.PIPE
    with subprocess.Popen(pinned(command, 0), stdin=pipe, stdout=pipe, text=True) as process:

        def ask(*words: Any) -> Any:
            assert process.stdout
            print(json.dumps(words), file=process.stdin, flush=True)
            answer = json.loads(process.stdout.readline() or "{}")
            if "value" not in answer:
                sys.exit(f"bench: {command[-1]} failed at {words[0]}: {answer.get('refused', 'see above')}")
            return answer["value"]

        clock = statistics.median(ask("clock") for _ in range(200))
        times = Times(ask("index", tokenizer, END_TOKEN))
        for name, outputs in cases.items():
            times.compiles.append(ask("schema", json.dumps(SCHEMAS[name]), {}))
            steps = [[max(0, step - clock) for step in ask("time", tokens)] for tokens in outputs]
            times.first_masks += steps[0]
            times.masks += [step for output in steps for step in output]
    return times


def measure(_folder: Path, _options: Options) -> Table:
    subprocess.run(
        ["cmake", "--build", BINARY.parent, "--target", "enforcer_driver"], check=True, stdout=sys.stderr
    )
    path = f"{tokenizer_folder()}/tokenizer.json"
    vocabulary = Vocabulary(path, END_TOKEN)
    encode = vocabulary.tokenizer.encode
    cases = {name: [encode(text).ids for text in documents(name, DOCUMENTS)] for name in SCHEMAS}
    commands: dict[str, Command] = {OURS: [BINARY.parent / "enforcer_driver"]}
    commands |= {peer: [PEERS_PYTHON, Path(__file__).with_name("enforcer_peers.py"), peer] for peer in PEERS}
    times = {}
    for engine, command in commands.items():
        print(f"bench: running {engine}", file=sys.stderr)
        times[engine] = time_engine(command, path, cases)

    def row(name: str, unit: str, figure: Callable[[Times], float], **times_faster: int) -> Row:
        values = {engine: figure(taken) / {"us": 1e3, "ms": 1e6}[unit] for engine, taken in times.items()}
        limits = [values[peer.replace("_", "-")] / factor for peer, factor in times_faster.items()]
        return Row(name, unit, values, min(limits, default=None))

    mean = statistics.fmean
    rows = [
        row("Mask, mean", "us", lambda t: mean(t.masks), lm_format_enforcer=50, llguidance=1),
        row("Mask, p99", "us", lambda t: statistics.quantiles(t.masks, n=100)[98], llguidance=1),
        row("Mask in a schema's first use, mean", "us", lambda t: mean(t.first_masks), llguidance=1),
        row("Compile a schema, mean", "ms", lambda t: mean(t.compiles), llguidance=1),
        row("Index the vocabulary", "ms", lambda t: t.index, llguidance=1),
    ]
    title = (
        f"Format enforcer: one thread's CPU time, for {len(times[OURS].masks):,} tokens under {len(SCHEMAS)} "
        f"schemas, with SmolLM2's vocabulary of {vocabulary.size:,}. A mask includes accepting its token. "
        "The peers are called from Python."
    )
    return Table(title, list(commands), rows)

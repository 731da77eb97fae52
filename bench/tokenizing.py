"""Tokenizing on one thread. Each trial is a new process, which sees its text for the first time."""

import array
import hashlib
import subprocess
import sys
from functools import cache, partial
from pathlib import Path

from bench.clients import OFFLINE
from bench.contest import Contest, Figures, Options
from bench.processes import BINARY, CACHE, Command, RunFailed, run_client, tokenizer_folder
from bench.served import reference_tokenizer
from bench.table import OURS, Row, Table
from bench.tokenizing_texts import KINDS, texts_of

PEERS = ["tokenizers", "fastokens"]
# SmolLM3 has Llama 3's vocabulary of 128,000 tokens.
MODELS = {"GPT-2": "openai-community/gpt2", "SmolLM3": "HuggingFaceTB/SmolLM3-3B"}
ONE_THREAD = {"TOKENIZERS_PARALLELISM": "false", "RAYON_NUM_THREADS": "1", **OFFLINE}
DRIVER = BINARY.parent / "tokenizer_driver"
LARGE_BYTES = 4_000_000


@cache
def sample(kind: str, is_large: bool) -> bytes:
    return b"\0".join(texts_of(kind, LARGE_BYTES)[:: 1 if is_large else 10])


@cache
def digest_of_right_ids(model: str, texts: bytes) -> bytes:
    encodings = reference_tokenizer(model).encode_batch_fast(texts.decode().split("\0"))
    return hashlib.sha256(array.array("I", (n for encoding in encodings for n in encoding.ids))).digest()


def trial(model: str, texts: bytes, name: str, folder: Path) -> Figures:
    peer: Command = [CACHE / "tokenizers/bin/python", Path(__file__).with_name("tokenizing_peers.py"), name]
    files = [Path(tokenizer_folder(model)) / "tokenizer.json", folder / "texts", folder / "ids"]
    (folder / "texts").write_bytes(texts)
    command = [*([DRIVER] if name == OURS else peer), *files]
    run_client(command, folder, environment=ONE_THREAD, stdout=folder / "seconds")
    loading, encoding = map(float, (folder / "seconds").read_text().split())
    ids = (folder / "ids").read_bytes()
    if hashlib.sha256(ids).digest() != digest_of_right_ids(model, texts):
        raise RunFailed("its ids differ from those of Python's tokenizers")
    return {"speed": len(ids) / 4 / encoding / 1e6, "loading": loading * 1000}


def rows_for(label: str, contest: Contest, is_large: bool) -> list[Row]:
    rows: list[Row] = []
    for kind in KINDS:
        texts = sample(kind, is_large)
        case = f"{label}, {len(texts) / 1e6:.2f} MB of {kind}: "
        contest.run(partial(trial, MODELS[label], texts), case)
        speed = case + "speed"
        if not rows and not is_large:
            rows.append(Row(f"{label}: loading", "ms", contest.values(case + "loading")))
        rows += [
            Row(case.removesuffix(": "), "M tokens/s", contest.values(speed)),
            Row("... against tokenizers", "x", contest.relative(speed, "tokenizers"), at_least=10),
            Row(
                "... against fastokens",
                "x",
                contest.relative(speed, "fastokens"),
                at_least=1 if is_large else None,
            ),
        ]
    return rows


def measure(folder: Path, options: Options) -> Table:
    contest = Contest(folder, options.chosen([OURS, *PEERS]))
    if OURS in contest.tools:
        subprocess.run(
            ["cmake", "--build", BINARY.parent, "--target", DRIVER.name], check=True, stdout=sys.stderr
        )
    # The slow peer would take minutes over the large samples.
    fast = Contest(
        folder, [tool for tool in contest.tools if tool != "tokenizers"], failures=contest.failures
    )
    rows = []
    for label in MODELS:
        rows += rows_for(label, contest, is_large=False)
        rows += [] if options.quick else rows_for(label, fast, is_large=True)
    notes = [
        "In CPU time, from texts in memory to ids in memory. All give the same ids.",
        "Each figure is from a new process, and no paragraph comes twice.",
        "The smaller sample is a tenth of the larger. It shows the start of a run, when most words are new.",
    ]
    return contest.table("Tokenizing on one thread", rows, notes)

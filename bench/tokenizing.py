"""Tokenizing prose on one thread. No paragraph comes twice, and each run starts with cold caches."""

import json
import re
from functools import partial
from pathlib import Path

from bench.clients import OFFLINE
from bench.contest import Contest, Figures, Options
from bench.processes import BINARY, CACHE, MODEL, RunFailed, run_client, tokenizer_folder
from bench.served import reference_tokenizer
from bench.table import OURS, Row, Table

PEERS = ["tokenizers", "fastokens"]
MODELS = {"SmolLM2: ": MODEL, "GPT-2: ": "openai-community/gpt2"}
ONE_THREAD = {"TOKENIZERS_PARALLELISM": "false", "RAYON_NUM_THREADS": "1", **OFFLINE}
TEXT_CHARACTERS, RUNS = 8_000, 2


def paragraphs() -> list[str]:
    """From Debian's fortunes and perl-doc, without code, markup or line wrapping."""
    sayings = [path for path in Path("/usr/share/games/fortunes").glob("*") if not path.suffix]
    manuals = {path.resolve() for path in Path("/usr/share/perl").glob("*/pod/*.pod")}
    found = []
    for path in sorted(sayings) + sorted(manuals):
        for block in re.split(r"\n%?\n", path.read_text(errors="ignore")):
            text = " ".join(re.sub(r"[A-Z]<([^<>]*)>", r"\1", block).split())
            if block[:1].isalpha() and len(text) >= 80 and text.isprintable():
                found.append(text)
    return list(dict.fromkeys(found))


def prose() -> list[str]:
    """Texts of about a prompt's size."""
    texts = [""]
    for paragraph in paragraphs():
        if len(texts[-1]) >= TEXT_CHARACTERS:
            texts.append("")
        texts[-1] += paragraph + "\n\n"
    if len(texts) == 1:
        raise RunFailed("no prose was found; install fortunes and perl-doc")
    return texts


def encode(name: str, model: str, texts: Path, folder: Path) -> tuple[float, list[str]]:
    """CPU seconds, and a line of ids for each text."""
    tokenizer, out = Path(tokenizer_folder(model)) / "tokenizer.json", folder / "ids.jsonl"
    out.unlink(missing_ok=True)
    if name == OURS:
        usage = run_client(
            [BINARY, "tokenize", "--tokenizer", tokenizer, "--jsonl", texts], folder, stdout=out
        )
        return usage.cpu_s, out.read_text().splitlines()
    command = [CACHE / "tokenizers/bin/python", Path(__file__).with_name("tokenizing_peers.py")]
    run_client([*command, name, tokenizer, texts], folder, environment=ONE_THREAD, stdout=out)
    seconds, *lines = out.read_text().splitlines()
    return float(seconds), lines


def trial(model: str, texts: Path, wanted: list[list[int]], name: str, folder: Path) -> Figures:
    seconds, lines = min(encode(name, model, texts, folder) for _ in range(RUNS))
    if list(map(json.loads, lines)) != wanted:
        raise RunFailed("its ids differ from those of Python's tokenizers")
    if name == OURS:
        nothing = folder / "nothing.jsonl"
        nothing.write_text('""\n')
        seconds -= min(encode(name, model, nothing, folder)[0] for _ in range(RUNS))
    return {"speed": sum(map(len, wanted)) / seconds / 1e6}


def measure(folder: Path, options: Options) -> Table:
    texts = prose()[:: 10 if options.quick else 1]
    path = folder / "texts.jsonl"
    path.write_text("".join(json.dumps(text) + "\n" for text in texts))
    contest = Contest(folder, options.chosen([OURS, *PEERS]))
    rows = []
    for label, model in MODELS.items() if contest.tools else ():
        wanted = [encoding.ids for encoding in reference_tokenizer(model).encode_batch_fast(texts)]
        contest.run(partial(trial, model, path, wanted), label)
        rows += [
            Row(f"{label}{sum(map(len, wanted)):,} tokens", "M tokens/s", contest.values(label + "speed")),
            Row("... against tokenizers", "x", contest.relative(label + "speed", "tokenizers"), at_least=10),
        ]
    notes = [
        f"The best of {RUNS} runs, in CPU time, without loading the tokenizer. All give the same ids.",
        "Ours is the time of `inferometer tokenize`, so it alone includes reading and printing JSON.",
    ]
    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    return contest.table(f"Tokenizing on one thread: {megabytes:.1f} MB of prose", rows, notes)

"""How fast random prompts of an exact length are made, and whether very long ones delay the schedule."""

import json
import os
from pathlib import Path

from bench.client_reports import inferometer_summary
from bench.clients import CLIENTS, OFFLINE, inferometer
from bench.contest import Contest, Figures, Options
from bench.noise import sleeper_late_p99_ms
from bench.processes import BINARY, CLIENT_CORE, Usage, canned_server, run_client
from bench.served import check_canned, expect, reference_tokenizer
from bench.table import OURS, Row, Table
from bench.work import Job, Work

LENGTHS, TOKENS, CHECKED_TOKENS = (1_000, 100_000), 50_000_000, 300_000
LONG, RATE = 100_000, 50


def plan(folder: Path, length: int, tokens: int, out: Path) -> Usage:
    work = Work(tokens // length, length, tokens_out=1, in_flight=1)
    arguments = inferometer(Job(work, "http://127.0.0.1:1", folder))  # `plan` contacts no server.
    return run_client([BINARY, "plan", *arguments], folder, environment=OFFLINE, stdout=out)


def making(folder: Path, length: int, tokens: int) -> Figures:
    """The timed run prints to nowhere. A short one with the same seed is counted by Python's tokenizers."""
    sample = folder / f"plan-{length}.jsonl"
    plan(folder, length, CHECKED_TOKENS, sample)
    texts = [json.loads(line)["body"]["prompt"] for line in sample.read_text().splitlines()]
    exact = sum(len(encoded.ids) == length for encoded in reference_tokenizer().encode_batch_fast(texts))
    expect("prompts of the exact length", exact, CHECKED_TOKENS // length)
    return {f"made {length}": tokens / 1e6 / plan(folder, length, tokens, Path(os.devnull)).cpu_s}


def sending(folder: Path, seconds: int) -> Figures:
    work = Work(RATE * seconds, LONG, tokens_out=1, rate=RATE)
    noise = sleeper_late_p99_ms(CLIENT_CORE, 1)
    with canned_server() as server:
        CLIENTS[OURS].run(Job(work, server.url, folder))
    check_canned(server, work)
    late = inferometer_summary(folder)["load_summary"]["send_lateness"]
    return {"p50": late["median"] * 1e3, "p99": late["p99"] * 1e3, "noise": noise}


def measure(folder: Path, options: Options) -> Table:
    tokens = TOKENS // 10 if options.quick else TOKENS

    def trial(_name: str, folder: Path) -> Figures:
        found = sending(folder, options.seconds)
        for length in LENGTHS:
            found |= making(folder, length, tokens)
        return found

    contest = Contest(folder, options.chosen([OURS]))
    contest.run(trial)
    long = f"{RATE} prompts a second of {LONG:,} tokens"
    rows = [
        *(
            Row(
                f"Making prompts of {length:,} tokens",
                "M tokens/s",
                contest.values(f"made {length}"),
                at_least=20,
            )
            for length in LENGTHS
        ),
        Row(f"{long}: sent late, p50", "ms", contest.values("p50")),
        Row(f"{long}: sent late, p99", "ms", contest.values("p99"), at_most=2),
        Row("Just before, an idle thread woke late, p99", "ms", contest.values("noise")),
    ]
    notes = [
        f"Making is the CPU time of `inferometer plan` for {tokens:,} tokens, start-up and JSON included."
    ]
    return contest.table("Random prompts of an exact length, on one core", rows, notes)

"""What a day-long run costs: memory however it is staged and labelled, scraping, and the record log."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from bench.client_reports import inferometer_summary
from bench.clients import OFFLINE, saved, shared_config
from bench.contest import Options
from bench.processes import BINARY, Command, Usage, canned_server, run_client, simulator, tokenizer_folder
from bench.request_rate import IN_FLIGHT, one_token_work
from bench.served import expect
from bench.soak_logs import Soak, write_run
from bench.table import OURS, Row, Table
from bench.work import Job, Work

MOST_MB = 200


def new_folder(parent: Path, name: str) -> Path:
    (parent / name).mkdir()
    return parent / name


def run_stages(job: Job, stages: int, labels: int = 0, **blocks: Any) -> Usage:
    config = shared_config(job) | blocks
    config["load"]["stages"] *= stages
    if labels:
        config["data"] = {"mix": [{"label": f"team-{n}", **config["data"]} for n in range(labels)]}
    usage = run_client([BINARY, "-c", saved(config, job), "--no-strict"], job.folder, environment=OFFLINE)
    expect("successes", inferometer_summary(job.folder)["successes"]["count"], stages * job.work.requests)
    return usage


def shape(stages: int, labels: int, requests: int, turns: int = 0) -> str:
    counts = [(stages, "stage"), (labels, "label"), (turns, "turn"), (requests, "request")]
    return ", ".join(f"{count:,} {noun}{'s' * (count > 1)}" for count, noun in counts if count)


def memory_row(what: str, usage: Usage) -> Row:
    return Row(f"Peak memory: {what}", "MB", {OURS: usage.peak_mb}, at_most=MOST_MB)


def live_row(folder: Path, stages: int, labels: int, each: int) -> Row:
    with canned_server() as server:
        job = Job(
            one_token_work(max(each, IN_FLIGHT)), server.url, new_folder(folder, f"live-{stages}-{labels}")
        )
        usage = run_stages(job, stages, labels)
    return memory_row(f"a run of {shape(stages, labels, stages * job.work.requests)}", usage)


def stored_row(folder: Path, command: str, soak: Soak) -> Row:
    folder = new_folder(folder, "stored")
    out = folder / "reports"
    words: Command
    if command == "merge":
        shards = [write_run(folder / f"shard-{rank}", soak, rank, shards=2) for rank in range(2)]
        words, requests = [*shards, "--out", out], 2 * soak.requests
    else:
        run = write_run(folder / "run", soak)
        words = [run, run, "--format", "json"] if command == "compare" else [run, "--out", out]
        requests = soak.requests
    usage = run_client([BINARY, command, *words], folder, stdout=folder / "printed")
    if command == "compare":
        expect("comparisons passed", json.loads((folder / "printed").read_text())["passed"], 1)
    else:
        expect("successes", inferometer_summary(folder)["successes"]["count"], requests)
        expect("labels' files", len(list(out.glob("label_*"))), soak.labels)
    if soak.turns:
        sessions = json.loads((out / "summary_session_lifecycle_metrics.json").read_text())
        expect("sessions", sessions["num_sessions"], requests // soak.turns)
    shutil.rmtree(folder)
    return memory_row(f"`{command}` of {shape(soak.stages, soak.labels, requests, soak.turns)}", usage)


def scraped(folder: Path, stages: int) -> Usage:
    folder = new_folder(folder, f"scraped-{stages}")
    with simulator(folder, ["--tokenizer", tokenizer_folder()]) as server:
        job = Job(Work(1, 16, 1, in_flight=1), server.url, folder)
        usage = run_stages(job, stages, metrics={"type": "scrape"})
    found = json.loads((folder / "reports/server_metrics.json").read_text())
    expect("stages with server metrics", len(found["stages"]), stages)
    return usage


def log_row(folder: Path) -> Row:
    """`merge` writes the log as a run does."""
    folder = new_folder(folder, "log")
    soak = Soak(1, 5, tokens=100)
    shards = [write_run(folder / f"shard-{rank}", soak, rank, shards=2) for rank in range(2)]
    run_client([BINARY, "merge", *shards, "--out", folder / "reports"], folder)
    expect("successes", inferometer_summary(folder)["successes"]["count"], 2 * soak.requests)
    size = (folder / "reports/records.jsonl.zst").stat().st_size / (2 * soak.requests * soak.tokens)
    return Row("A day's record log, for each token of a reply of 100", "bytes", {OURS: size}, at_most=4.75)


def measure(folder: Path, options: Options) -> Table:
    cut = 10 if options.quick else 1
    many = 1000 // cut
    rows = [log_row(folder)]
    # These mostly wait for the server to count, so the rest goes on meanwhile.
    with ThreadPoolExecutor() as pool:
        scrapes = [pool.submit(scraped, folder, stages) for stages in (many // 10, many)]
        rows += [
            live_row(folder, 10, 0, 50_000 // cut),
            live_row(folder, many, 100, 200),
            live_row(folder, many // 20, many, 10_000),
            stored_row(folder, "report", Soak(288 // cut, 4)),
            stored_row(folder, "report", Soak(1, 1500 // cut, many)),
            stored_row(folder, "report", Soak(many, 1, many)),
            stored_row(folder, "report", Soak(24, 200 // cut, turns=50)),
            stored_row(folder, "merge", Soak(288 // cut, 1, 100)),
            stored_row(folder, "compare", Soak(288 // cut, 2)),
        ]
        few, most = (scrape.result() for scrape in scrapes)
    rows += [
        memory_row(f"a run of {many:,} scraped stages", most),
        Row(f"CPU for {many // 10:,} scraped stages", "s", {OURS: few.cpu_s}),
        Row(f"... and for {many:,}, against that", "x", {OURS: most.cpu_s / few.cpu_s}, at_most=12),
    ]
    notes = ["`report`, `merge` and `compare` read made-up logs, with 20 tokens to a reply."]
    return Table("A soak: many stages and labels", [OURS], rows, notes)

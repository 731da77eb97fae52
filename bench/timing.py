"""Timing error at 50,000 tokens a second, judged by the simulator's own log."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path

from bench.client_reports import inferometer_summary
from bench.clients import CLIENTS, VLLM_RS
from bench.contest import Contest, Figures, Options
from bench.cpu import DELAYS
from bench.noise import sleeper_late_p99_ms
from bench.processes import CLIENT_CORE, background, simulator, tokenizer_folder
from bench.served import check_log, steady_rate, ttft_errors_ms
from bench.table import OURS, Row, Table
from bench.work import Job, Work

RATE, TOKENS_IN, TOKENS_OUT = 500, 128, 100
OPENING_S = 5  # In which a client that opens none ahead gets most of its connections.
PLAIN, TLS, BUSY = "Plain: ", "TLS: ", "Busy core: "


def trial(work: Work, condition: str, name: str, folder: Path) -> Figures:
    client = CLIENTS[name]
    assert client.read_ttfts
    found = {"noise": sleeper_late_p99_ms(CLIENT_CORE, 1)}
    rival = (
        background(["sh", "-c", "while :; do :; done"], CLIENT_CORE) if condition == BUSY else nullcontext()
    )
    with simulator(folder, ["--tokenizer", tokenizer_folder(), *DELAYS], condition == TLS) as server, rival:
        client.run(Job(work, server.url, folder, server.certificate))
    check_log(server.log, work)
    settled_ns = min(entry["arrival_ns"] for entry in server.log) + OPENING_S * 10**9
    settled = [entry for entry in server.log if entry["arrival_ns"] >= settled_ns]
    reported = client.read_ttfts(folder)
    found |= {"rate": steady_rate(settled), **ttft_errors_ms(reported, server.log)}
    found["settled"] = ttft_errors_ms(reported, settled)["p99"]
    if name == OURS:
        summary = inferometer_summary(folder)
        found["late"] = summary["load_summary"]["send_lateness"]["p99"] * 1e3
        found["warned"] = any(
            reason["code"].startswith("client_") for reason in summary["validity"]["reasons"]
        )
    return found


def rows_of(contest: Contest, condition: str) -> list[Row]:
    def row(measure: str, unit: str, figure: str, at_most: float | None = None) -> Row:
        return Row(condition + measure, unit, contest.values(condition + figure), at_most)

    tail = row("TTFT error, p99", "ms", "p99", at_most=1)
    if condition == BUSY and contest.values(condition + "warned").get(OURS):
        tail.excuse = "over, and the verdict says so"
    return [
        row("TTFT error, p50", "ms", "p50", at_most=0.1 if condition in (PLAIN, TLS) else None),
        tail,
        row(f"the same, after the first {OPENING_S} s", "ms", "settled"),
        row("sent late, p99", "ms", "late", at_most=2 if condition == PLAIN else None),
        row("tokens a second at the server", "", "rate"),
        row("just before, an idle thread woke late, p99", "ms", "noise"),
    ]


def measure(folder: Path, options: Options) -> Table:
    seconds = OPENING_S + max(options.seconds, 2)
    able = [name for name, client in CLIENTS.items() if client.read_ttfts]
    contest = Contest(folder, options.chosen(able, usual=[OURS, VLLM_RS]))
    rows = []
    work = Work(RATE * seconds, TOKENS_IN, TOKENS_OUT, rate=RATE)
    for condition in (PLAIN, TLS, BUSY):
        contest.run(partial(trial, work, condition), label=condition)
        rows += rows_of(contest, condition)
    title = (
        f"Timing error: {RATE} requests a second for {seconds} s, "
        f"{TOKENS_IN} tokens in and {TOKENS_OUT} out, a token every 10 ms"
    )
    notes = [
        "The error is the client's TTFT less the server's, so it holds the handshake of a new connection.",
        "No option is set. Over TLS, inferometer opens connections ahead. The peers open theirs as requests "
        f"need them, mostly in the first {OPENING_S} s.",
        "With a busy core, a process that never sleeps shares the client's.",
    ]
    if not options.only:
        notes.append("The Python peers' errors are in the table of CPU a token; `--only` runs them here too.")
    return contest.table(title, rows, notes)

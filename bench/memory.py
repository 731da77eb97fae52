"""Peak memory with very many open streams, and over a very long run."""

import resource
from pathlib import Path

from bench.client_reports import inferometer_summary
from bench.clients import CLIENTS, VLLM_RS
from bench.contest import Contest, Figures, Options
from bench.processes import canned_server, simulator, tokenizer_folder
from bench.request_rate import IN_FLIGHT, one_token_work
from bench.served import check_canned, check_log, expect, peak_streams
from bench.table import OURS, Row, Table
from bench.work import Job, Work

STREAMS, STREAMS_MB, RAMP_S, TOKENS_IN, TOKENS_OUT = 20_000, 300, 5, 128, 16
SPARE_DESCRIPTORS = 100
# A reply outlasts the ramp, so that all are open at once.
DELAYS = ["--time-to-first-token", "500ms", "--inter-token-latency", "500ms", "--max-num-seqs", "100000"]
REQUESTS = 10_000_000


def measure_streams(folder: Path, options: Options) -> Table:
    descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    wanted = STREAMS // 10 if options.quick else STREAMS
    rate = min(wanted, descriptors - SPARE_DESCRIPTORS) // RAMP_S
    work = Work(rate * RAMP_S, TOKENS_IN, TOKENS_OUT, rate=rate)

    def trial(name: str, folder: Path) -> Figures:
        with simulator(folder, ["--tokenizer", tokenizer_folder(), *DELAYS]) as server:
            usage = CLIENTS[name].run(Job(work, server.url, folder))
        check_log(server.log, work)
        return {"streams": peak_streams(server.log), "memory": usage.peak_mb}

    contest = Contest(folder, options.chosen([OURS, VLLM_RS], usual=[OURS]))
    contest.run(trial)
    rows = [
        Row("Most streams at once, at the server", "", contest.values("streams"), at_least=work.requests),
        Row("Peak memory", "MB", contest.values("memory"), at_most=STREAMS_MB * work.requests / STREAMS),
    ]
    notes = []
    if work.requests < wanted:
        notes.append(
            f"A process may have only {descriptors:,} open files here, "
            f"so the target of {STREAMS_MB} MB for {wanted:,} streams is cut in proportion."
        )
    title = (
        f"Open streams: {work.requests:,}, {TOKENS_IN} tokens in and {TOKENS_OUT} out, a token every 500 ms"
    )
    return contest.table(title, rows, notes)


def measure_long_run(folder: Path, options: Options) -> Table:
    work = one_token_work(REQUESTS // 100 if options.quick else REQUESTS)

    def trial(name: str, folder: Path) -> Figures:
        with canned_server() as server:
            usage = CLIENTS[name].run(Job(work, server.url, folder))
        check_canned(server, work)
        expect("reported successes", inferometer_summary(folder)["successes"]["count"], work.requests)
        return {
            "memory": usage.peak_mb,
            "reports": (usage.ended_ns - server.last_ns) / 1e9,
            "rate": server.requests / server.span_s(),
            "disk": sum(path.stat().st_size for path in (folder / "reports").iterdir()) / 1e6,
        }

    contest = Contest(folder, options.chosen([OURS]))
    contest.run(trial)
    rows = [
        Row("Peak memory", "MB", contest.values("memory"), at_most=200),
        Row("Last reply to reports written and exit", "s", contest.values("reports"), at_most=5),
        Row("Requests a second", "", contest.values("rate")),
        Row("Records and reports on disk", "MB", contest.values("disk")),
    ]
    return contest.table(f"A long run: {work.requests:,} one-token requests, {IN_FLIGHT} in flight", rows)

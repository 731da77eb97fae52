"""What reading in batches could cost: the error of each gap between tokens, and a closed loop's idle time."""

import itertools
import statistics
from functools import partial
from pathlib import Path

from bench.client_reports import inferometer_records
from bench.clients import CLIENTS, VLLM_RS, WRK
from bench.contest import Contest, Figures, Options
from bench.cpu import DELAYS
from bench.processes import Command, simulator, tokenizer_folder
from bench.served import centiles, check_log, expect
from bench.table import ON_EPOLL, OURS, Row, Table
from bench.work import Job, Work

RATE, TOKENS_IN, TOKENS_OUT = 300, 128, 100
IN_FLIGHT = 300
SEATS = ["--max-num-seqs", "100000"]
CHANGING = "Gaps that change"
SERVERS: dict[str, Command] = {
    **{f"Gaps of {gap} ms": ["--inter-token-latency", f"{gap}ms", *SEATS] for gap in (1, 10, 50)},
    CHANGING: [
        *["--inter-token-latency", "500us", "--inter-token-latency-std-dev", "150us"],
        *["--time-factor-under-load", "60", "--max-num-seqs", "1000"],
    ],
}
BURSTS = ("--load.type", "poisson", "--load.arrival", "gamma", "--load.burstiness", "0.01")


def gap_errors(work: Work, server_flags: Command, name: str, folder: Path) -> Figures:
    flags = ["--tokenizer", tokenizer_folder(), "--time-to-first-token", "20ms", *server_flags]
    with simulator(folder, flags) as server:
        usage = CLIENTS[name].run(Job(work, server.url, folder))
    check_log(server.log, work)
    true_gaps, errors = [], []
    for entry, record in zip(server.log, inferometer_records(folder), strict=True):
        for (ours, true), (our_next, true_next) in itertools.pairwise(
            zip(record["chunk_ns"], entry["token_ns"], strict=True)
        ):
            true_gaps.append((true_next - true) / 1e6)
            errors.append(abs((our_next - ours) - (true_next - true)) / 1e6)
    expect("gaps", len(errors), work.requests * (work.tokens_out - 1))
    return {
        **centiles(errors),
        "shortest": statistics.quantiles(true_gaps, n=100)[0],
        "longest": centiles(true_gaps)["p99"],
        "cpu": usage.cpu_s / (work.requests * work.tokens_out) * 1e6,
    }


def idle_times(work: Work, name: str, folder: Path) -> Figures:
    with simulator(folder, ["--tokenizer", tokenizer_folder(), *DELAYS]) as server:
        usage = CLIENTS[name].run(Job(work, server.url, folder))
    check_log(server.log, work)
    ends = sorted(entry["token_ns"][-1] for entry in server.log)
    arrivals = sorted(entry["arrival_ns"] for entry in server.log)[work.in_flight :]
    idle = centiles([(arrival - end) / 1e6 for end, arrival in zip(ends, arrivals, strict=False)])
    return {**idle, "cpu": usage.cpu_s / (work.requests * work.tokens_out) * 1e6}


def measure_gaps(folder: Path, options: Options) -> Table:
    contest = Contest(folder, options.chosen([OURS, ON_EPOLL]))
    rows = []
    for label, flags in SERVERS.items():
        work = Work(
            RATE * options.seconds, TOKENS_IN, TOKENS_OUT, rate=RATE, flags=BURSTS * (label == CHANGING)
        )
        contest.run(partial(gap_errors, work, flags), label)
        rows += [
            Row(f"{label}: error of a gap, p99", "ms", contest.values(label + "p99"), at_most=0.1),
            Row(f"{label}: CPU a token", "µs", contest.values(label + "cpu")),
        ]
    rows += [
        Row(f"{CHANGING}: the true gap, p1", "ms", contest.values(CHANGING + "shortest")),
        Row(f"{CHANGING}: the true gap, p99", "ms", contest.values(CHANGING + "longest")),
    ]
    title = f"Gaps between tokens: {RATE} requests a second for {options.seconds} s, {TOKENS_OUT} tokens out"
    return contest.table(
        title, rows, ["Gaps change as requests come in bursts, and the load slows the server."]
    )


def measure_closed_loop(folder: Path, options: Options) -> Table:
    contest = Contest(folder, options.chosen([OURS, ON_EPOLL, VLLM_RS]))
    work = Work(IN_FLIGHT * options.seconds, TOKENS_IN, TOKENS_OUT, in_flight=IN_FLIGHT)
    contest.run(partial(idle_times, work))
    rows = [
        Row("From a reply's last token to the next request, p50", "ms", contest.values("p50")),
        Row("... against the best peer", "x", contest.against_best("p50", min, WRK), at_most=1),
        Row("From a reply's last token to the next request, p99", "ms", contest.values("p99")),
        Row("CPU a token", "µs", contest.values("cpu")),
    ]
    title = f"A closed loop: {IN_FLIGHT} in flight, {TOKENS_OUT} tokens out, a token every 10 ms"
    return contest.table(title, rows, ["Both times are the simulator's."])

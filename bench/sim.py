"""What the simulator costs, and whether it keeps its deadlines, at 50,000 tokens a second, on one core."""

import statistics
import urllib.request
from pathlib import Path

from bench.contest import Options
from bench.noise import sleeper_late_p99_ms
from bench.processes import (
    BINARY,
    MODEL,
    SERVER_CORE,
    Command,
    Simulator,
    run_client,
    simulator,
    tokenizer_folder,
)
from bench.served import steady_rate
from bench.table import OURS, Row, Table

TARGET, TOKENS_IN, TOKENS_OUT, GAP_NS = 50_000, 128, 200, 10_000_000
RATE = 255  # A little above the target, so that the edges of the window cannot decide it.
DELAYS = ["--time-to-first-token", "20ms", "--inter-token-latency", f"{GAP_NS}ns"]
PROFILE = "llama-3.2-1b-h100"


def serve(folder: Path, timing: Command, seconds: int, may_bunch: bool = True) -> tuple[Simulator, str]:
    """Also returns the page of metrics."""
    folder.mkdir()
    tokenizer = tokenizer_folder()
    with simulator(folder, ["--tokenizer", tokenizer, *timing], may_bunch=may_bunch) as server:
        flags: Command = ["--url", server.url, "--model", MODEL, "--tokenizer", tokenizer, "--seed", 1]
        load: Command = ["--rate", RATE, "--duration", seconds, "--load.arrival", "even"]
        lengths: Command = ["--input-len", TOKENS_IN, "--output-len", TOKENS_OUT]
        run_client([BINARY, *flags, *load, *lengths, "--out", folder / "reports", "--no-strict"], folder)
        without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with without_proxy.open(server.url + "/metrics", timeout=30) as reply:
            page = reply.read().decode()
    return server, page


def cpu_us_a_token(server: Simulator) -> float:
    return 1e6 * server.cpu_s / sum(len(entry["token_ns"]) for entry in server.log)


def percent_over_1_ms(page: str) -> float:
    def tokens_within(bound: str) -> float:
        name = f'inferometer:token_lateness_seconds_bucket{{le="{bound}"'
        return next(float(line.split()[-1]) for line in page.splitlines() if line.startswith(name))

    return 100 * (1 - tokens_within("0.001") / tokens_within("+Inf"))


def measure(folder: Path, options: Options) -> Table:
    seconds = max(options.seconds, 4)
    server, _ = serve(folder / "delays", DELAYS, seconds)
    unbunched, _ = serve(folder / "unbunched", DELAYS, seconds, may_bunch=False)
    cpu_us, unbunched_us = cpu_us_a_token(server), cpu_us_a_token(unbunched)
    late_ms = [
        (at - entry["first_token_due_ns"] - k * GAP_NS) / 1e6
        for entry in server.log
        for k, at in enumerate(entry["token_ns"])
    ]
    centiles = statistics.quantiles(late_ms, n=100, method="inclusive")
    rate = steady_rate(server.log)
    floor = sleeper_late_p99_ms(SERVER_CORE, seconds)
    batched, page = serve(folder / "profile", ["--profile", PROFILE], seconds)
    rows = [
        Row("Written", "tokens/s", {OURS: rate}, at_least=TARGET),
        Row("CPU a token", "µs", {OURS: cpu_us}),
        Row("CPU a token, with --bunch-tokens=false", "µs", {OURS: unbunched_us}),
        Row("CPU a token, the first over the second", "", {OURS: cpu_us / unbunched_us}, at_most=0.5),
        Row("Written late, p50", "ms", {OURS: centiles[49]}),
        Row("Written late, p99", "ms", {OURS: centiles[98]}, at_most=1),
        Row("An idle thread woke late, p99", "ms", {OURS: floor}),
        Row(f"With {PROFILE}: written", "tokens/s", {OURS: steady_rate(batched.log)}),
        Row(f"With {PROFILE}: CPU a token", "µs", {OURS: cpu_us_a_token(batched)}),
        Row(f"With {PROFILE}: over 1 ms late", "%", {OURS: percent_over_1_ms(page)}),
    ]
    title = f"The simulator on one core: {RATE} requests/s for {seconds} s, {TOKENS_OUT} tokens 10 ms apart"
    return Table(title, [OURS], rows)

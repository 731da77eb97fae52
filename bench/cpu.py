"""CPU use for each token of 300 streams, and the timing error at that load."""

from functools import partial
from pathlib import Path

from bench.clients import CLIENTS, VLLM_RS, WRK
from bench.contest import Contest, Figures, Options
from bench.noise import sleeper_late_p99_ms
from bench.processes import CLIENT_CORE, simulator, tokenizer_folder
from bench.served import check_log, peak_streams, ttft_errors_ms
from bench.table import ON_EPOLL, OURS, Row, Table
from bench.work import Job, Work

RATE, TOKENS_IN, TOKENS_OUT = 300, 512, 100
TLS = "Over TLS: "
DELAYS = ["--time-to-first-token", "20ms", "--inter-token-latency", "10ms", "--max-num-seqs", "100000"]


def measure(folder: Path, options: Options) -> Table:
    work = Work(RATE * options.seconds, TOKENS_IN, TOKENS_OUT, rate=RATE)

    def trial(tls: bool, name: str, folder: Path) -> Figures:
        client = CLIENTS[name]
        noise = sleeper_late_p99_ms(CLIENT_CORE, 1)
        with simulator(folder, ["--tokenizer", tokenizer_folder(), *DELAYS], tls) as server:
            usage = client.run(Job(work, server.url, folder, server.certificate), sample=True)
        check_log(server.log, work, repeats_one_body=name == WRK)
        arrivals = [entry["arrival_ns"] for entry in server.log]
        written = [at for entry in server.log for at in entry["token_ns"]]
        first_ns, million_tokens = min(arrivals), len(written) / 1e6
        start_up_s = usage.cpu_by(first_ns)
        return {
            "whole": usage.cpu_s / million_tokens,
            "started": (usage.cpu_s - start_up_s) / million_tokens,
            "loaded": (usage.cpu_by(max(written)) - start_up_s) / million_tokens,
            "start": (first_ns - usage.started_ns) / 1e9,
            "rate": len(arrivals) / (max(arrivals) - first_ns) * 1e9,
            "noise": noise,
            "streams": peak_streams(server.log),
            **(ttft_errors_ms(client.read_ttfts(folder), server.log) if client.read_ttfts else {}),
        }

    contest = Contest(folder, options.chosen(CLIENTS))
    contest.run(partial(trial, False))
    contest.run(partial(trial, True), TLS, able=[OURS, ON_EPOLL, VLLM_RS])
    rows = [
        Row(
            "CPU a token, whole process",
            "µs",
            contest.values("whole"),
            panel="CPU a token, whole process (lower is better)",
        ),
        Row("... against wrk", "x", contest.relative("whole", WRK), at_most=1),
        Row("... against the best peer", "x", contest.against_best("whole", min, WRK), at_most=0.5),
        Row(
            "CPU a token, without start-up",
            "µs",
            contest.values("started"),
            panel="CPU a token, without start-up (lower is better)",
        ),
        Row("... against the best peer", "x", contest.against_best("started", min, WRK), at_most=0.5),
        Row("CPU a token, without start-up or reports", "µs", contest.values("loaded")),
        Row(TLS + "whole process", "µs", contest.values(TLS + "whole")),
        Row("... against the best peer", "x", contest.against_best(TLS + "whole", min, WRK), at_most=0.5),
        Row(TLS + "without start-up", "µs", contest.values(TLS + "started")),
        Row("Start to first request", "s", contest.values("start"), at_most=0.5),
        Row("Requests a second that reached the server", "", contest.values("rate")),
        Row("Most streams at once", "", contest.values("streams")),
        Row(
            "TTFT error, p50",
            "ms",
            contest.values("p50"),
            panel="Median TTFT error at that load (lower is better)",
        ),
        Row("TTFT error, p99", "ms", contest.values("p99")),
        Row("Just before, an idle thread woke late, p99", "ms", contest.values("noise")),
    ]
    title = (
        f"CPU a token: {RATE} requests a second for {options.seconds} s, "
        f"{TOKENS_IN} tokens in and {TOKENS_OUT} out, a token every 10 ms"
    )
    notes = [
        "Start-up is all before the server's first request, so it holds the prompts of a client that makes "
        "them ahead, and the handshakes of one that opens connections ahead. "
        "Reports are all after the last token.",
        "Every client but wrk saves each request's times.",
        "A client that falls behind reads several tokens at once, which lowers its CPU a token.",
    ]
    return contest.table(title, rows, notes)

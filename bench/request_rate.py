"""One-token requests a second, against a server that costs less than any client."""

from pathlib import Path

from bench.clients import CLIENTS, WRK
from bench.contest import Contest, Figures, Options
from bench.processes import canned_server
from bench.served import check_canned, expect
from bench.table import Row, Table
from bench.work import Job, Work

IN_FLIGHT, TOKENS_IN = 64, 16
PANEL = "One-token requests a second (higher is better)"


def one_token_work(requests: int) -> Work:
    return Work(requests, TOKENS_IN, tokens_out=1, in_flight=IN_FLIGHT, keep_times=False)


def measure(folder: Path, options: Options) -> Table:
    def trial(name: str, folder: Path) -> Figures:
        work = one_token_work(CLIENTS[name].pace * options.seconds)
        with canned_server() as server:
            usage = CLIENTS[name].run(Job(work, server.url, folder), sample=True)
        check_canned(server, work, repeats_one_body=name == WRK)
        if name == WRK:
            expect("connections", server.connections, IN_FLIGHT)
        return {
            "whole": server.requests / (usage.ended_ns - usage.started_ns) * 1e9,
            "loaded": server.requests / server.span_s(),
            "requests": server.requests,
            "connections": server.connections,
            "client": 100 * (usage.cpu_by(server.last_ns) - usage.cpu_by(server.first_ns)) / server.span_s(),
            "server": 100 * server.cpu_s / server.span_s(),
        }

    def rate_rows(measure: str, figure: str, panel: str = "") -> list[Row]:
        return [
            Row(measure, "", contest.values(figure), panel=panel),
            Row("... against wrk", "x", contest.relative(figure, WRK), at_least=0.65),
            Row("... against the best peer", "x", contest.against_best(figure, max, WRK), at_least=4),
        ]

    contest = Contest(folder, options.chosen(CLIENTS))
    contest.run(trial)
    rows = [
        *rate_rows("Requests a second, whole process", "whole"),
        *rate_rows("Requests a second, without start-up or reports", "loaded", PANEL),
        Row("Requests", "", contest.values("requests")),
        Row("Connections", "", contest.values("connections")),
        Row("The client's core was busy", "%", contest.values("client")),
        Row("The server's core was busy", "%", contest.values("server")),
    ]
    notes = [
        f"The server sends a canned reply. Each client gets about {options.seconds} s of requests.",
        "Only inferometer saves each request's times; the peers keep to their summaries.",
    ]
    if contest.values("server").get(WRK, 0) > contest.values("client").get(WRK, 0):
        notes.append("The server was busier than wrk, so it may have been wrk's limit.")
    return contest.table(f"One-token requests: {IN_FLIGHT} in flight, {TOKENS_IN} tokens in", rows, notes)

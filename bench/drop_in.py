"""How soon `vllm bench serve` gets going, with and without `inferometer` in front of it."""

from pathlib import Path

from bench.clients import CLIENTS, OFFLINE, vllm
from bench.contest import Contest, Figures, Options
from bench.processes import BINARY, canned_server, run_client
from bench.served import check_canned
from bench.table import OURS, Row, Table
from bench.work import Job, Work

REAL = "vllm"
PROMPTS, LENGTH = 1_000, 8_000


def measure(folder: Path, options: Options) -> Table:
    prompts = PROMPTS // 10 if options.quick else PROMPTS

    def trial(tool: str, folder: Path) -> Figures:
        work = Work(prompts, LENGTH, tokens_out=1, in_flight=64)
        program = [BINARY, "vllm"] if tool == OURS else [CLIENTS[REAL].program]
        with canned_server() as server:
            usage = run_client([*program, *vllm(Job(work, server.url, folder))], folder, environment=OFFLINE)
        check_canned(server, work)
        first, last = ((at - usage.started_ns) / 1e9 for at in (server.first_ns, server.last_ns))
        # The tool makes every prompt before it sends one. Ours are surely made once the last has arrived.
        return {"first": first, "ready": last if tool == OURS else first}

    contest = Contest(folder, options.chosen([OURS, REAL]))
    contest.run(trial)
    sooner = {tool: 1 / share for tool, share in contest.relative("ready", REAL).items() if tool == OURS}
    rows = [
        Row("The first request arrives after", "s", contest.values("first"), at_most=0.3),
        Row(f"{prompts:,} prompts of {LENGTH:,} tokens are ready after", "s", contest.values("ready")),
        Row("That is sooner by", "times", sooner, at_least=20),
    ]
    notes = ["Times are from the launch, by the server's clock. Ours are ready when the last has arrived."]
    return contest.table("The same `vllm bench serve` command line, on one core", rows, notes)

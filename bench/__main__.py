"""Measures inferometer beside its peers, in one run. Exits with 1 if a target is missed or a tool fails."""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from bench import (
    chart,
    cpu,
    datasets,
    drop_in,
    enforcer,
    fit,
    gaps,
    gate,
    measured,
    memory,
    predict,
    prompts,
    request_rate,
    sessions,
    sim,
    soak,
    timing,
    tokenizing,
    wide,
)
from bench.clients import CLIENTS, IN_PYTHON, installed_version, version
from bench.contest import Options
from bench.processes import BUILT, CORES, RunFailed
from bench.table import ON_EPOLL, Table, median_of

Suite = Callable[[Path, Options], Table]

SIDE_BY_SIDE: dict[str, Suite] = {
    "cpu": cpu.measure,
    "requests": request_rate.measure,
    "timing": timing.measure,
    "gaps": gaps.measure_gaps,
    "closed-loop": gaps.measure_closed_loop,
    "streams": memory.measure_streams,
    "long-run": memory.measure_long_run,
    "tokenizer": tokenizing.measure,
    "prompts": prompts.measure,
    "drop-in": drop_in.measure,
}
SUITES: dict[str, Suite] = {
    **SIDE_BY_SIDE,
    "datasets": datasets.measure,
    "sessions": sessions.measure,
    "soak": soak.measure,
    "enforcer": enforcer.measure,
    "sim": sim.measure,
    "fit": fit.measure,
    "gate": gate.measure,
    "predict": predict.measure,
    "measured": measured.measure,
    "wide": wide.measure,
}
REPEATED = {"cpu", "requests", "timing", "gaps", "closed-loop", "tokenizer", "sim"}
TOOLS = [*CLIENTS, *tokenizing.PEERS]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "suites",
        nargs="*",
        metavar="SUITE",
        help=f"any of: {', '.join(SUITES)} (default: all); `peers` stands for the first {len(SIDE_BY_SIDE)}",
    )
    parser.add_argument("--seconds", type=int, default=5, help="how long each client sends load (default: 5)")
    parser.add_argument(
        "--only",
        type=lambda names: names.split(","),
        default=[],
        metavar="TOOL,...",
        help=f"in the `peers` suites, run only these of: {', '.join(TOOLS)}",
    )
    parser.add_argument(
        "--runs",
        type=int,
        help=f"how often to run {', '.join(sorted(REPEATED))} (default: 5, or 1 with --quick)",
    )
    parser.add_argument(
        "--data", type=Path, metavar="DIR", help="measurements of GPU servers, for `measured`"
    )
    parser.add_argument(
        "--maskbench",
        type=Path,
        metavar="DIR",
        help="JSONSchemaBench's maskbench folder, for `enforcer` (default: ten built-in schemas)",
    )
    parser.add_argument("--quick", action="store_true", help="cut the fixed-size runs down, for a trial")
    parser.add_argument(
        "--out",
        type=Path,
        default=BUILT.parent / "bench-results",
        metavar="DIR",
        help="where tables.md and chart.svg go (default: build/bench-results)",
    )
    arguments = parser.parse_args()
    if "measured" in arguments.suites and not arguments.data:
        parser.error("`measured` needs --data")
    if arguments.maskbench and not enforcer.maskbench_files(arguments.maskbench):
        parser.error(f"--maskbench: there are no .json files in {arguments.maskbench} or its data folder")
    named = arguments.suites or [name for name in SUITES if name != "measured" or arguments.data]
    arguments.suites = [suite for name in named for suite in (SIDE_BY_SIDE if name == "peers" else [name])]
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(sorted(unknown))}")
    if unknown := set(arguments.only) - set(TOOLS):
        parser.error(f"no such tool: {', '.join(sorted(unknown))}; choose from {', '.join(TOOLS)}")
    if arguments.only and (others := set(arguments.suites) - set(SIDE_BY_SIDE)):
        parser.error(f"--only does not apply to {', '.join(sorted(others))}; name other suites, or `peers`")
    if arguments.runs is None:
        arguments.runs = 1 if arguments.quick else 5
    if min(arguments.seconds, arguments.runs) < 1:
        parser.error("--seconds and --runs must be 1 or more")
    if len(CORES) < 2:
        parser.error("the client and the server need a core each")
    return arguments


def run_suite(name: str, options: Options) -> Table:
    started = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="inferometer-bench-") as folder:
        try:
            table = SUITES[name](Path(folder), options)
        except RunFailed as failure:
            table = Table(name, [], [], failures=[f"FAILED: {failure}"])
    if not table.tools and not table.failures:
        table.notes = ["None of the chosen tools takes part in this suite."]
    print(f"bench: the suite {name} took {time.monotonic() - started:.0f} s", file=sys.stderr)
    return table


def versions(tables: list[Table]) -> str:
    used = [tool for tool in TOOLS if tool != ON_EPOLL and any(tool in table.tools for table in tables)]
    found = {
        tool: version(tool) if tool in CLIENTS else installed_version("tokenizers", tool) for tool in used
    }
    return f"\nVersions: {', '.join(f'{tool} {number}' for tool, number in found.items())}." if used else ""


def save(tables: list[Table], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tables.md").write_text(
        "\n".join([*map(Table.markdown, tables), versions(tables)]).strip() + "\n"
    )
    (folder / "chart.svg").unlink(missing_ok=True)
    if charted := [row for table in tables for row in table.rows if row.panel and row.values]:
        (folder / "chart.svg").write_text(chart.draw(charted))
    for table in tables:
        for name, svg in table.charts.items():
            (folder / name).write_text(svg)


def main() -> int:
    arguments = parse_arguments()
    # vllm-rs carries its own OpenSSL, so a system's choice of key exchange would bind only the others.
    os.environ["OPENSSL_CONF"] = os.devnull
    options = Options(
        arguments.seconds, arguments.only, arguments.quick, data=arguments.data, maskbench=arguments.maskbench
    )
    tables = []
    for name in arguments.suites:
        repeats = [replace(options, left_out=IN_PYTHON)] * (arguments.runs - 1 if name in REPEATED else 0)
        tables.append(median_of([run_suite(name, each) for each in (options, *repeats)]))
        print(tables[-1].markdown(), flush=True)
        save(tables, arguments.out)
    print(versions(tables))
    print(f"bench: the results are in {arguments.out}", file=sys.stderr)
    return 0 if all(table.all_met() for table in tables) else 1


if __name__ == "__main__":
    sys.exit(main())

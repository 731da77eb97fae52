"""Each command and feature, as users call it, at a small size, a usual one and ten times that.

`ROWS=trace,page ./dev bench wide` takes the cases whose names hold one of those words. To add one, write a
function under `@case` in a file of this folder.
"""

import os
import shutil
import sys
import time
from pathlib import Path

from bench.contest import Options
from bench.processes import RunFailed
from bench.table import OURS, Row, Table
from bench.wide import data, fitting, live, results, start_up  # noqa: F401  (they declare the cases)
from bench.wide.trial import CASES, Case, Shared, Trial

SIZES = ["small, ms", "usual, ms", "ten times, ms"]
GROWTH, PEER = "growth", "peer"
# Over a tenfold size, n log n comes to about 1.2, n^1.5 to 3.2 and n^2 to 10.
MOST_GROWTH = 2
NOTES = [
    "The first columns are the CPU time of a command at a hundredth of the size in brackets, at that size,"
    " and at ten times it, which `--quick` leaves out.",
    "The cost of a unit is that at the largest size, less the small run, which is mostly start-up.",
    f"Growth is that over the same at the usual size. Each target is a growth of {MOST_GROWTH}.",
    "A Python library is timed at its own step alone; inferometer's figure is for the whole request.",
]


def try_out(case: Case, size: int, shared: Shared) -> Trial:
    trial = Trial(shared.folder / "trial", size, shared, with_peer=size == case.usual)
    trial.folder.mkdir()
    try:
        case.run(trial)
    finally:
        shutil.rmtree(trial.folder)
    return trial


def fixed_row(case: Case, shared: Shared) -> Row:
    trial = try_out(case, case.usual, shared)
    values = {OURS: 1e3 * trial.wall_s} | ({PEER: 1e3 * trial.peer_s} if trial.peer else {})
    return Row(f"{case.name}: time waited{trial.peer}", "ms", values)


def scaled_row(case: Case, shared: Shared) -> Row:
    sizes = [max(case.usual // 100, 1), case.usual, *([] if shared.quick else [10 * case.usual])]
    small, usual, *_ = trials = [try_out(case, size, shared) for size in sizes]

    def unit_cost_us(trial: Trial) -> float:
        noise_s = small.cpu_s / 5
        return 1e6 * max(trial.cpu_s - small.cpu_s, noise_s) / (trial.size - small.size)

    values = {column: 1e3 * trial.cpu_s for column, trial in zip(SIZES, trials, strict=False)}
    values[OURS] = unit_cost_us(trials[-1])
    if usual.peer:
        values[PEER] = 1e6 * usual.peer_s
    if not shared.quick:
        values[GROWTH] = values[OURS] / unit_cost_us(usual)
    limit = None if shared.quick else MOST_GROWTH * unit_cost_us(usual)
    return Row(f"{case.name} ({case.usual:,}): µs for {case.unit}{usual.peer}", "", values, limit)


def chosen_cases() -> list[Case]:
    words = os.environ.get("ROWS", "").split(",")
    if unknown := [word for word in words if not any(word in name for name in CASES)]:
        raise RunFailed(f"ROWS has {', '.join(unknown)}, which is in none of: {', '.join(CASES)}")
    return [case for name, case in sorted(CASES.items()) if any(word in name for word in words)]


def measure(folder: Path, options: Options) -> Table:
    table = Table("Commands and features, on one core", [*SIZES, GROWTH, OURS, PEER], [], [*NOTES])
    with Shared(folder, options.quick) as shared:
        for case in chosen_cases():
            started = time.monotonic()
            try:
                table.rows.append(scaled_row(case, shared) if case.unit else fixed_row(case, shared))
            except (RunFailed, OSError, LookupError, ValueError) as failure:
                table.failures.append(f"{case.name} FAILED: {failure!r}")
            print(f"bench: {case.name} took {time.monotonic() - started:.1f} s", file=sys.stderr)
    return table

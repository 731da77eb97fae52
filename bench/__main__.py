"""Measures inferometer beside its peers, in one run. Exits with 1 if a target is missed."""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench import datasets, enforcer, fit, sessions, sim, timing
from bench.table import Table

SUITES: dict[str, Callable[[Path, int], Table]] = {
    "timing": timing.measure,
    "datasets": datasets.measure,
    "sessions": sessions.measure,
    "enforcer": enforcer.measure,
    "sim": sim.measure,
    "fit": fit.measure,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "suites", nargs="*", metavar="SUITE", help=f"any of: {', '.join(SUITES)} (default: all)"
    )
    parser.add_argument("--seconds", type=int, default=15, help="how long each client sends load")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(sorted(unknown))}")
    if len(os.sched_getaffinity(0)) < 2:
        parser.error("the client and the server need a core each")
    all_met = True
    for name in arguments.suites or SUITES:
        with tempfile.TemporaryDirectory(prefix="inferometer-bench-") as folder:
            table = SUITES[name](Path(folder), arguments.seconds)
        print(table.markdown(), flush=True)
        all_met = all_met and table.all_met()
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())

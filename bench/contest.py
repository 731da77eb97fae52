"""Gives the same trial to several tools in turn, and gathers their figures into rows."""

import sys
import tempfile
import time
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from bench.processes import RunFailed
from bench.table import ON_EPOLL, OURS, Row, Table

Figures = dict[str, float]


@dataclass(frozen=True)
class Options:
    seconds: int
    only: list[str]  # Empty for each suite's own choice.
    quick: bool
    left_out: tuple[str, ...] = ()  # Too slow to repeat.
    data: Path | None = None  # The folder of measurements on GPUs.
    maskbench: Path | None = None

    def chosen(self, able: Iterable[str], usual: Iterable[str] | None = None) -> list[str]:
        wanted = self.only or list(able if usual is None else usual)
        return [name for name in able if name in wanted and name not in self.left_out]


@dataclass
class Contest:
    folder: Path
    tools: list[str]
    figures: dict[str, Figures] = field(default_factory=dict)  # By figure, then by tool.
    failures: list[str] = field(default_factory=list)

    def run(self, trial: Callable[[str, Path], Figures], label: str = "", able: Container[str] = ()) -> None:
        """`label` goes before the name of each figure. With `able`, only those take part."""
        for tool in (tool for tool in self.tools if not able or tool in able):
            started = time.monotonic()
            try:
                found = trial(tool, Path(tempfile.mkdtemp(dir=self.folder)))
            except RunFailed as failure:
                self.failures.append(f"{label}{tool} FAILED: {failure}")
                continue
            except (OSError, LookupError, ValueError) as error:
                self.failures.append(f"{label}{tool} FAILED: its results could not be read: {error!r}")
                continue
            print(f"bench: {label}{tool} took {time.monotonic() - started:.0f} s", file=sys.stderr)
            for name, value in found.items():
                self.figures.setdefault(label + name, {})[tool] = value

    def values(self, figure: str) -> Figures:
        return self.figures.get(figure, {})

    def relative(self, figure: str, base: str) -> Figures:
        values = self.values(figure)
        return {tool: value / values[base] for tool, value in values.items()} if base in values else {}

    def against_best(self, figure: str, best: Callable[[list[float]], float], floor: str) -> Figures:
        """Ours over the best peer's. The floor is no peer."""
        values = self.values(figure)
        peers = [value for tool, value in values.items() if tool not in (OURS, ON_EPOLL, floor)]
        return {OURS: values[OURS] / best(peers)} if peers and OURS in values else {}

    def table(self, title: str, rows: list[Row], notes: Iterable[str] = ()) -> Table:
        return Table(title, self.tools, rows, list(notes), self.failures)

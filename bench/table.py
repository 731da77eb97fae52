"""Results, as a Markdown table with a verdict on each target."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

OURS = "inferometer"
ON_EPOLL = "on epoll"  # Ours too, where io_uring is forbidden.


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


@dataclass
class Row:
    measure: str
    unit: str
    values: Mapping[str, float]
    at_most: float | None = None
    at_least: float | None = None
    excuse: str = ""  # Why the target holds whatever the figure.
    panel: str = ""  # Its heading in the chart, if it is drawn.
    runs: Mapping[str, Sequence[float]] = field(default_factory=dict)  # Where a value is their median.

    def has_target(self) -> bool:
        return OURS in self.values and (self.at_most, self.at_least) != (None, None)

    def is_within_bounds(self) -> bool:
        ours = self.values[OURS]
        return (self.at_most is None or ours <= self.at_most) and (
            self.at_least is None or ours >= self.at_least
        )

    def is_met(self) -> bool:
        return not self.has_target() or self.is_within_bounds() or bool(self.excuse)

    def amount(self, value: float | None) -> str:
        return "-" if value is None else f"{number(value)} {self.unit}".strip()

    def cell(self, tool: str) -> str:
        runs = self.runs.get(tool, [])
        spread = f" ({number(min(runs))} to {number(max(runs))})" if len(set(runs)) > 1 else ""
        return self.amount(self.values.get(tool)) + spread

    def target(self) -> str:
        if not self.has_target():
            return ""
        bound = (
            f"≥ {self.amount(self.at_least)}" if self.at_most is None else f"≤ {self.amount(self.at_most)}"
        )
        if self.at_least is not None and self.at_most is not None:
            bound = f"{number(self.at_least)} to {self.amount(self.at_most)}"
        return f"{bound}: {'met' if self.is_within_bounds() else self.excuse or 'MISSED'}"


@dataclass
class Table:
    title: str
    tools: list[str]
    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)  # Each leaves the comparison incomplete.
    charts: dict[str, str] = field(default_factory=dict)  # SVG, by file name.

    def all_met(self) -> bool:
        return not self.failures and all(row.is_met() for row in self.rows)

    def markdown(self) -> str:
        lines = [["Measure", *self.tools, "Target"]]
        lines += [[row.measure, *map(row.cell, self.tools), row.target()] for row in self.rows if row.values]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        padded = (
            " | ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)) for line in lines
        )
        grid = "\n".join(f"| {line} |" for line in padded)
        remarks = "\n".join(f"- {remark}" for remark in self.notes + self.failures)
        return f"\n{self.title}\n\n{grid}\n\n{remarks}".rstrip()


def median_of(tables: list[Table]) -> Table:
    """Of several runs of one suite. A ratio is taken within each run, before the median."""
    whole = [table for table in tables if table.rows]
    if len(tables) == 1 or not whole:
        return tables[0]
    rows = []
    for same in zip(*(table.rows for table in whole), strict=True):
        tools = {tool for row in same for tool in row.values}
        runs = {tool: [row.values[tool] for row in same if tool in row.values] for tool in tools}
        values = {tool: statistics.median(runs[tool]) for tool in whole[0].tools if tool in tools}
        over = [row for row in same if row.has_target() and not row.is_within_bounds()]
        excuse = over[0].excuse if over and all(row.excuse for row in over) else ""
        rows.append(replace(same[0], values=values, runs=runs, excuse=excuse))
    note = f"Each value is the median of {len(whole)} runs, with their range. Tools in Python run once."
    failures = list(dict.fromkeys(failure for table in tables for failure in table.failures))
    return replace(whole[0], rows=rows, notes=[*whole[0].notes, note], failures=failures)

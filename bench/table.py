"""Results, as a Markdown table with a verdict on each target."""

from collections.abc import Mapping
from dataclasses import dataclass, field

OURS = "inferometer"


@dataclass
class Row:
    measure: str
    unit: str
    values: Mapping[str, float]
    at_most: float | None = None
    at_least: float | None = None
    excuse: str = ""  # Why the target holds whatever the figure.
    panel: str = ""  # Its heading in the chart, if it is drawn.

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
        if value is None:
            return "-"
        return (f"{value:,.0f} {self.unit}" if abs(value) >= 100 else f"{value:.3g} {self.unit}").strip()

    def target(self) -> str:
        if not self.has_target():
            return ""
        bound = (
            f"≥ {self.amount(self.at_least)}" if self.at_most is None else f"≤ {self.amount(self.at_most)}"
        )
        return f"{bound}: {'met' if self.is_within_bounds() else self.excuse or 'MISSED'}"


@dataclass
class Table:
    title: str
    tools: list[str]
    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)  # Each leaves the comparison incomplete.

    def all_met(self) -> bool:
        return not self.failures and all(row.is_met() for row in self.rows)

    def markdown(self) -> str:
        lines = [["Measure", *self.tools, "Target"]]
        lines += [
            [row.measure, *(row.amount(row.values.get(tool)) for tool in self.tools), row.target()]
            for row in self.rows
            if row.values
        ]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        padded = (
            " | ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)) for line in lines
        )
        grid = "\n".join(f"| {line} |" for line in padded)
        remarks = "\n".join(f"- {remark}" for remark in self.notes + self.failures)
        return f"\n{self.title}\n\n{grid}\n\n{remarks}".rstrip()

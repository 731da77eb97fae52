"""Results, as a Markdown table with a verdict on each target."""

from collections.abc import Mapping
from dataclasses import dataclass

OURS = "inferometer"


@dataclass
class Row:
    measure: str
    unit: str
    values: Mapping[str, float]
    at_most: float | None = None

    def is_met(self) -> bool:
        return self.at_most is None or self.values[OURS] <= self.at_most

    def amount(self, value: float | None) -> str:
        if value is None:
            return "-"
        return f"{value:,.0f} {self.unit}" if abs(value) >= 100 else f"{value:.3g} {self.unit}"

    def target(self) -> str:
        return (
            ""
            if self.at_most is None
            else f"{self.amount(self.at_most)}: {'met' if self.is_met() else 'MISSED'}"
        )


@dataclass
class Table:
    title: str
    tools: list[str]
    rows: list[Row]

    def all_met(self) -> bool:
        return all(row.is_met() for row in self.rows)

    def markdown(self) -> str:
        lines = [["Measure", *self.tools, "Target"]]
        lines += [
            [r.measure, *(r.amount(r.values.get(tool)) for tool in self.tools), r.target()] for r in self.rows
        ]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        padded = (
            " | ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)) for line in lines
        )
        return f"\n{self.title}\n\n" + "\n".join(f"| {line} |" for line in padded)

"""Writes accuracy datasets, and reads a run's scores."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any


def write_rows(name: str, rows: Iterable[dict[str, Any]]) -> str:
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def sums(name: str = "sums.jsonl", rows: int = 20, column: str = "prompt") -> str:
    """For a server that echoes: every fourth prompt holds a wrong answer."""
    return write_rows(
        name,
        (
            {column: f"Twice {n} is \\boxed{{{2 * n + (n % 4 == 3)}}}", "ground_truth": 2 * n}
            for n in range(rows)
        ),
    )


def results(folder: Path) -> dict[str, Any]:
    return json.loads((folder / "accuracy/accuracy_results.json").read_text())


def scores(folder: Path) -> dict[str, Any]:
    return {entry["dataset_name"]: entry for entry in results(folder)["accuracy_scores"]}


def replies(folder: Path) -> list[dict[str, Any]]:
    lines = map(json.loads, (folder / "accuracy/replies.jsonl").read_text().split("\n")[:-1])
    return sorted(lines, key=lambda line: (line["dataset"], line["repeat"], line["row"]))

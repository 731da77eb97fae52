"""Runs the commands of mlcommons/endpoints."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from support.program import inferometer
from support.runs import OFFLINE, Run, new_folder


def write_rows(rows: Iterable[dict[str, Any]], name: str = "rows.jsonl") -> str:
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def numbered_rows(count: int) -> str:
    return write_rows({"prompt": f"row {number}"} for number in range(count))


def benchmark(kind: str, *flags: object, code: int = 0, env: dict[str, str] | None = None) -> Run:
    folder = new_folder()
    result = inferometer(
        "benchmark", kind, *flags, "--report-dir", folder, code=code, env={**OFFLINE, **(env or {})}
    )
    return Run(folder, result.stdout, result.stderr)


def against(server: Any, dataset: str) -> list[str]:
    """The flags that name a mock server or a simulator, and a dataset."""
    return [
        "--endpoints",
        server.url,
        "--model",
        getattr(server, "model", "mock-model"),
        "--dataset",
        dataset,
    ]


def result_summary(done: Run) -> dict[str, Any]:
    summary: dict[str, Any] = json.loads((done.folder / "performance/result_summary.json").read_text())
    return summary


def events_of(done: Run) -> list[dict[str, Any]]:
    return [json.loads(line) for line in (done.folder / "events.jsonl").read_bytes().splitlines()]

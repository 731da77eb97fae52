"""Finds and reads the files of a run or a study, and never writes to them."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from inferometer._errors import Error

Json = dict[str, Any]

RUN, SUMMARY, PAGE, STUDY = "run.json", "summary_lifecycle_metrics.json", "report.html", "study.json"
RECORDS, SIZE, SOURCE = "records.jsonl.zst", "size.json", "report_source.json"
# The members that --json adds to the summary, and their own files.
OTHER_FILES = {
    "sessions": "summary_session_lifecycle_metrics.json",
    "accuracy": "accuracy/accuracy_results.json",
    "search": "search.json",
}


def fault(path: Path, problem: str, hint: str) -> Error:
    return Error(f"{path}: error: {problem}\n  hint: {hint}")


def find_run(path: Path) -> tuple[Path, str]:
    """Its folder, and the prefix of its files' names."""
    if path.is_file():
        for name in (RUN, RECORDS, SUMMARY, PAGE):
            if path.name.endswith(name):
                return path.parent, path.name.removesuffix(name)
    prefixes = {file.name.removesuffix(name) for name in (RECORDS, SUMMARY) for file in path.glob(f"*{name}")}
    if len(prefixes) > 1:
        raise fault(
            path, "holds several runs", f"name one of {', '.join(each + RUN for each in sorted(prefixes))}"
        )
    if not prefixes and (inner := sorted(path.glob(f"*/*{RECORDS}"))):
        if (inner[0].parent / "presence.json").exists():
            raise fault(path, "holds only folders of shards", "join them with inferometer merge")
        raise fault(path, "holds only folders of runs", f"name one, such as {inner[0].parent}")
    return path, prefixes.pop() if prefixes else ""


def json_in(path: Path) -> Json:
    """Empty for a file that is missing or damaged, which the program then makes again or complains of."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}


def page_in(path: Path) -> str | None:
    try:
        page = path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return None
    return page if page.rstrip().endswith("</html>") else None


def source_in(path: Path) -> Json:
    """Empty unless `report` or `size` made the files beside it. src/cli/report_source.cpp writes it."""
    source = json_in(path)
    if path.exists() and (source.get("format_version") != 1 or not {"folder", "flags"} <= source.keys()):
        raise fault(path, "is damaged, or from a newer inferometer", "repeat the inferometer report command")
    return source


def saved_results(folder: Path, prefix: str, source: Json) -> Json | None:
    """As the program would rebuild them. None unless the files are all there, and say it all."""
    summary, run = json_in(folder / (prefix + SUMMARY)), json_in(folder / (prefix + RUN))
    stages: list[Json] = []
    for file in folder.glob("*stage_*_lifecycle_metrics.json"):
        number = file.name.removeprefix(prefix + "stage_").removesuffix("_lifecycle_metrics.json")
        if number.isdecimal():
            stages.append(json_in(file) | {"stage": int(number)})
    try:
        if sum(stage["load_summary"]["count"] for stage in stages) != summary["load_summary"]["count"]:
            return None
        if source:
            judgement = {key: source[key] for key in ("verdict", "reasons", "meets_targets", "parts")}
        elif (
            "search" in run["load"]
            or {"accuracy", "has_sessions"} & run.keys()
            or (folder / (prefix + SIZE)).exists()
        ):
            return None  # More than the summary decides.
        else:
            judgement = {
                "verdict": summary["validity"]["verdict"],
                "reasons": [reason["message"] for reason in summary["validity"]["reasons"]],
                "meets_targets": summary.get("thresholds", {}).get("passed"),
                "parts": [],
            }
    except (KeyError, TypeError):
        return None
    others = {
        key: json_in(folder / (prefix + name))
        for key, name in OTHER_FILES.items()
        if key in judgement["parts"]
    }
    if not all(others.values()):
        return None
    return judgement | {
        "results": summary | others | {"stages": sorted(stages, key=lambda stage: stage["stage"])}
    }


def identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


def with_earlier(folder: Path) -> list[Path]:
    """A later run in the same folder moves a run's files aside."""
    return [folder, *folder.glob("earlier-*")]


def records_folder(folder: Path, source: Json) -> Path:
    return Path(os.path.realpath(folder / source["folder"])) if source.get("folder", ".") != "." else folder


def shortened(path: Path) -> str:
    """A notebook that is shared should not show a home folder."""
    try:
        return str(path.relative_to(Path.cwd()))
    except (OSError, ValueError):
        return str(path)

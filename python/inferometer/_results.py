"""Reads the folder of a run or a study, and never writes to it."""

from __future__ import annotations

import json
import os
import warnings
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from inferometer import _frames
from inferometer._errors import Error, ResultWarning
from inferometer._flags import Request
from inferometer._program import Call
from inferometer._progress import at_most, preformatted

if TYPE_CHECKING:
    from pandas import DataFrame

Json = dict[str, Any]

RUN, SUMMARY, PAGE, STUDY = "run.json", "summary_lifecycle_metrics.json", "report.html", "study.json"
RECORDS = "records.jsonl.zst"
# The members that --json adds to the summary, and their own files.
OTHER_FILES = {
    "sessions": "summary_session_lifecycle_metrics.json",
    "accuracy": "accuracy/accuracy_results.json",
    "search": "search.json",
}


def load(folder: str | os.PathLike[str]) -> Result | Study:
    """Reads the result of any run, search, prediction or study. An invalid one comes with a ResultWarning.

    Where a folder holds several runs with different prefixes, name one's run.json.
    """
    result = read(Path(folder).expanduser().absolute())
    warn_if_invalid(result, stacklevel=3)
    return result


def read(path: Path, printed: str = "") -> Result | Study:
    if path.name == STUDY or (path / STUDY).is_file():
        return Study(path.parent if path.name == STUDY else path, printed)
    return Result(*_find_run(path), printed)


def warn_if_invalid(result: Result | Study, stacklevel: int) -> None:
    if result.verdict == "invalid":
        warnings.warn(result._headline(), ResultWarning, stacklevel)


def _find_run(path: Path) -> tuple[Path, str]:
    """Its folder, and the prefix of its files' names."""
    if path.is_file():
        for name in (RUN, RECORDS, SUMMARY, PAGE):
            if path.name.endswith(name):
                return path.parent, path.name.removesuffix(name)
    prefixes = {file.name.removesuffix(name) for name in (RECORDS, SUMMARY) for file in path.glob(f"*{name}")}
    if len(prefixes) > 1:
        names = ", ".join(prefix + RUN for prefix in sorted(prefixes))
        raise Error(f"{path}: error: holds several runs\n  hint: name one of {names}")
    if not prefixes and (inner := sorted(path.glob(f"*/*{RECORDS}"))):
        are_shards = (inner[0].parent / "presence.json").exists()
        hint = "join them with inferometer merge" if are_shards else f"name one, such as {inner[0].parent}"
        raise Error(
            f"{path}: error: holds only folders of {'shards' if are_shards else 'runs'}\n  hint: {hint}"
        )
    return path, prefixes.pop() if prefixes else ""


def _json_in(path: Path) -> Json | None:
    """None for a file that is missing or damaged, which the program then makes again or complains of."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return content if isinstance(content, dict) else None


def _text_in(path: Path) -> str | None:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return None


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


def _shortened(path: Path) -> str:
    """A notebook that is shared should not show a home folder."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _from_records(what: str, path: Path) -> bytearray:
    request = Request("package-read")
    request.words += [what, _shortened(path)]
    heard: list[tuple[str, str]] = []
    call = Call(request, lambda kind, text: heard.append((kind, text)))
    call.wait()
    if call.interrupted:
        raise KeyboardInterrupt
    if call.exit_code != 0:
        raise call.error()
    for kind, text in heard:
        if kind == "warning":
            warnings.warn(text, ResultWarning, stacklevel=4)
    return call.output


def _faults(search: Json | None, scores: list[Json]) -> list[str]:
    """What makes a run invalid for the exit code, though its summary is sound."""
    faults = [
        f"Some accuracy samples of {score['dataset_name']} got no reply."
        for score in scores
        if any(score["counts"][kind] for kind in ("failed", "cancelled", "not_sent"))
    ]
    if search and search["outcome"] == "client_limited":
        faults.append("This machine gave out before the server did.")
    return faults


class _Saved:
    """What runs and studies share."""

    folder: Path
    summary: Json
    stages: list[Json]
    verdict: str
    """"valid", "warning" or "invalid"."""
    reasons: list[str]
    """Why it is not simply valid."""
    predicted: bool
    """Whether it was worked out from a profile, and not measured."""
    meets_targets: bool | None
    """None without targets."""

    _printed: str
    _page: str | None

    def _source(self) -> Path:
        raise NotImplementedError

    def _address(self) -> str:
        return _shortened(self.folder)

    @cached_property
    def _rebuilt(self) -> Json:
        rebuilt: Json = json.loads(_from_records("reports", self._source()))
        return rebuilt

    @property
    def page(self) -> str:
        """The HTML report."""
        return self._page or str(self._rebuilt["page"])

    def _headline(self) -> str:
        facts = ["predicted, not measured"] * self.predicted + [f"verdict: {self.verdict}"]
        if self.meets_targets is not None:
            facts.append("meets its targets" if self.meets_targets else "misses its targets")
        return "\n  ".join([f"{self._address()}: {'; '.join(facts)}", *at_most(10, self.reasons)])

    def _marked(self, frame: DataFrame) -> DataFrame:
        frame.attrs = {"verdict": self.verdict, "predicted": self.predicted}
        return frame

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self._headline()}>"

    def __str__(self) -> str:
        """As the program prints it."""
        try:
            return self._printed or str(self._rebuilt["text"]).strip()
        except Error:  # The records are gone.
            return self._headline()

    def _repr_html_(self) -> str:
        # Without a base, the page's links to its own sections would open the notebook in the frame.
        page = self.page.replace("<head>", '<head><base href="about:srcdoc">', 1)
        style = "width: 100%; height: 720px; border: 1px solid #8884; box-sizing: border-box"
        # The frame has no access to the notebook. The line below it is for viewers that drop frames.
        return (
            f'<iframe title="inferometer report" sandbox="allow-scripts" style="{style}" '
            + f'srcdoc="{escape(page)}"></iframe>'
            + preformatted(self._headline().partition("\n")[0])
        )


class Result(_Saved):
    """A run, a search or a prediction. docs/reference/files.md describes each dict, whose times are seconds.

    `summary` is the summary file, and `stages` has each stage's file with its number as "stage". `search`,
    `size`, `sessions` and `accuracy` are those files, or None.
    """

    __module__ = "inferometer"

    def __init__(self, folder: Path, prefix: str = "", printed: str = "") -> None:
        self.folder, self._prefix, self._printed = folder, prefix, printed
        self._identity = _identity(self._file(RUN))
        self._page = _text_in(self._file(PAGE))
        self.summary = self._saved_reports() or dict(self._rebuilt["results"])
        self.summary.pop("folder", None)
        self.stages = self.summary.pop("stages")
        self.search: Json | None = self.summary.pop("search", None)
        self.sessions: Json | None = self.summary.pop("sessions", None)
        self.accuracy: Json | None = self.summary.pop("accuracy", None)
        self.size = _json_in(self._file("size.json"))
        self.predicted = "prediction" in self.summary
        scores = self.accuracy["accuracy_scores"] if self.accuracy else []
        faults = _faults(self.search, scores)
        self.verdict = "invalid" if faults else self.summary["validity"]["verdict"]
        self.reasons = faults + [reason["message"] for reason in self.summary["validity"]["reasons"]]
        passed = (self.summary.get("thresholds") or {}).get("passed")
        if self.search:
            passed = self.search["best"] is not None and self.search["outcome"] != "incomplete"
        elif self.size and self.size["best"] is None:
            passed = False
        judged = {passed, *(score.get("passed") for score in scores)} - {None}
        self.meets_targets = all(judged) if judged else None

    def requests(self) -> DataFrame:
        """A row for each measured request, in the order in which they ended.

        Columns that end in `_s` are seconds; `due_s`, `start_s` and `end_s` count from the start of the run.
        `output_tokens_per_user` is tokens a second. What was not measured, such as a failure's latency, is
        NaN or NA. Needs pandas.
        """
        return self._frame("requests")

    def table(self) -> DataFrame:
        """A row for each stage, with the columns of per_stage_metrics.csv. Needs pandas."""
        return self._frame("stages")

    def _frame(self, what: str) -> DataFrame:
        _frames.require_pandas()
        return self._marked(_frames.frame_of(_from_records(what, self._source())))

    def _file(self, name: str) -> Path:
        return self.folder / (self._prefix + name)

    def _address(self) -> str:
        return _shortened(self._file(RUN) if self._prefix else self.folder)

    def _saved_reports(self) -> Json | None:
        """In the shape of --json. None if the run was killed, or was set to leave some out."""
        summary = _json_in(self._file(SUMMARY))
        if not summary or "validity" not in summary:
            return None
        stages = []
        for file in self.folder.glob("*stage_*_lifecycle_metrics.json"):
            number = file.name.removeprefix(self._prefix + "stage_").removesuffix("_lifecycle_metrics.json")
            if number.isdecimal():
                if (stage := _json_in(file)) is None:
                    return None
                stages.append(stage | {"stage": int(number)})
        if not stages and self._identity:
            return None
        others = {key: _json_in(self._file(name)) for key, name in OTHER_FILES.items()}
        return summary | others | {"stages": sorted(stages, key=lambda stage: stage["stage"])}

    def _source(self) -> Path:
        """A later run in the same folder moves this one's files aside."""
        for folder in (self.folder, *self.folder.glob("earlier-*")):
            if _identity(path := folder / (self._prefix + RUN)) == self._identity:
                return path if self._identity else folder
        raise Error(
            f"{self.folder}: error: the run has changed or gone since it was read\n  hint: load it again"
        )


class Study(_Saved):
    """A study. `summary` is study.json, and `stages` its "points": one for each point and stage.

    Its verdict is that of its worst point. One that failed or has yet to run makes it invalid.
    """

    __module__ = "inferometer"

    def __init__(self, folder: Path, printed: str = "") -> None:
        self.folder, self._printed = folder, printed
        saved = _json_in(folder / STUDY) or {}
        # While a study runs, its file may hold only the plan, and its page be out of date.
        is_whole = "best_by_workload" in saved and saved.get("format_version") == 1
        self._page = _text_in(folder / PAGE) if is_whole else None
        self.summary = saved if self._page else self._rebuilt["results"]
        self.stages = self.summary["points"]
        doubtful = [point for point in self.stages if point["status"] != "valid"]
        is_invalid = any(point["status"] != "warning" for point in doubtful)
        self.verdict = "invalid" if is_invalid else "warning" if doubtful else "valid"
        self.reasons = [f"{point['folder']}: {point['reason'] or point['status']}" for point in doubtful]
        self.predicted = any(point.get("predicted") for point in self.stages)
        met = [point["meets_targets"] for point in self.stages if point["meets_targets"] is not None]
        self.meets_targets = (
            any(best["point"] is not None for best in self.summary["best_by_workload"]) if met else None
        )

    @cached_property
    def runs(self) -> list[Result]:
        """Those that finished, point by point."""
        return [Result(*_find_run(folder)) for _, _, folder in self._finished()]

    def table(self) -> DataFrame:
        """A row for each point and stage, with the columns of study.csv. Times are seconds. Needs pandas."""
        _frames.require_pandas()
        return self._marked(_frames.points_frame(self.stages))

    def requests(self) -> DataFrame:
        """The requests of all `runs`, with the varied keys, the `repeat` from 1 and each run's `verdict`."""
        _frames.require_pandas()
        finished = self._finished()
        if not finished:
            raise Error(f"{self.folder}: error: holds no finished run\n  hint: load a run's own folder")
        frames, points = [], []
        for number, (point, repeat, _) in enumerate(finished):
            frame = self.runs[number].requests()
            frames.append(frame.assign(repeat=repeat, verdict=self.runs[number].verdict))
            points += [point] * len(frame)
        keys = _frames.keys_of(self.summary["plan"]).take(points).reset_index(drop=True)
        return self._marked(_frames.beside(keys, _frames.joined(frames).astype({"verdict": "category"})))

    def _finished(self) -> list[tuple[int, int, Path]]:
        """Each run's point, repeat and folder. A folder that was deleted is a run to repeat."""
        return [
            (number, repeat, folder)
            for number, point in enumerate(self.summary["plan"])
            for repeat, run in enumerate(point["runs"], 1)
            if run["state"] == "finished"
            and (folder := self.folder / point["folder"] / f"repeat-{repeat}").is_dir()
        ]

    def _source(self) -> Path:
        return self.folder

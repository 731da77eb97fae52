"""The result of a run or a study. The program judges it, and makes again what its folder lacks."""

from __future__ import annotations

import json
import math
import os
import warnings
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from inferometer import _folders, _frames
from inferometer._errors import Error, ResultWarning
from inferometer._flags import Request
from inferometer._folders import PAGE, RUN, SIZE, SOURCE, STUDY, SUMMARY, Json, fault, shortened
from inferometer._program import Call
from inferometer._progress import at_most, preformatted

if TYPE_CHECKING:
    from pandas import DataFrame


def load(folder: str | os.PathLike[str]) -> Result | Study:
    """Reads the result of any run, search, prediction or study. An invalid one comes with a ResultWarning.

    Where a folder holds several runs with different prefixes, name one's run.json.
    """
    try:
        path = Path(folder).expanduser().absolute()
    except FileNotFoundError:
        raise fault(Path(folder), "the working directory is gone", "give a full path") from None
    result = read(path)
    warn_if_in_doubt(result, stacklevel=3)
    return result


def read(path: Path, printed: str = "") -> Result | Study:
    if path.name == STUDY or (path / STUDY).is_file():
        return Study(path.parent if path.name == STUDY else path, printed)
    return Result(*_folders.find_run(path), printed)


def warn_if_in_doubt(result: Result | Study, stacklevel: int) -> None:
    if result.verdict == "invalid" or (isinstance(result, Study) and result.resumed):
        warnings.warn(result._headline(), ResultWarning, stacklevel)


def _from_records(what: str, path: Path, flags: list[str]) -> bytearray:
    request = Request("package-read")
    request.words += [what, shortened(path), *flags]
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


class _Saved:
    """What runs and studies share."""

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

    _folder: Path
    _flags: list[str]  # Of the `report` that made its files.
    _printed: str
    _page: str | None

    def _source(self) -> Path:
        raise NotImplementedError

    @property
    def folder(self) -> Path:
        """Where its files are now."""
        return self._folder

    def _address(self) -> str:
        return shortened(self._folder)

    def _remarks(self) -> list[str]:
        return self.reasons

    def _rebuild(self) -> Json:
        rebuilt: Json = json.loads(_from_records("reports", self._source(), self._flags))
        return rebuilt

    @cached_property
    def _rebuilt(self) -> Json:
        return self._rebuild()

    @property
    def page(self) -> str:
        """The HTML report."""
        return self._page or str(self._rebuilt["page"])

    def _headline(self) -> str:
        facts = ["predicted, not measured"] * self.predicted + [f"verdict: {self.verdict}"]
        if self.meets_targets is not None:
            facts.append("meets its targets" if self.meets_targets else "misses its targets")
        return "\n  ".join([f"{self._address()}: {'; '.join(facts)}", *at_most(10, self._remarks())])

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

    def __init__(
        self, folder: Path, prefix: str = "", printed: str = "", flags: list[str] | None = None
    ) -> None:
        self._folder, self._prefix, self._printed = folder, prefix, printed
        self._origin = _folders.source_in(folder / (prefix + SOURCE))
        self._records = _folders.records_folder(folder, self._origin)
        self._flags = flags or self._origin.get("flags", [])
        self._mark = prefix + (RUN if self._records == folder else SOURCE)
        self._identity = _folders.identity(folder / self._mark)
        saved = None if flags else _folders.saved_results(folder, prefix, self._origin)
        self._page = _folders.page_in(folder / (prefix + PAGE)) if saved else None
        found = saved or self._rebuilt
        self.summary = dict(found["results"])
        self.summary.pop("folder", None)
        self.stages = self.summary.pop("stages")
        self.search: Json | None = self.summary.pop("search", None)
        self.sessions: Json | None = self.summary.pop("sessions", None)
        self.accuracy: Json | None = self.summary.pop("accuracy", None)
        self.size = self._saved_size("size" in found["parts"])
        self.predicted = "prediction" in self.summary
        self.verdict, self.reasons, self.meets_targets = (
            found["verdict"],
            found["reasons"],
            found["meets_targets"],
        )

    @property
    def folder(self) -> Path:
        """Where its files are now: in a subfolder, once a later run has taken its place."""
        if folder := self._found():
            return folder
        raise fault(self._folder, "the run has changed or gone since it was read", "load it again")

    def requests(self) -> DataFrame:
        """A row for each request but the warm-ups, in the order in which they ended.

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
        return self._marked(_frames.frame_of(_from_records(what, self._source(), self._flags)))

    def _found(self) -> Path | None:
        places = _folders.with_earlier(self._folder)
        return next((each for each in places if _folders.identity(each / self._mark) == self._identity), None)

    def _address(self) -> str:
        folder = self._found()
        place = folder or self._folder
        return shortened(place / (self._prefix + RUN) if self._prefix else place) + (
            "" if folder else " (gone)"
        )

    def _saved_size(self, is_sized: bool) -> Json | None:
        """The records cannot give it again."""
        file = (self._source().parent if is_sized else self._folder) / (self._prefix + SIZE)
        size = _folders.json_in(file)
        if (is_sized or file.exists()) and not {"format_version", "targets", "best"} <= size.keys():
            raise fault(file, "is damaged or missing", "restore it, or repeat the size command")
        return size if is_sized else None

    def _source(self) -> Path:
        name = self._prefix + RUN
        if self._records != self._folder:
            for folder in _folders.with_earlier(self._records):
                if _folders.json_in(folder / name).get("anchor_unix_ns", 0) == self._origin.get(
                    "anchor_unix_ns"
                ):
                    return folder / name
            problem = f"holds only reports, and their run is no longer in {self._records}"
            raise fault(self._folder, problem, "put it back, or repeat inferometer report on it")
        if not self._identity and (self._folder / (self._prefix + SUMMARY)).exists():
            hint = "load the run's own folder, or repeat inferometer report on it"
            raise fault(self._folder, f"holds reports, but no {name} and no {SOURCE}", hint)
        return self.folder / name if self._identity else self._folder


def _agree(saved: Json, rebuilt: Json | None) -> bool:
    """Whether two rows of a study are of the same runs."""
    if not rebuilt or any(saved[key] != rebuilt[key] for key in ("values", "settings", "repeats")):
        return False
    ours, theirs = saved["figures"], rebuilt["figures"]
    return all(
        math.isclose(ours[name]["value"] or 0, theirs[name]["value"] or 0)
        for name in ours.keys() & theirs.keys()
    )


class Study(_Saved):
    """A study. `summary` is study.json, and `stages` its "points": one for each point and stage.

    Its verdict is that of its worst point. One that failed or has yet to run makes it invalid.
    """

    __module__ = "inferometer"

    def __init__(self, folder: Path, printed: str = "") -> None:
        self._folder, self._printed = folder, printed
        self.resumed = 0
        """How many of its runs the call took over from an earlier one."""
        origin, saved = _folders.source_in(folder / SOURCE), _folders.json_in(folder / STUDY)
        self._flags = origin.get("flags", [])
        # While a study runs, its file may hold only the plan, and its page be out of date.
        is_whole = {"meets_targets", "points"} <= saved.keys() and saved.get("format_version") == 1
        self._records = _folders.records_folder(folder, origin) if is_whole else folder
        self._page = _folders.page_in(folder / PAGE) if is_whole else None
        if not is_whole:
            self._rebuilt = super()._rebuild()
        self.summary = saved if is_whole else self._rebuilt["results"]
        self.stages = self.summary["points"]
        doubtful = [point for point in self.stages if point["status"] != "valid"]
        is_invalid = any(point["status"] != "warning" for point in doubtful)
        self.verdict = "invalid" if is_invalid else "warning" if doubtful else "valid"
        self.reasons = [f"{point['folder']}: {point['reason'] or point['status']}" for point in doubtful]
        self.predicted = any(point.get("predicted") for point in self.stages)
        self.meets_targets = self.summary["meets_targets"]

    @property
    def runs(self) -> list[Result]:
        """Those that finished, point by point."""
        return [run for _, _, run in self._finished]

    def table(self) -> DataFrame:
        """A row for each point and stage, with the columns of study.csv. Times are seconds. Needs pandas."""
        _frames.require_pandas()
        return self._marked(_frames.points_frame(self.stages))

    def requests(self) -> DataFrame:
        """The requests of all `runs`, with the varied keys, the `repeat` from 1 and each run's `verdict`."""
        _frames.require_pandas()
        if not self._finished:
            raise fault(self._folder, "holds no finished run", "load a run's own folder")
        frames, rows = [], []
        for number, (_, repeat, run) in enumerate(self._finished):
            frames.append(run.requests().assign(repeat=repeat, verdict=run.verdict))
            rows += [number] * len(frames[-1])
        keys = _frames.keys_of([point for point, _, _ in self._finished]).take(rows).reset_index(drop=True)
        return self._marked(_frames.beside(keys, _frames.joined(frames).astype({"verdict": "category"})))

    @cached_property
    def _finished(self) -> list[tuple[Json, int, Result]]:
        """Each run, with its point and repeat."""
        measured = {point["folder"] for point in self.stages if point["repeats"]}
        return [
            (
                point,
                repeat,
                Result(
                    *_folders.find_run(self._records / point["folder"] / f"repeat-{repeat}"),
                    flags=self._flags,
                ),
            )
            for point in self._rebuild()["results"]["plan"]
            for repeat, run in enumerate(point["runs"], 1)
            if point["folder"] in measured and run["state"] == "finished"
        ]

    def _rebuild(self) -> Json:
        """Refuses runs other than those that `stages` sums up."""
        rebuilt = super()._rebuild()
        rows = {(row["folder"], row["stage"]): row for row in rebuilt["results"]["points"]}
        for row in self.stages:
            if row["repeats"] and not _agree(row, rows.get((row["folder"], row["stage"]))):
                hint = "restore them, or sum up what is there now with inferometer report, and load that"
                raise fault(
                    self._records / row["folder"],
                    "its runs have changed or gone since they were summed up",
                    hint,
                )
        return rebuilt

    def _remarks(self) -> list[str]:
        note = f"Resumed, with {self.resumed} of its runs from earlier. Leave out `out` to measure anew."
        return [note] * bool(self.resumed) + self.reasons

    def _source(self) -> Path:
        if not (self._records / STUDY).is_file():
            raise fault(
                self._records, "the study is no longer there", "put it back, or load it where it is now"
            )
        return self._records

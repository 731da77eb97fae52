"""Makes data frames. src/report/exports/frame.hpp describes the program's tables."""

from __future__ import annotations

import json
from contextlib import suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pandas import DataFrame

STUDY_FACTS = {
    "stage": "Int64",
    "repeats": "int64",
    "status": "category",
    "reason": "string",
    "meets_targets": "boolean",
    "on_front": "bool",
    "predicted": "bool",
    "folder": "string",
    "gpus": "Int64",
    "load_unit": "category",
}
FIGURE_PARTS = {"value": "", "low": "_low", "high": "_high"}


def require_pandas() -> None:
    if find_spec("pandas") is None:
        raise ModuleNotFoundError(
            "a data frame needs pandas: pip install pandas, or install inferometer[pandas]", name="pandas"
        )


def frame_of(table: bytearray) -> DataFrame:
    import numpy as np
    import pandas as pd

    start = table.index(b"\n") + 1
    heading = json.loads(table[:start])
    rows = heading["rows"]
    columns: dict[str, Any] = {}
    for number, column in enumerate(heading["columns"]):
        cells: Any = np.frombuffer(table, np.int64, rows, start + 8 * rows * number)
        kind = column["type"]
        if kind == "float":
            cells = cells.view(np.float64)
        elif kind == "int?":
            cells = pd.arrays.IntegerArray(cells, cells == np.iinfo(np.int64).min)
        elif kind == "bool":
            cells = cells.astype(bool)
        elif kind == "text":
            cells = pd.array(column["texts"], dtype="string").take(cells, allow_fill=True)
        elif kind == "category":
            # Texts that differ only in broken UTF-8 have become equal.
            cells = pd.Categorical(pd.Index(column["texts"], dtype=str)).take(cells, allow_fill=True)
        columns[column["name"]] = cells
    return pd.DataFrame(columns, copy=False)


def _typed(text: str) -> Any:
    """A number only if it is spelled as one would be, so that a version 1.10 stays text."""
    for kind in (int, float):
        with suppress(ValueError):
            if str(kind(text)) == text:
                return kind(text)
    return {"true": True, "false": False}.get(text, text)


def keys_of(points: list[dict[str, Any]]) -> DataFrame:
    """The values that a study's points vary or set."""
    import pandas as pd

    texts = pd.DataFrame([point["values"] | point["settings"] for point in points], dtype=object)
    for key in texts:
        typed = texts[key].map(_typed, na_action="ignore").convert_dtypes()
        texts[key] = texts[key].astype("string") if typed.dtype == object else typed
    return texts


def beside(keys: DataFrame, own: DataFrame) -> DataFrame:
    """As in study.csv, a varied key keeps its name, and a column of ours gives way."""
    import pandas as pd

    return pd.concat([keys, own.rename(columns={key: f"run_{key}" for key in keys})], axis=1)


def points_frame(points: list[dict[str, Any]]) -> DataFrame:
    import pandas as pd

    facts = [
        {key: None if point.get(key) == "" else point.get(key) for key in STUDY_FACTS} for point in points
    ]
    figures = [
        {
            name + end: figure[part]
            for name, figure in point["figures"].items()
            for part, end in FIGURE_PARTS.items()
        }
        for point in points
    ]
    own = [
        pd.DataFrame(facts, columns=list(STUDY_FACTS)).astype(STUDY_FACTS),
        pd.DataFrame(figures, dtype=float),
    ]
    return beside(keys_of(points), pd.concat(own, axis=1))


def joined(frames: list[DataFrame]) -> DataFrame:
    import pandas as pd

    categories = list(frames[0].select_dtypes("category"))
    for name in categories:
        shared = pd.Index(
            sorted({text for frame in frames for text in frame[name].cat.categories}), dtype=str
        )
        for frame in frames:
            frame[name] = frame[name].cat.set_categories(shared)
    return pd.concat(frames, ignore_index=True)

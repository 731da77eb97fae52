"""The format enforcer beside its peers, each called from Python on the same schemas and tokens."""

import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from tokenizers import Tokenizer  # type: ignore[import-untyped]

from bench.clients import OFFLINE
from bench.contest import Options
from bench.enforcer_cases import SCHEMAS, documents
from bench.processes import BINARY, CACHE, MODEL, RunFailed, pinned, tokenizer_folder
from bench.table import OURS, Row, Table
from bench.tokenizing import MODELS

BY_DEFAULT = "by default"  # Ours without `open_properties`.
SMALL, LARGE = (MODEL, 2), (MODELS["SmolLM3"], 128_012)  # Each with its end token.
DOCUMENTS = 5  # Of each built-in schema.
SAMPLE, XGRAMMAR_SAMPLE, SEED = 1000, 100, 0
CPU_LIMIT_S = 5  # For one of MaskBench's schemas with its documents.
METHOD = "Times are one thread's CPU time, through Python. A mask includes accepting its token."
NANOSECONDS = {"us": 1e3, "ms": 1e6}


@dataclass
class Case:
    schema: str
    documents: list[str]
    valid: list[bool]


@dataclass
class Outcome:
    """Of one case. Times are in nanoseconds of the thread's CPU time, less the cost of reading that clock."""

    compiling: int | None = None  # None if it was refused or lost.
    accepted: list[bool] = field(default_factory=list)
    steps: list[list[int]] = field(default_factory=list)
    lost: str = ""  # How the engine's process ended.


@dataclass
class Run:
    indexing: int = 0
    outcomes: list[Outcome] = field(default_factory=list)


def run_engine(engine: str, vocabulary: tuple[str, int], cases: list[Case], cpu_limit_s: int) -> Run:
    """Starts the engine again after each case that ends it."""
    print(f"bench: running {engine} with {vocabulary[0]}", file=sys.stderr)
    path = Path(tokenizer_folder(vocabulary[0])) / "tokenizer.json"
    # A document's text is ordinary text, even where it spells an added token.
    tokenizer = Tokenizer.from_str(json.dumps(json.loads(path.read_bytes()) | {"added_tokens": []}))
    script = Path(__file__).with_name("enforcer_engines.py")
    command = pinned([CACHE / "enforcers/bin/python", script, engine, path, vocabulary[1]], 0)
    environment = {**os.environ, **OFFLINE, "PYTHONPATH": str(BINARY.absolute().parent / "python")}
    run, pipe = Run(), subprocess.PIPE
    while len(run.outcomes) < len(cases):
        with (
            tempfile.TemporaryFile("w+") as log,  # xgrammar warns of each keyword that it ignores.
            subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=log, text=True, env=environment
            ) as process,
        ):
            assert process.stdout
            if not (indexing := process.stdout.readline()):
                log.seek(0)
                raise RunFailed(f"{engine} did not start: {log.read().strip()}")
            run.indexing = int(indexing)
            for case in cases[len(run.outcomes) :]:
                tokens = [tokenizer.encode(text, add_special_tokens=False).ids for text in case.documents]
                print(json.dumps([case.schema, tokens, cpu_limit_s]), file=process.stdin, flush=True)
                if not (answer := process.stdout.readline()).endswith("\n"):
                    is_late = -process.wait() in (signal.SIGPROF, signal.SIGALRM)
                    run.outcomes.append(Outcome(lost="out of time" if is_late else "crashed"))
                    break
                run.outcomes.append(Outcome(**json.loads(answer)))
    return run


def masks(outcomes: Iterable[Outcome], documents_each: int | None = None) -> list[int]:
    return [step for outcome in outcomes for steps in outcome.steps[:documents_each] for step in steps]


def compiles(outcomes: Iterable[Outcome]) -> list[int]:
    return [outcome.compiling for outcome in outcomes if outcome.compiling is not None]


Figure = Callable[[list[Outcome]], float]
TIMES: dict[str, tuple[str, Figure]] = {
    "Mask, mean": ("us", lambda some: statistics.fmean(masks(some))),
    "Mask, p50": ("us", lambda some: statistics.median(masks(some))),
    "Mask, p99": ("us", lambda some: statistics.quantiles(masks(some), n=100)[98]),
    "Mask in a schema's first use, mean": ("us", lambda some: statistics.fmean(masks(some, 1))),
    "Compile a schema, mean": ("ms", lambda some: statistics.fmean(compiles(some))),
    "Compile a schema, p50": ("ms", lambda some: statistics.median(compiles(some))),
}


def time_rows(runs: Mapping[str, Run], label: str = "") -> list[Row]:
    """Times are compared on the schemas that both we and llguidance compile. The slowest mask is of all."""
    both = [
        None not in (ours.compiling, theirs.compiling)
        for ours, theirs in zip(runs[OURS].outcomes, runs["llguidance"].outcomes, strict=True)
    ]
    shared = {
        engine: [outcome for outcome, is_shared in zip(run.outcomes, both, strict=False) if is_shared]
        for engine, run in runs.items()
    }
    rows = []
    for name, (unit, figure) in TIMES.items():
        values = {
            engine: figure(some) / NANOSECONDS[unit]
            for engine, some in shared.items()
            if len(masks(some)) > 1
        }
        if not {OURS, "llguidance"} <= set(values):
            raise RunFailed("no schema with documents was compiled by both inferometer and llguidance")
        ratios = {engine: value / values["llguidance"] for engine, value in values.items()}
        rows += [Row(label + name, unit, values), Row("... against llguidance", "x", ratios, at_most=0.5)]
    slowest = {engine: max(masks(run.outcomes), default=0) / 1e6 for engine, run in runs.items()}
    indexing = {engine: run.indexing / 1e6 for engine, run in runs.items()}
    return [
        *rows,
        Row(label + "Slowest mask", "ms", slowest, at_most=2),
        Row(label + "Load and index the vocabulary", "ms", indexing, at_most=indexing["llguidance"]),
    ]


def measure_built_in() -> Table:
    cases = [
        Case(json.dumps(schema), documents(name, DOCUMENTS), [True] * DOCUMENTS)
        for name, schema in SCHEMAS.items()
    ]
    engines = [OURS, "lm-format-enforcer", "llguidance", "xgrammar"]
    runs = {engine: run_engine(engine, SMALL, cases, cpu_limit_s=60) for engine in engines}
    for engine, run in runs.items():
        if any(outcome.accepted != case.valid for case, outcome in zip(cases, run.outcomes, strict=True)):
            raise RunFailed(f"{engine} refused a built-in schema or a valid document")
    rows = time_rows(runs)
    rows[0].at_most = rows[0].values["lm-format-enforcer"] / 50
    title = (
        f"Format enforcer: {len(masks(runs[OURS].outcomes)):,} tokens under {len(cases)} schemas, with "
        f"SmolLM2's vocabulary. {METHOD}"
    )
    return Table(title, engines, rows)


def maskbench_files(folder: Path) -> list[Path]:
    found = (sorted((folder / below).glob("*.json")) for below in ("maskbench/data", "data", "."))
    return next(filter(None, found), [])


def read_case(path: Path) -> Case:
    try:
        content = json.loads(path.read_bytes())
        tests = content.get("tests", [])
        texts = (json.dumps(test["data"], ensure_ascii=False) for test in tests)
        # Half of a surrogate pair can be written only as an escape.
        spelled = [text.encode(errors="backslashreplace").decode() for text in texts]
        return Case(json.dumps(content["schema"]), spelled, [test["valid"] for test in tests])
    except (ValueError, KeyError, AttributeError, TypeError) as error:
        raise RunFailed(f"{path} is not one of MaskBench's files: {error!r}") from error


def verdict_rows(runs: Mapping[str, Run], cases: list[Case]) -> list[Row]:
    def count(what: Callable[[Case, Outcome], int]) -> dict[str, float]:
        return {engine: sum(map(what, cases, run.outcomes)) for engine, run in runs.items()}

    def misjudged(valid: bool) -> dict[str, float]:
        return count(
            lambda case, outcome: list(zip(case.valid, outcome.accepted, strict=False)).count(
                (valid, not valid)
            )
        )

    tried = count(lambda _, __: 1)
    right = count(lambda case, outcome: outcome.compiling is not None and outcome.accepted == case.valid)
    share = {engine: 100 * right[engine] / tried[engine] for engine in runs}
    failing = {engine: tried[engine] - right[engine] for engine in runs}
    return [
        Row("Schemas tried", "", tried),
        Row("Compiled", "", count(lambda _, outcome: outcome.compiling is not None)),
        Row("Out of time", "", count(lambda _, outcome: outcome.lost == "out of time"), at_most=0),
        Row("Crashed", "", count(lambda _, outcome: outcome.lost == "crashed"), at_most=0),
        Row("Wholly right", "", right),
        Row("... of those tried", "%", share, at_least=96),
        Row("Not wholly right", "", failing, at_most=max(0, (failing["llguidance"] - 1) // 2)),
        Row("Valid documents refused", "", misjudged(True)),
        Row("Invalid documents accepted", "", misjudged(False), at_most=0),
    ]


def measure_maskbench(folder: Path, quick: bool) -> Table:
    files = maskbench_files(folder)
    cut = 10 if quick else 1
    cases = [read_case(path) for path in Random(SEED).sample(files, min(len(files), SAMPLE // cut))]
    few = cases[: XGRAMMAR_SAMPLE // cut]
    samples = {OURS: cases, BY_DEFAULT: cases, "llguidance": cases, "xgrammar": few}
    runs = {engine: run_engine(engine, LARGE, some, CPU_LIMIT_S) for engine, some in samples.items()}
    small = {engine: run_engine(engine, SMALL, cases, CPU_LIMIT_S) for engine in (OURS, "llguidance")}
    verdicts = verdict_rows(runs, cases)
    title = (
        f"Format enforcer: {len(cases):,} of MaskBench's {len(files):,} schemas, with SmolLM3's vocabulary "
        f"of 128,256 tokens unless a row says SmolLM2's. {METHOD}"
    )
    notes = [
        "Wholly right: compiled, and the masks accept each valid document and refuse each invalid one.",
        f"inferometer has `open_properties`, and `{BY_DEFAULT}` has no options. llguidance has its defaults. "
        "xgrammar has `strict_mode=False`, the nearest to the standard, and one thread.",
        f"xgrammar is given only the first {len(few)} schemas. Each engine has {CPU_LIMIT_S} s of CPU time "
        "for a schema and its documents; a schema that takes longer is left out of its times.",
        "Times are of the schemas that both inferometer and llguidance compile, but the slowest mask is of "
        "all. Engines keep their caches between a schema's documents; its first use is the first of them.",
    ]
    failures = (
        ["FAILED: by default, an invalid document is accepted"] if verdicts[-1].values[BY_DEFAULT] else []
    )
    rows = [*verdicts, *time_rows(runs), *time_rows(small, "SmolLM2: ")]
    return Table(title, list(runs), rows, notes, failures)


def measure(_folder: Path, options: Options) -> Table:
    return measure_maskbench(options.maskbench, options.quick) if options.maskbench else measure_built_in()

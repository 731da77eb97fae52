"""Fits profiles to a few of others' measurements on GPUs, and predicts the rest.

The folder has sweeps/*.csv in the form of `predict --points`, sweeps/series.json with what each series'
client did, and requests/DEPLOYMENT/ with a server.json and a CSV of requests for each run.
"""

import csv
import itertools
import json
import math
import resource
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median, quantiles

from bench import chart
from bench.contest import Options
from bench.processes import BINARY, RunFailed
from bench.table import OURS, Row, Table

Line = dict[str, str]

POINTS_FITTED = 8
SET_ASIDE = slice(3, None, 4)  # Of the series by name. The model's form was chosen without them.
TTFT, TPOT, TAIL, LATENCY = "ttft_mean_ms", "tpot_mean_ms", "ttft_p99_ms", "e2e_mean_ms"
OF_CLIENT = ("length_spread", "requests_per_slot", "replicas", "duration_s")
LIMIT_FLAGS = {
    "max_num_seqs": "--max-num-seqs",
    "max_num_batched_tokens": "--max-num-batched-tokens",
    "kv_blocks": "--kv-cache-size",
}
SLOWDOWN = 1.5  # A rate is sustainable until mean latency is this many times that of the sweep's lowest.


def output_of(*arguments: object) -> str:
    done = subprocess.run([BINARY, *map(str, arguments)], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RunFailed(done.stderr)
    return done.stdout


def read_csv(path: Path) -> list[Line]:
    return list(csv.DictReader(path.read_text().splitlines()))


def write_csv(path: Path, lines: Sequence[Line]) -> Path:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(lines[0]))
        writer.writeheader()
        writer.writerows(lines)
    return path


def read_sweeps(data: Path) -> dict[str, list[Line]]:
    about = json.loads((data / "sweeps/series.json").read_text())
    series = defaultdict(list)
    for path in sorted(data.glob("sweeps/*.csv")):
        for line in read_csv(path):
            known = about[line["series"]]
            client = {key: "" if known[key] is None else str(known[key]) for key in OF_CLIENT}
            series[line["series"]].append(line | client | {"flags": " ".join(known["flags"])})
    return dict(sorted(series.items()))


def predict(profile: Path, lines: Sequence[Line]) -> list[Line]:
    blank = dict.fromkeys((TTFT, TPOT, TAIL, LATENCY, "requests_per_s"), "")
    points = write_csv(profile.with_suffix(".points.csv"), [line | blank for line in lines])
    return list(csv.DictReader(output_of("predict", "--profile", profile, "--points", points).splitlines()))


@dataclass
class Check:
    """One series, fitted on points spread evenly over its table."""

    lines: list[Line]
    profile: Path
    cpu_s: float
    held_out: list[tuple[Line, Line]]  # Measured and predicted.

    def pairs(self, column: str) -> list[tuple[float, float]]:
        return [(float(real[column]), float(ours[column])) for real, ours in self.held_out if real[column]]

    def covered(self, column: str) -> list[bool]:
        return [
            float(ours[f"{column}_low"]) <= float(real[column]) <= float(ours[f"{column}_high"])
            for real, ours in self.held_out
            if real[column]
        ]


def check_series(lines: list[Line], stem: Path) -> Check:
    count = POINTS_FITTED if len(lines) > POINTS_FITTED else len(lines) // 2
    fitted = {round(i * (len(lines) - 1) / (count - 1)) for i in range(count)}
    points = write_csv(stem.with_suffix(".csv"), [lines[i] for i in sorted(fitted)])
    profile = stem.with_suffix(".yaml")
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    output_of("sim", "fit", points, "--out", profile)
    cpu_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    rest = [line for i, line in enumerate(lines) if i not in fitted]
    return Check(lines, profile, cpu_s, list(zip(rest, predict(profile, rest), strict=True)))


def errors(pairs: Iterable[tuple[float, float]]) -> list[float]:
    return [100 * abs(predicted / measured - 1) for measured, predicted in pairs]


def rate_at(latency: float, lines: Sequence[Line]) -> float | None:
    for low, high in itertools.pairwise((float(line["level"]), float(line[LATENCY])) for line in lines):
        if low[1] <= latency < high[1]:
            return low[0] + (high[0] - low[0]) * (latency - low[1]) / (high[1] - low[1])
    return None


def sustainable_rates(check: Check) -> list[tuple[float, float]]:
    """For each pair of lengths whose sweep got that slow. One that is predicted never to counts as double."""

    def lengths(line: Line) -> list[int]:
        return [round(math.log2(float(line[key]))) for key in ("input_tokens", "output_tokens")]

    pairs = []
    for _, group in itertools.groupby((line for line in check.lines if line["load"] == "rate"), lengths):
        sweep = list(group)
        limit = SLOWDOWN * float(sweep[0][LATENCY])
        if measured := rate_at(limit, sweep):
            grid = [sweep[-1] | {"level": f"{measured * step / 10:.4f}"} for step in range(2, 21)]
            pairs.append((measured, rate_at(limit, predict(check.profile, grid)) or 2 * measured))
    return pairs


def check_logs(deployment: Path, folder: Path) -> Iterable[dict[str, tuple[float, float]]]:
    """Every second run is held out. Of a lone run, the times of its second half are."""
    server = json.loads((deployment / "server.json").read_text())
    logs = sorted(deployment.glob("*.csv"), key=lambda log: float(log.stem.split("-")[1]))
    fitted, held_out = logs[1::2], logs[::2]
    if not fitted:
        lines = read_csv(logs[0])
        untimed = [line | {"ttft_ms": "", "e2e_ms": ""} for line in lines[len(lines) // 2 :]]
        fitted = [write_csv(folder / "half.csv", lines[: len(lines) // 2] + untimed)]
    limits = [(flag, server[key] * server["replicas"]) for key, flag in LIMIT_FLAGS.items() if server[key]]
    profile = folder / "log.yaml"
    output_of("sim", "fit", *fitted, "--out", profile, *itertools.chain(*limits))
    for log in held_out:
        lines = read_csv(log)
        arrivals = [float(line["arrival_s"]) for line in lines]
        end = max(at + float(line["e2e_ms"]) / 1000 for at, line in zip(arrivals, lines, strict=True))
        trace = [
            {
                "time": line["arrival_s"],
                "input_tokens": line["input_tokens"],
                "output_tokens": line["output_tokens"],
            }
            for line in lines
        ]
        out = folder / f"{deployment.name}-{log.stem}"
        load = ["--trace", write_csv(folder / "trace.csv", trace), "--load.trace.time_unit", "s"]
        output_of("predict", "--profile", profile, *load, "--out", out, "--no-strict")
        ours = json.loads((out / "summary_lifecycle_metrics.json").read_text())["successes"]
        tail = quantiles((float(line["ttft_ms"]) for line in lines), n=100, method="inclusive")[98]
        found = {"tail": (tail, 1000 * ours["latency"]["time_to_first_token"]["p99"])}
        if tail > 10_000:  # Overloaded, so it finished requests as fast as it could.
            found["rate"] = (len(lines) / end, ours["throughput"]["requests_per_sec"])
        yield found


def error_row(label: str, found: Sequence[float], at_most: float | None = None) -> Row:
    return Row(f"{label} ({len(found)})", "% off", {OURS: fmean(found)} if found else {}, at_most=at_most)


def concurrency_rows(checks: list[Check], aside: list[Check]) -> list[Row]:
    def by_series(some: list[Check], column: str) -> list[float]:
        return [
            fmean(errors(each.pairs(column))) for each in some if column == TPOT or not each.lines[0]["flags"]
        ]

    rows = [
        error_row("Concurrency sweeps: mean TPOT, by series", by_series(checks, TPOT), at_most=3),
        error_row("Mean TTFT, by series without flags", by_series(checks, TTFT), at_most=10),
        error_row("Series set aside in design: TPOT", by_series(aside, TPOT)),
        error_row("Series set aside in design: TTFT", by_series(aside, TTFT)),
    ]
    for name, column in (("TPOT", TPOT), ("TTFT", TTFT)):
        covered = [inside for each in checks for inside in each.covered(column)]
        label = f"Points within the 90% interval of {name} ({len(covered)})"
        rows.append(Row(label, "%", {OURS: 100 * fmean(covered)}, at_least=85, at_most=95))
    return rows


def rate_rows(checks: list[Check]) -> list[Row]:
    rates = [pair for each in checks for pair in sustainable_rates(each)]
    tails = errors(pair for each in checks for pair in each.pairs(TAIL))
    covered = [inside for each in checks for column in (TTFT, TPOT, TAIL) for inside in each.covered(column)]
    return [
        error_row("Rate sweeps: sustainable rate", errors(rates)),
        error_row("Rate sweeps: p99 TTFT", tails),
        Row("Rate sweeps: p99 TTFT, at the median point", "% off", {OURS: median(tails)}),
        Row(
            f"Rate sweeps: figures within their intervals ({len(covered)})", "%", {OURS: 100 * fmean(covered)}
        ),
    ]


def measure(folder: Path, options: Options) -> Table:
    assert options.data
    sweeps = read_sweeps(options.data).values()
    checks = [check_series(lines, folder / str(number)) for number, lines in enumerate(sweeps)]
    closed = [each for each in checks if all(line["load"] == "concurrency" for line in each.lines)]
    rows = concurrency_rows(closed, [each for each in checks[SET_ASIDE] if each in closed])
    if others := [each for each in checks if each not in closed]:
        rows += rate_rows(others)
    logs = [found for path in sorted(options.data.glob("requests/*/")) for found in check_logs(path, folder)]
    rows += [
        error_row("Request logs: rate under overload", errors(log["rate"] for log in logs if "rate" in log)),
        error_row("Request logs: p99 TTFT", errors(log["tail"] for log in logs)),
        Row("The slowest fit", "s of CPU", {OURS: max(each.cpu_s for each in checks)}, at_most=5),
    ]
    panels = {
        f"Mean {name}": [pair for each in closed for pair in each.pairs(column)]
        for name, column in (("TPOT", TPOT), ("TTFT", TTFT))
    }
    title = f"Predictions for GPU servers, each fitted on {POINTS_FITTED} points and tested on its others"
    return Table(title, [OURS], rows, charts={"predicted.svg": chart.draw_predictions(panels)})

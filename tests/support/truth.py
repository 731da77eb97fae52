"""Sets a run's figures beside what a real server is known to have done."""

import json
import re
from itertools import pairwise
from statistics import mean, median

import pytest

from support.runs import run


def measure(url, api="chat", *, prompt=64, output=16, rate=None, seconds=None, requests=5, **options):
    """Sets only the load: an even `rate` for some `seconds`, or else `requests` one at a time."""
    load = ["--concurrency", 1, "--requests", requests]
    if rate:
        load = ["--load.type", "constant", "--load.arrival", "even", "--rate", rate, "--duration", seconds]
    lengths = ["--output-len", output, *(["--input-len", prompt] if prompt else [])]
    return run("--url", url, "--api.type", api, *lengths, *load, **options)


def latency(result, name, statistic="median"):
    """In seconds; None if the run gives none."""
    return (result.summary["successes"]["latency"][name] or {}).get(statistic)


def verdict(report):
    """The verdict and its codes."""
    return report["validity"]["verdict"], {reason["code"] for reason in report["validity"]["reasons"]}


def headline_rates(result):
    """Requests and output tokens a second, as the console gives them."""
    found = re.search(r"^Throughput .*?([\d.,]+) req/s.*?([\d.,]+) output tok/s", result.stdout, re.MULTILINE)
    return [float(number.replace(",", "")) for number in found.groups()]


def server_figures(result):
    """What the server's own metrics say of a run."""
    written = json.loads((result.folder / "summary_prometheus_metrics.json").read_text())
    assert written["problems"] == []
    return written["successes"]


def assert_true_metrics(result, served):
    figures = server_figures(result)
    assert figures["count"] == len(served)
    assert figures["prompt_len"]["mean"] == pytest.approx(mean(request.prompt_tokens for request in served))
    assert figures["output_len"]["mean"] == pytest.approx(mean(len(request.token_ns) for request in served))
    assert figures["time_per_output_token"]["mean"] == pytest.approx(mean(r.tpot for r in served), rel=0.1)
    assert figures["request_queue_time"]["mean"] is not None


def starts_ns(result):
    anchor = json.loads((result.folder / "run.json").read_text())["anchor_unix_ns"]
    return sorted(anchor + record["start_ns"] for record in result.records)


def token_rate(served, start_ns, end_ns):
    """Of the steps that ended between two times."""
    times = sorted(time for request in served for time in request.token_ns if start_ns <= time <= end_ns)
    return (len(times) - times.count(times[0])) / (times[-1] - times[0]) * 1e9


def assert_true_counts(result, served):
    successes = result.summary["successes"]
    assert (successes["count"], result.summary["failures"]["count"]) == (len(served), 0)
    assert successes["prompt_tokens"]["total"] == sum(request.prompt_tokens for request in served)
    assert successes["output_tokens"]["total"] == sum(len(request.token_ns) for request in served)


def assert_true_wait(result, served, name="time_to_first_token", token=0, delivery=0.015):
    """No token can be seen before it is made, and the server takes up to `delivery` seconds to send it on."""
    pairs = zip(served, starts_ns(result), strict=True)
    made = median((request.token_ns[token] - start) / 1e9 for request, start in pairs)
    print(f"\n{name}: ours {latency(result, name) * 1000:.2f} ms, the worker's {made * 1000:.2f} ms", end="")
    assert made <= latency(result, name) <= made + delivery


def assert_true_tpot(result, served, may_be_unknown=False):
    ours, made = latency(result, "time_per_output_token"), median(request.tpot for request in served)
    if may_be_unknown and ours is None:
        assert "tokens_unseen" in verdict(result.summary)[1]
        return
    assert ours == pytest.approx(made, rel=0.04)
    print(f"\ntime_per_output_token: ours {ours * 1000:.2f} ms, the worker's {made * 1000:.2f} ms", end="")


def assert_true_itl(result, served):
    gaps = [(later - earlier) / 1e9 for request in served for earlier, later in pairwise(request.token_ns)]
    assert latency(result, "inter_token_latency", "mean") == pytest.approx(mean(gaps), rel=0.05)
    assert latency(result, "inter_token_latency") == pytest.approx(median(gaps), rel=0.1)

"""GPU power from a made-up DCGM exporter, and each replica's own figures."""

import json
import time

import pytest
from support.cloud import service
from support.runs import run
from support.sim import simulator

LOAD = ["--concurrency", 2, "--requests", 8, "--output-len", 10, "--metrics.scrape.interval", 0.02]


def page(watts, energy):
    """Two GPUs, of which the second has two MIG slices."""
    gpus = ['gpu="0",UUID="GPU-a"', *(f'gpu="1",UUID="GPU-b",GPU_I_ID="{n}"' for n in (1, 2))]
    series = {"POWER_USAGE": watts, "TOTAL_ENERGY_CONSUMPTION": energy}
    return "".join(
        f"DCGM_FI_DEV_{name}{{{gpu}}} {n}\n" for name, n in series.items() for gpu in gpus
    ).encode()


@pytest.fixture(scope="module")
def sim():
    with simulator("--time-to-first-token", "100ms") as running:
        yield running


def report(result):
    return json.loads((result.folder / "summary_prometheus_metrics.json").read_text())


@pytest.mark.parametrize(("flags", "gpus"), [([], 2), (["--metrics.scrape.dcgm_gpus", '["GPU-b"]'], 1)])
def test_joules_a_token_leave_out_readings_from_before_the_load(sim, flags, gpus):
    def answer(_):
        return page(50, 1) if len(exporter.calls) < 4 else page(300, time.monotonic())

    with service(answer) as exporter:
        result = run("--url", sim.url, *LOAD, "--dcgm", exporter.url, *flags)
    energy, seconds = report(result)["energy"], report(result)["benchmark_time_seconds"]
    assert (energy["gpus"], energy["mean_watts"]) == (gpus, pytest.approx(300 * gpus))
    assert energy["joules_per_output_token"] == pytest.approx(300 * gpus * seconds / 80)
    assert "J per output token" in result.said


def test_an_exporter_that_never_refreshes_gives_no_figure(sim):
    with service(lambda _: page(50, 1)) as exporter:
        result = run("--url", sim.url, *LOAD, "--dcgm", exporter.url)
    assert "energy" not in report(result)
    assert "--collect-interval" in result.stderr


def test_a_wrong_page_or_gpu_stops_the_run(sim):
    assert "has no DCGM_FI_DEV_POWER_USAGE" in run("--url", sim.url, "--dcgm", sim.url, code=1).stderr
    with service(lambda _: page(50, 1)) as exporter:
        flags = ["--dcgm", exporter.url, "--metrics.scrape.dcgm_gpus", "[7]"]
        assert 'no exporter has a GPU "7"' in run("--url", sim.url, *flags, code=1).stderr


def test_each_replica_has_its_own_figures(sim):
    with simulator() as idle:
        result = run("--url", sim.url, *LOAD, "--scrape", sim.url, "--scrape", idle.url)
    replicas = json.loads((result.folder / "server_metrics.json").read_text())["stages"][0]["replicas"]
    served = {r["name"]: sum(c["value"] for c in r["counters"] if c["name"] == "requests") for r in replicas}
    assert served == {f"{sim.url}/metrics": 8, f"{idle.url}/metrics": 0}
    assert f"{idle.url}/metrics" in (result.folder / "report.html").read_text()

"""The simulator's /metrics, as read by us and by a real Prometheus."""

import contextlib
import http.client
import json
import subprocess
import urllib.parse

import pytest
from support.servers import free_port
from support.sim import simulator
from support.sim_metrics import begin, eventually, get, metrics, post

DELAYS = ["--time-to-first-token", "50ms", "--inter-token-latency", "20ms"]


def test_counters_and_histograms_follow_the_requests():
    with simulator(*DELAYS, "--max-model-len", 100) as sim:
        for _ in range(2):
            post(sim, prompt=[5] * 7, max_tokens=4)
        found = metrics(sim)
    assert found["prompt_tokens_total"] == found["request_prompt_tokens_sum"] == 14
    assert found["generation_tokens_total"] == found["request_params_max_tokens_sum"] == 8
    assert found['request_success_total{finished_reason="length"}'] == 2
    assert [found[f'time_to_first_token_seconds_bucket{{le="{le}"}}'] for le in (0.04, 0.06, 1.0)] == [
        0,
        2,
        2,
    ]
    assert found['inter_token_latency_seconds_bucket{le="0.025"}'] == 6
    assert found["e2e_request_latency_seconds_sum"] == pytest.approx(0.22)
    assert found["request_decode_time_seconds_sum"] == pytest.approx(0.12)
    bounds = [name.split('"')[1] for name in found if name.startswith("request_prompt_tokens_bucket")]
    assert bounds == ["1.0", "2.0", "5.0", "10.0", "20.0", "50.0", "100.0", "+Inf"]


@pytest.mark.parametrize("timing", [DELAYS, ["--profile", "llama-3.1-8b-a100"]], ids=["delays", "profile"])
def test_gauges_show_the_queue_and_a_disconnect_frees_everything(timing):
    def gauges():
        found = metrics(sim)
        return [
            found[name] for name in ("num_requests_running", "num_requests_waiting", "kv_cache_usage_perc")
        ]

    with simulator(*timing, "--max-num-seqs", 1, "--enable-kvcache") as sim:
        long = {"prompt": [5] * 64, "max_tokens": 100_000, "stream": True}
        with begin(sim, **long), contextlib.closing(begin_unanswered(sim, long)):
            eventually(lambda: gauges()[:2] == [1, 1])
            assert 0 < gauges()[2] < 1
        eventually(lambda: gauges() == [0, 0, 0])
        assert metrics(sim)['request_success_total{finished_reason="abort"}'] == 2


def begin_unanswered(sim, body):
    connection = http.client.HTTPConnection("127.0.0.1", sim.port, timeout=30)
    connection.request("POST", "/v1/completions", json.dumps({"ignore_eos": True, **body}))
    return connection


def test_prometheus_scrapes_it(tmp_path):
    def query(expression):
        with contextlib.suppress(OSError):
            answer = get(f"http://{address}/api/v1/query?query={urllib.parse.quote(expression)}")
            return json.loads(answer)["data"]["result"]

    model = 'a "model"\\with\nodd text'
    with simulator(*DELAYS, model=model) as sim:
        post(sim, prompt="one two", max_tokens=4)
        targets = [{"targets": [f"127.0.0.1:{sim.port}"]}]
        job = {"job_name": "sim", "scrape_interval": "500ms", "static_configs": targets}
        (tmp_path / "config.yaml").write_text(json.dumps({"scrape_configs": [job]}))
        address = f"127.0.0.1:{free_port()}"
        command = ["prometheus", "--config.file=config.yaml", "--storage.tsdb.path=data"]
        with subprocess.Popen([*command, f"--web.listen-address={address}"], cwd=tmp_path) as prometheus:
            try:
                [tokens] = eventually(lambda: query("vllm:generation_tokens_total"), seconds=90)
                [median] = query("histogram_quantile(0.5, vllm:time_to_first_token_seconds_bucket)")
            finally:
                prometheus.kill()
    assert (tokens["metric"]["model_name"], tokens["value"][1]) == (model, "4")
    assert float(median["value"][1]) == pytest.approx(0.05)

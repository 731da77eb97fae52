"""Server metrics from pages and query replies that the tests write."""

import base64
import json
import signal
import time
from contextlib import contextmanager

import pytest
from support.cloud import cloud_environment, service
from support.mock_server import mock_server
from support.program import inferometer
from support.runs import run, running

LOAD = ["--concurrency", 2, "--requests", 6]


def report(result, name="summary"):
    return json.loads((result.folder / f"{name}_prometheus_metrics.json").read_text())


def histogram(name, count, each, labels=""):
    """Of `count` observations of `each`, which is between 1 and 2 or over that."""
    below = {"1": 0, "2": count * (each <= 2), "+Inf": count}
    buckets = "".join(f'{name}_bucket{{le="{bound}",{labels}}} {n}\n' for bound, n in below.items())
    return f"{buckets}{name}_count{{{labels}}} {count}\n{name}_sum{{{labels}}} {count * each}\n"


def vllm(n, labels='model_name="mock-model"'):
    return (
        f"vllm:request_success_total{{{labels}}} {n}\nvllm:prompt_tokens_total{{{labels}}} {10 * n}\n"
        f"vllm:generation_tokens_total{{{labels}}} {3 * n}\nvllm:num_requests_waiting{{{labels}}} 4\n"
        f"vllm:kv_cache_usage_perc{{{labels}}} 0.25\n"
        + histogram("vllm:e2e_request_latency_seconds", n, 1.25, labels)
    )


PAGES = {
    "vllm": lambda n: vllm(n + 1000) + vllm(7 * n, 'model_name="another"'),
    "older vllm": lambda n: vllm(n).replace("_total", "").replace("kv_cache", "gpu_cache"),
    "vllm with underscores": lambda n: vllm(n).replace("vllm:", "vllm_"),
    # Its series appear with their first request.
    "sglang": lambda n: (
        "sglang:num_queue_reqs 4\nsglang:token_usage 0.25\n"
        + (n > 0)
        * (
            f"sglang:prompt_tokens_total {10 * n}\nsglang:generation_tokens_total {3 * n}\n"
            + histogram("sglang:e2e_request_latency_seconds", n, 1.25)
        )
    ),
    "tgi": lambda n: (
        f"tgi_request_success {n}\ntgi_queue_size 4\n"
        + histogram("tgi_request_input_length", n, 10)
        + histogram("tgi_request_generated_tokens", n, 3)
        + histogram("tgi_request_duration", n, 1.25)
    ),
}


@contextmanager
def server_with(page, reply_after=0):
    """Yields a model server, and a second one whose reply is `page` of the first's count of requests."""

    def script(reply):
        time.sleep(reply_after)
        reply.start_stream()
        reply.token(" one")
        reply.conclude(completion_tokens=1)

    with mock_server(script) as server, service(lambda call: page(len(server.requests))) as pages:
        yield server, pages


def scraping(*urls):
    return {"metrics": {"type": "scrape", "scrape": {"interval": 0.02, "urls": urls}}}


def scrape(page, code=0, reply_after=0, settings=None):
    with server_with(page, reply_after) as (server, pages):
        return run("--url", server.url, *LOAD, settings=scraping(pages.url) | (settings or {}), code=code)


@pytest.mark.parametrize("kind", PAGES)
def test_each_servers_names_give_the_same_figures_and_missing_ones_are_null(kind):
    written = report(scrape(PAGES[kind], reply_after=0.15, settings={"load.warmup.num_requests": 2}))
    figures, seconds = written["successes"], written["benchmark_time_seconds"]
    assert (figures["count"], written["problems"]) == (6, [])
    assert figures["prompt_len"] == {"mean": 10, "rate": pytest.approx(60 / seconds)}
    assert figures["output_len"]["mean"] == 3
    assert figures["queue_len"] == {"mean": 4}
    assert figures["request_latency"] == {"mean": 1.25, "median": 1.5, "p90": 1.9, "p99": 1.99}
    assert figures["kv_cache_usage_percentage"]["p99"] == (None if kind == "tgi" else 0.25)
    assert figures["time_to_first_token"] == dict.fromkeys(["mean", "median", "p90", "p99"])
    assert (figures["prefix_cache_hit_percent"], figures["corrupted_requests"]) == ({"mean": None}, None)


def test_a_series_that_begins_in_the_run_counts_from_zero():
    assert report(scrape(PAGES["sglang"]))["successes"]["count"] == 6


@pytest.mark.parametrize(
    ("counted", "words"), [(2, "12 requests (6 more than were"), (0.5, "3 requests (3 fewer than")]
)
def test_the_console_says_when_the_server_counted_other_requests(counted, words):
    assert words in scrape(lambda n: vllm(n * counted)).stdout


def test_a_restart_is_no_negative_count_and_is_reported():
    result = scrape(lambda n: vllm(1000 if n == 0 else n))
    assert report(result)["successes"]["count"] == 6
    assert "counters were reset" in report(result)["problems"][0]
    assert "incomplete" in result.stdout


@pytest.mark.parametrize(
    ("page", "words"), [(None, "HTTP 404"), ("<html>\n<p>Hello", "not a page of metrics")]
)
def test_a_page_that_cannot_be_read_stops_the_run_before_any_request(page, words):
    with server_with(lambda n: page) as (server, pages):
        result = run("--url", server.url, *LOAD, settings=scraping(pages.url), code=1)
    assert (words in result.stderr, server.requests) == (True, [])


def test_a_page_that_fails_during_the_run_costs_only_its_own_figures():
    result = scrape(lambda n: vllm(n) if n == 0 else (500, ""))
    assert result.summary["successes"]["count"] == 6
    assert report(result)["successes"]["count"] is None
    assert "HTTP 500" in report(result)["problems"][0]


def test_the_servers_key_goes_to_no_other_host_and_a_login_to_no_file():
    with server_with(vllm) as (server, pages):
        urls = [f"{pages.url}/a", pages.url.replace("//", "//user:pass-word@") + "/b"]
        result = run("--url", server.url, *LOAD, "--server.api_key", "the-key", settings=scraping(*urls))
    assert {(call.path, call.headers.get("authorization")) for call in pages.calls} == {
        ("/a", None),
        ("/b", "Basic " + base64.b64encode(b"user:pass-word").decode()),
    }
    assert not any(b"pass-word" in path.read_bytes() for path in result.folder.iterdir())


def test_report_rebuilds_the_same_files(tmp_path):
    result = scrape(vllm, settings={"report.prometheus.per_stage": True})
    rebuilt = inferometer("report", result.folder, "--out", "again")
    for name in ("server_metrics", "summary_prometheus_metrics", "stage_0_prometheus_metrics"):
        assert (tmp_path / f"again/{name}.json").read_text() == (result.folder / f"{name}.json").read_text()
    assert "6 requests" in rebuilt.stdout.partition("Server says")[2]
    windowed = inferometer("report", result.folder, "--out", "part", "--from", "0s")
    assert "over whole stages, not the window: 6 requests" in windowed.stdout


def asking(url, **keys):
    return {"metrics": {"type": "prometheus", "prometheus": {"url": url, "scrape_interval": 0.1, **keys}}}


def stored(server, skew=0):
    """Answers as a Prometheus that scrapes `server` every 50 ms, by a clock that is `skew` ahead."""
    offset = time.time() + skew - time.monotonic()

    def answer(call):
        now = time.monotonic()
        if call.query["query"] == "time()":
            return {"data": {"result": [now + offset, "0"]}}
        if not call.query["query"].startswith("vllm:request_success_total{"):
            return {"data": {"result": []}}
        times = [tick / 20 for tick in range(int(now * 20) - 200, int(now * 20))]
        values = [[at + offset, str(sum(seen.at <= at for seen in server.requests))] for at in times]
        return {"data": {"result": [{"metric": {}, "values": values}]}}

    return answer


def test_a_prometheus_with_another_clock_is_asked_about_the_detected_model():
    with mock_server() as server, service(stored(server, skew=-90)) as prometheus:
        settings = asking(prometheus.url, filters=['pod = "a"']) | {"load.warmup.num_requests": 3}
        result = run("--url", server.url, *LOAD, settings=settings)
    assert (report(result)["successes"]["count"], report(result)["problems"]) == (6, [])
    assert '{model_name="mock-model",pod="a"}' in prometheus.calls[-1].query["query"]


def test_googles_service_is_asked_with_the_machines_project_and_token(tmp_path):
    def answer(call):
        if call.path == "/v1/projects/our-project/location/global/prometheus/api/v1/query":
            return queries(call) if call.headers["authorization"] == "Bearer the-token" else (401, "")
        return "our-project" if call.path.endswith("/project-id") else {"access_token": "the-token"}

    with mock_server() as server, service(answer) as google:
        queries = stored(server)
        settings = asking(None, google_managed=True)
        result = run(
            "--url", server.url, *LOAD, settings=settings, env=cloud_environment(google.url, tmp_path)
        )
    assert (report(result)["source"], report(result)["successes"]["count"]) == ("google_managed", 6)


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ((422, {"error": "too many samples"}), "HTTP 422: too many samples"),
        ("<html>", "not that of Prometheus"),
        ({"data": {"result": [{"metric": {}, "values": [[1, "NaN"]]}]}}, "has no vllm series"),
    ],
)
def test_a_prometheus_without_answers_gives_nulls_and_says_why(reply, words):
    with mock_server() as server, service(lambda call: reply) as prometheus:
        result = run("--url", server.url, *LOAD, settings=asking(prometheus.url))
    assert report(result)["successes"]["count"] is None
    assert words in report(result)["problems"][0]
    assert words in result.stderr


def test_a_signal_ends_the_wait_for_a_scrape():
    with (
        mock_server() as server,
        service(
            lambda call: {"data": {"result": [] if "{" in call.query["query"] else [time.time(), "0"]}}
        ) as empty,
        running("--url", server.url, *LOAD, settings=asking(empty.url, scrape_interval=600)) as (process, _),
    ):
        deadline = time.monotonic() + 30
        while len(empty.calls) < 2 and time.monotonic() < deadline:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
    assert (process.returncode, server.requests) == (130, [])

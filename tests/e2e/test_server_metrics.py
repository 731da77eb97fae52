"""Server metrics from pages and query replies that the tests write."""

import base64
import itertools
import json
import signal
import time
from contextlib import contextmanager

import pytest
from support import native_histograms
from support.cloud import cloud_environment, service
from support.mock_server import mock_server
from support.program import inferometer
from support.prometheus import INTERVAL, prometheus, query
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


def dynamo(n, model):
    labels = f'model="{model}"'
    return (
        f'dynamo_frontend_requests_total{{{labels},status="success"}} {n}\n'
        f'dynamo_frontend_requests_total{{{labels},status="error"}} {2 * n}\n'
        f"dynamo_frontend_output_tokens_total{{{labels}}} {3 * n}\n"
        f"dynamo_frontend_queued_requests{{{labels}}} 4\ndynamo_frontend_active_requests{{{labels}}} 9\n"
        + histogram("dynamo_frontend_input_sequence_tokens", n, 10, labels)
        + histogram("dynamo_frontend_request_duration_seconds", n, 1.25, labels)
    )


def sglang_ranks(n):
    """Two data-parallel groups of two tensor-parallel ranks and two pipeline stages, with two priorities."""
    page = histogram("sglang:e2e_request_latency_seconds", n, 1.25, 'model_name="mock-model"')
    for tp, pp in itertools.product(range(4), range(2)):
        rank = f'model_name="mock-model",dp_rank="{tp // 2}",tp_rank="{tp}",pp_rank="{pp}"'
        for priority, count in ("", 3), ("0", 1), ("1", 2):
            page += f'sglang:num_running_reqs{{{rank},priority="{priority}"}} {count}\n'
        page += f'sglang:num_queue_reqs{{{rank},priority=""}} 5\n'
        page += f"sglang:num_retracted_requests_total{{{rank}}} {n}\n"
        page += histogram("sglang:queue_time_seconds", n, 1.5, rank)
    return page


def llama_cpp(n):
    return (
        f"llamacpp:prompt_tokens_total {4 * n}\nllamacpp:prompt_tokens_cached_total {6 * n}\n"
        "llamacpp:requests_deferred 0\n"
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
    "trtllm": lambda n: vllm(n).replace("vllm:", "trtllm_").replace("usage_perc", "utilization"),
    "dynamo": lambda n: dynamo(n, "mock-model") + dynamo(7 * n, "another"),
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
    assert figures["kv_cache_usage_percentage"]["p99"] == (None if kind in ("tgi", "dynamo") else 0.25)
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
    with mock_server() as server, service(stored(server, skew=-90)) as store:
        settings = asking(store.url, filters=['pod = "a"']) | {"load.warmup.num_requests": 3}
        result = run("--url", server.url, *LOAD, settings=settings)
    assert (report(result)["successes"]["count"], report(result)["problems"]) == (6, [])
    assert '{model_name="mock-model",pod="a"}' in store.calls[-1].query["query"]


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
        ({"data": {"result": [{"metric": {}, "values": [[1, "NaN"]]}]}}, "has no known series"),
    ],
)
def test_a_prometheus_without_answers_gives_nulls_and_says_why(reply, words):
    with mock_server() as server, service(lambda call: reply) as store:
        result = run("--url", server.url, *LOAD, settings=asking(store.url))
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


def by_both_routes(page, server_type):
    """The reports of a run that scrapes `page`, and of one that asks a real Prometheus."""
    with server_with(page, reply_after=0.3) as (server, pages), prometheus(pod=pages.url) as url:
        for source in scraping(pages.url), asking(url, scrape_interval=INTERVAL):
            yield report(run("--url", server.url, "--server.type", server_type, *LOAD, settings=source))


def test_sglangs_ranks_and_priorities_count_once_and_its_groups_add_up():
    for written in by_both_routes(sglang_ranks, "sglang"):
        figures = written["successes"]
        assert (figures["num_requests_running"], figures["queue_len"]) == ({"mean": 6}, {"mean": 10})
        assert (figures["num_preemptions_total"]["mean"], figures["request_queue_time"]["mean"]) == (12, 1.5)


def test_llama_cpps_prompts_include_what_it_had_cached():
    for written in by_both_routes(llama_cpp, "llamacpp"):
        figures = written["successes"]
        assert figures["prompt_len"]["rate"] * written["benchmark_time_seconds"] == pytest.approx(
            60, rel=1e-4
        )
        assert figures["prompt_tokens_cached"] == 36


def test_behind_a_gateway_dynamo_is_found_and_its_queued_requests_are_not_running():
    for written in by_both_routes(PAGES["dynamo"], "generic"):
        figures = written["successes"]
        assert (figures["count"], figures["prompt_len"]["mean"]) == (6, 10)
        assert (figures["num_requests_running"], figures["queue_len"]) == ({"mean": 5}, {"mean": 4})


def test_native_histograms_give_the_same_figures_as_prometheus_does():
    name = "sglang:e2e_request_latency_seconds"
    earlier, ours = [0.01] * 50, [0.2, 0.2, 1.3, 1.3, 1.3, 40]

    def page(n):
        families = native_histograms.gauge("sglang:num_queue_reqs", "mock-model", 0)
        families += native_histograms.histogram(name, "mock-model", earlier + ours[:n])
        return 200, families, {"Content-Type": native_histograms.CONTENT_TYPE}

    with (
        server_with(page, reply_after=0.2) as (server, pages),
        prometheus("--enable-feature=native-histograms", pod=pages.url) as url,
    ):
        source = asking(url, scrape_interval=INTERVAL)
        figures = report(run("--url", server.url, "--server.type", "sglang", *LOAD, settings=source))[
            "successes"
        ]
        assert query(url, f"{name}_count") == []
        theirs = [query(url, f"histogram_quantile({(50 + 6 * q) / 56}, {name})")[0] for q in (0.5, 0.9)]
    assert (figures["count"], figures["request_latency"]["mean"]) == (6, pytest.approx(sum(ours) / 6))
    assert [figures["request_latency"][key] for key in ("median", "p90")] == pytest.approx(theirs, rel=0.01)


@pytest.mark.parametrize("from_file", [False, True])
def test_prometheus_gets_a_token_and_a_tenant_which_reach_no_file(from_file, tmp_path):
    token, tenant = "tok-27182818", {"X-Scope-OrgID": "blue"}
    (tmp_path / "token").write_text(token + "\n")
    keys = {"headers": tenant | {"Authorization": f"Bearer {token}"}}
    if from_file:
        keys = {"headers": tenant, "bearer_token_file": "token"}

    with mock_server() as server, service(stored(server)) as store:
        results = [run("--url", server.url, *LOAD, settings=asking(store.url, **keys))]
    assert report(results[0])["successes"]["count"] == 6
    sent = {(call.headers["authorization"], call.headers["x-scope-orgid"]) for call in store.calls}
    assert sent == {(f"Bearer {token}", "blue")}
    assert not any("authorization" in seen.headers for seen in server.requests)

    with mock_server() as server, service(lambda call: (401, f"no such token: {token}")) as store:
        results.append(run("--url", server.url, *LOAD, settings=asking(store.url, **keys)))
    assert "HTTP 401: no such token" in report(results[1])["problems"][0]
    for result in results:
        assert token not in result.stdout + result.stderr
        assert not any(token.encode() in path.read_bytes() for path in result.folder.iterdir())


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"bearer_token_file": "absent"}, "bearer_token_file cannot be used"),
        ({"bearer_token_file": "token", "headers": {"authorization": "Bearer b"}}, "a second way to log in"),
        ({"headers": {"X-Scope-OrgID": "a\nb: c"}}, "X-Scope-OrgID"),
    ],
)
def test_credentials_for_prometheus_that_cannot_work_are_refused(keys, words, tmp_path):
    (tmp_path / "token").write_text("tok-27182818")
    with mock_server() as server:
        result = run("--url", server.url, *LOAD, settings=asking(server.url, **keys), code=None)
    assert words in result.stderr.replace('"', "")
    assert server.requests == []

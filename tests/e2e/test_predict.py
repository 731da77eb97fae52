"""`predict`, `size` and `search` in virtual time, with a profile whose times can be worked out by hand."""

import html
import json
import random
import re
import shlex
from pathlib import Path

import pytest
from support.program import ROOT, inferometer
from support.runs import OFFLINE, run

PROFILE = ("--profile", "replica.yaml")
LENGTHS = ("--input-len", 100, "--output-len", 11)
SLO = ("--slo", "ttft.p99 < 300ms")


def write_profile(name="replica.yaml", step=0.01, **engine):
    """A step takes 10 ms, plus 1 ms for each decoder and 0.1 ms for each prompt token."""
    costs = {"overhead": step, "per_prefill_token": 1e-4, "per_decode_token": 1e-3}
    engine = {"request_overhead": 0, "max_num_seqs": 8, "prefix_cache": True, **engine}
    Path(name).write_text(json.dumps({"version": 1, "step": costs, "engine": engine}))


@pytest.fixture(autouse=True)
def _profile(_own_working_directory):
    write_profile()


def write_trace(*hourly_rates, seconds=20):
    """Each hour has its rate for its first seconds."""
    rng = random.Random(1)
    times = [3600 * hour + i / rate for hour, rate in enumerate(hourly_rates) for i in range(rate * seconds)]
    rows = (f"{time:.4f},{rng.randint(50, 400)},{rng.randint(10, 90)}\n" for time in times)
    Path("trace.csv").write_text("timestamp_s,input_length,output_length\n" + "".join(rows))
    return "--trace", "trace.csv"


def predict(*flags, **options):
    return run("predict", *PROFILE, "--seed", 1, *flags, **options)


def mean_ms(summary, metric):
    return 1000 * summary["successes"]["latency"][metric]["mean"]


def sized(result):
    return json.loads((result.folder / "size.json").read_text())


def test_an_hour_takes_no_time_and_every_output_says_that_it_was_predicted():
    result = predict("--rate", 1, "--load.arrival", "even", "--duration", "1h", *LENGTHS, "--csv")
    summary = result.summary
    assert summary["successes"]["count"] == 3600
    assert mean_ms(summary, "time_to_first_token") == pytest.approx(20, abs=1e-3)
    for metric in ("time_per_output_token", "inter_token_latency"):
        assert mean_ms(summary, metric) == pytest.approx(11, abs=1e-3)
    assert summary["validity"]["verdict"] == "valid"
    interval = summary["prediction"]["intervals"]["ttft.mean"]
    assert interval["low"] < interval["value"] < interval["high"]
    assert summary["prediction"]["caveat"] in result.said
    assert "Predicted, not measured" in result.said
    assert "Predicted, not measured" in (result.folder / "report.html").read_text()
    assert summary["predicted"]
    assert ",predicted\n" in (result.folder / "per_stage_metrics.csv").read_text()
    comparison = inferometer("compare", result.folder, predict("--rate", 1, *LENGTHS).folder, code=None)
    assert "was predicted, not measured" in " ".join((comparison.stdout + comparison.stderr).split())


def test_a_predictions_files_never_pass_as_measured():
    folder = predict("--rate", 2, "--duration", "1m", *LENGTHS).folder
    for peer in ("vllm", "aiperf"):
        inferometer("report", folder, "--as", peer, "--out", peer)
        assert json.loads(Path(f"{peer}/summary_as_{peer}.json").read_text())["predicted"]
    for file in (folder / "summary_lifecycle_metrics.json", "vllm/summary_as_vllm.json"):
        compared = inferometer("compare", file, folder, code=None)
        assert " ".join((compared.stdout + compared.stderr).split()).count("predicted, not measured") == 2
        assert "is a prediction" in inferometer("sim", "fit", file, code=1).stderr
        assert "Predicted, not measured" in inferometer("report", file, "--out", "alone").stdout
        inferometer("report", folder, file, "--out", "both")
        points = json.loads(Path("both/study.json").read_text())["points"]
        assert [point["predicted"] for point in points] == [True, True]
    assert inferometer("explain", folder).stdout.startswith("Predicted")
    assert json.loads(inferometer("explain", folder, "--json").stdout)["predicted"]


@pytest.mark.parametrize("seconds", [60, 2000])  # The second has more requests than a stage keeps.
def test_idle_and_quiet_hours_do_not_thin_the_load_that_requests_met(seconds):
    quiet = range(0, 36_000, 10)
    rows = (f"{time},100,11\n" for time in (*quiet, *(72_000 + i / 40 for i in range(40 * seconds))))
    Path("trace.csv").write_text("timestamp_s,input_length,output_length\n" + "".join(rows))
    profile = json.loads(Path("replica.yaml").read_text())
    profile["engine"]["max_num_seqs"] = 64
    loads = [{"input_tokens": 100, "output_tokens": 11, "in_flight": 2}]
    profile["measured"] = {"ttft_error": 0.05, "tpot_error": 0.05, "loads": loads}
    Path("replica.yaml").write_text(json.dumps(profile))
    summary = predict("--trace", "trace.csv").summary
    in_flight = round(40 * summary["successes"]["latency"]["request_latency"]["p90"])
    assert f"{in_flight} requests in flight (measured: 2 to 2)" in summary["prediction"]["outside"]


def test_a_study_takes_a_profile():
    flags = ("--vary", "predict.replicas=1,2", "--rate", 2, *LENGTHS)
    points = json.loads((run("study", *PROFILE, *flags).folder / "study.json").read_text())["points"]
    assert [point["predicted"] for point in points] == [True, True]


def test_a_stored_prediction_opens_whole():
    stored = ROOT / "tests/fixtures/run-v1-predicted"
    inferometer("report", stored, "--out", "again")
    summary = json.loads(Path("again/summary_lifecycle_metrics.json").read_text())
    assert (
        summary["prediction"]["replicas"]
        == json.loads((stored / "size.json").read_text())["best"]["replicas"]
    )
    assert mean_ms(summary, "inter_token_latency") == pytest.approx(11)


def test_reports_are_rebuilt_from_the_records_and_exports_have_every_token():
    per_request = {"report.request_lifecycle.per_request": True}
    result = predict(*write_trace(10), "--replicas", 2, settings=per_request)
    Path("replica.yaml").unlink()
    inferometer("report", result.folder, "--out", "again")
    assert json.loads(Path("again/summary_lifecycle_metrics.json").read_text()) == result.summary
    for request in result.report("per_request"):
        reply = request["info"]["response_metrics"]
        assert len(set(reply["output_token_times"])) == reply["output_tokens"]


def test_the_requests_are_those_of_a_real_run_and_its_server_is_left_alone():
    lengths = {"type": "uniform", "min": 20, "max": 200}
    config = {"server": {"type": "vllm", "base_url": "http://127.0.0.1:1"}, "api": {"streaming": True}}
    config["data"] = {"type": "random", "input_distribution": lengths, "output_distribution": lengths}
    config["load"] = {"type": "poisson", "base_seed": 1, "stages": [{"rate": 50, "duration": 0.4}] * 2}
    config["load"] |= {"interval": 0, "warmup": {"num_requests": 3}}
    Path("run.yaml").write_text(json.dumps(config))
    quick = {"server.sim.time_to_first_token": 0, "server.sim.inter_token_latency": 0}
    real = run("-c", "run.yaml", "--server.type", "sim", "--no-strict", settings=quick)

    def requests(result):
        keys = ("phase", "stage", "index", "client_prompt_tokens", "max_tokens")
        return sorted([record[key] for key in keys] for record in result.records)

    predicted = predict("-c", "run.yaml")
    assert requests(predicted) == requests(real)
    assert "leaves out server.base_url" in predicted.stderr


def test_a_closed_loop_is_shared_among_the_replicas():
    one = predict("--concurrency", 4, "--requests", 40, *LENGTHS).summary
    two = predict("--concurrency", 4, "--requests", 40, *LENGTHS, "--replicas", 2).summary
    assert [round(mean_ms(side, "time_per_output_token")) for side in (one, two)] == pytest.approx(
        [15, 13], abs=1
    )
    assert two["load_summary"]["peak_in_flight"] == 4


def test_a_prefill_pool_adds_its_transfer():
    flags = ("--concurrency", 1, "--requests", 5, *LENGTHS, "--prefill-replicas", 1)
    summary = predict(
        *flags, "--predict.transfer_latency", "4ms", "--predict.transfer_per_token", 1e-5
    ).summary
    assert mean_ms(summary, "time_to_first_token") == pytest.approx(20 + 5 + 11, abs=1e-3)


def test_a_prefix_aware_router_keeps_a_conversation_with_its_history():
    turns = {"num_conversations": 7, "shared_system_prompt_len": 0}
    turns |= {"tool_call_latency_sec": {"type": "uniform", "min": 1, "max": 5}}
    settings = {"data": {"type": "conversation_replay", "conversation_replay": turns}}
    settings |= {
        "load.type": "trace_session_replay",
        "load.stages": [{"concurrent_sessions": 7, "num_sessions": 14}],
    }

    def hits(*flags):
        result = predict(*flags, settings=settings)
        assert [session["outcome"] for session in result.sessions] == ["success"] * 14
        return result.summary["prefix_cache"]["hit_rate"]

    alone = hits()
    assert hits("--replicas", 4, "--router", "prefix_aware") == pytest.approx(alone, abs=0.03)
    assert hits("--replicas", 4) < alone - 0.2


@pytest.mark.parametrize("source", ["hashed trace", "shared prefix", "dataset"])
def test_prompts_that_start_alike_hit_the_cache(source):
    rows = [{"timestamp": 1000 * i, "input_length": 1024, "output_length": 2} for i in range(20)]
    Path("t.jsonl").write_text(
        "\n".join(json.dumps(row | {"hash_ids": [0, 1 + i]}) for i, row in enumerate(rows))
    )
    Path("d.jsonl").write_text(
        "\n".join(json.dumps({"prompt": "the " * 500 + f"{i} " + "of " * 500}) for i in range(20))
    )
    prefix = {"num_groups": 1, "num_prompts_per_group": 20, "system_prompt_len": 512, "question_len": 512}
    loop = ("--concurrency", 1, "--requests", 20)
    flags = {
        "hashed trace": ("--trace", "t.jsonl"),
        "shared prefix": (*loop, "--data", json.dumps({"type": "shared_prefix", "shared_prefix": prefix})),
        "dataset": (*loop, "--dataset", "d.jsonl"),
    }[source]
    assert predict(*flags).summary["prefix_cache"]["hit_rate"] == pytest.approx(0.46, abs=0.03)


def test_timeouts_happen_in_virtual_time():
    flags = ("--concurrency", 1, "--requests", 10, *LENGTHS)
    timed_out = predict(*flags, "--load.request_timeout", "100ms", code=4).records
    assert {(r["error"]["type"], r["end_ns"] - r["start_ns"]) for r in timed_out} == {("TimeoutError", 10**8)}
    stalled = predict(*flags, "--load.stall_timeout", "15ms", code=4).records
    assert all("stalled" in record["error"]["message"] for record in stalled)
    assert predict(*flags, "--load.stall_timeout", "50ms").summary["failures"]["count"] == 0


def test_some_users_hang_up_and_a_warm_up_may_outlast_its_stage():
    settings = {
        "load.cancellation": {"share": 0.5, "after": 0.05},
        "load.warmup": {"num_requests": 4, "drain_timeout": 0},
    }
    records = predict("--concurrency", 4, "--requests", 40, *LENGTHS, settings=settings).records
    hung_up = [record for record in records if record["outcome"] == "cancelled"]
    assert 10 < len(hung_up) < 30
    assert {record["end_ns"] - record["start_ns"] for record in hung_up} == {50_000_000}
    assert len(records) == 44


def test_size_gives_the_fewest_replicas_that_pass_and_those_of_each_hour():
    load = (*write_trace(5, 0, 30), *SLO)
    result = run("size", *PROFILE, *load, "--hourly-price", 2.5)
    answer = sized(result)
    best = answer["best"]
    predict(*load, "--replicas", best["replicas"])
    predict(*load, "--replicas", best["replicas"] - 1, code=3)
    for speed, code in ((1 + best["headroom"], 0), (1.06 * (1 + best["headroom"]), 3)):
        predict(*load, "--replicas", best["replicas"], "--load.trace.speed", speed, code=code)
    assert [(hour["requests"], hour["replicas"]) for hour in answer["hours"]] == [
        (100, 1),
        (0, 0),
        (600, best["replicas"]),
    ]
    tokens = result.summary["successes"]["output_tokens"]["total"]
    assert best["cost_per_million_output_tokens"] == pytest.approx(
        2.5 * best["replicas"] * 2e6 / tokens, rel=0.01
    )
    assert best["uncertain"]
    assert best["replicas_if_slower"] > best["replicas"]
    *screen, command = result.stdout.splitlines()
    assert max(map(len, screen)) <= 80
    assert command == answer["confirm"]

    page = (result.folder / "report.html").read_text()
    assert f"<div class='verdict warning'><p>{answer['message']}" in html.unescape(page)
    assert f"{int(100 * best['headroom'])}% more requests" in page
    hours = json.loads(html.unescape(re.search("data-chart='([^']*)'", page)[1]))["series"][0]["points"]
    assert [point[1] for point in hours] == [1, 0, best["replicas"]]
    inferometer("report", result.folder)
    assert (result.folder / "report.html").read_text() == page
    inferometer("report", result.folder, "--slo", "ttft.p99 < 1h", "--out", "other")
    assert "the fewest" not in Path("other/report.html").read_text()


def test_an_overloaded_fleet_is_a_doubt_and_has_no_headroom():
    load = (*write_trace(12, seconds=30), "--slo", "request_latency.p99 < 1h")
    result = run("size", *PROFILE, *load)
    best = sized(result)["best"]
    assert (best["replicas"], best["overloaded"], best["uncertain"], best["headroom"]) == (
        1,
        True,
        True,
        None,
    )
    assert "[overloaded]" in result.said
    assert "Headroom none" in result.said
    assert "[overloaded]" not in predict(*load, "--replicas", best["replicas_to_keep_up"]).said
    assert "[overloaded]" in predict(*load, "--replicas", best["replicas_to_keep_up"] - 1).said


def test_size_blames_a_small_prefill_pool_and_counts_both_pools():
    # A prefill replica reads under 10 of these prompts a second.
    load = ("--rate", 25, "--load.arrival", "even", "--input-len", 1000, "--output-len", 2, "--duration", 20)
    flags = ("size", *PROFILE, *load, *SLO, "--prefill-replicas")
    result = run(*flags, 1, code=3)
    assert "The prefill pool of 1 is too small" in result.said
    assert sized(result)["enough_pools"] == {"prefill_replicas": 3, "replicas": 1}
    assert "with 4 real replicas (3 prefill, 1 decode)" in run(*flags, 3).said


def test_the_confirming_command_is_a_real_run_of_the_same_load():
    answer = sized(run("size", *PROFILE, "--rate", 20, "--seed", 1, "--slo", "ttft.p99 < 5m"))
    # One serves 6 a second. Three would meet the target, but with a growing queue.
    assert answer["best"]["replicas"] == 4
    command = shlex.split(answer["confirm"].replace("http://ROUTER:PORT", "http://127.0.0.1:1"))
    config = inferometer("validate", *command[1:], "--print").stdout
    assert "predict: null" in config
    assert "ttft.p99 < 5m" in config


def test_a_wide_margin_is_not_uncertain():
    assert not sized(run("size", *PROFILE, "--rate", 1, "--slo", "ttft.p99 < 30s"))["best"]["uncertain"]


def test_of_several_profiles_size_takes_the_cheapest():
    write_profile("slow.yaml", step=0.03)
    flags = ("size", *PROFILE, "--profile", "slow.yaml", *write_trace(30), *SLO)
    for price, cheapest in ((1, "slow.yaml"), (9, "replica.yaml")):
        result = run(*flags, "--hourly-price", 10, "--hourly-price", price)
        assert sized(result)["best"]["profile"] == result.summary["prediction"]["profile"] == cheapest


def test_a_target_that_no_fleet_meets_fails():
    result = run("size", *PROFILE, *write_trace(5), "--slo", "tpot.p50 < 10ms", code=3)
    assert sized(result)["best"] is None
    assert "No fleet is enough" in result.said


def test_search_finds_the_speed_of_a_trace():
    load = (*write_trace(4, seconds=60), *SLO)
    found = json.loads((run("search", *PROFILE, *load).folder / "search.json").read_text())
    assert (found["varies"], found["outcome"], found["predicted"]) == ("speed", "found", True)
    assert found["best"]["requests"] == 240
    predict(*load, "--load.trace.speed", found["best"]["value"])
    predict(*load, "--load.trace.speed", found["lowest_failing"], code=3)


def test_search_speeds_a_trace_up_on_a_server():
    flags = (
        "--server.type",
        "sim",
        "--server.sim.inter_token_latency",
        0,
        "--load.interval",
        0,
        "--no-strict",
    )
    trace = (*write_trace(10, seconds=2), "--load.trace.speed", 4, "--max", 8)
    result = run("search", *flags, *trace, "--slo", "ttft.p50 < 10s")
    spans = [result.report(f"stage_{n}")["load_summary"]["requested_rate"] for n in (0, 1)]
    assert spans == pytest.approx([40, 80], rel=0.1)


@pytest.mark.parametrize(
    ("flags", "code", "words"),
    [
        (("predict",), 2, "needs a profile"),
        (("predict", "--profile", "absent.yaml"), 1, "no profile or file"),
        (("predict", *PROFILE, "--replicas", 0), 2, "replicas"),
        (("predict", *PROFILE, "--router", "random"), 2, "least_loaded"),
        (("predict", *PROFILE, "--predict.transfer_latency", 1), 1, "only with prefill replicas"),
        (("predict", *PROFILE, "--api.type", "rerank"), 1, "cannot predict"),
        (("predict", *PROFILE, "--input-len", 200_000), 1, "cannot fit"),
        (("predict", *PROFILE, "--concurrency", 2_000_000), 1, "at most 1,000,000"),
        (("predict", *PROFILE, "--url", "http://127.0.0.1:1"), 2, "--url does not go with --profile"),
        (("size", *PROFILE), 2, "needs a target"),
        (
            ("size", *PROFILE, *SLO, "--hourly-price", 1, "--hourly-price", 2),
            2,
            "2 prices do not fit 1 profile",
        ),
    ],
)
def test_what_cannot_be_predicted_is_refused(flags, code, words):
    assert words in inferometer(*flags, "--out", "reports", code=code, env=OFFLINE).stderr
    assert not Path("reports").exists()


def test_a_tool_call_is_as_long_as_the_recorded_one_and_not_as_its_allowance():
    agents = ("-c", ROOT / "examples/synthetic_agentic.yaml")
    widened = {"data.synthetic_agentic.override_tool_call_max_tokens": True}
    lengths = predict(*agents, settings=widened).summary["successes"]["output_tokens"]
    assert lengths == predict(*agents).summary["successes"]["output_tokens"]
    assert lengths["max"] < 4096


def test_a_gateways_log_is_predicted_with_the_lengths_and_tenants_of_its_rows():
    row = {"call_type": "acompletion", "prompt_tokens": 250, "completion_tokens": 16}
    rows = (row | {"startTime": 1772442000 + n / 4, "end_user": f"user{n % 2}"} for n in range(40))
    Path("log.jsonl").write_text("\n".join(map(json.dumps, rows)))
    records = predict("--replay", "log.jsonl").records
    usage = {"prompt_tokens": 250, "completion_tokens": 16, "cached_tokens": 0}
    assert [record["usage"] for record in records] == [usage] * 40
    assert {record["tags"]["tenant"] for record in records} == {"user0", "user1"}

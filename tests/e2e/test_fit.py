"""Fitting a profile to tables, runs, studies and other tools' results, and predicting a table."""

import csv
import json
from pathlib import Path

import pytest
import yaml
from support.program import ROOT, inferometer
from support.runs import OFFLINE, run
from support.sim import simulator
from support.sim_metrics import metrics, post

TRUTH = "llama-3.1-8b-a100"
HEADER = "load,level,input_tokens,output_tokens"
LOADS = [
    f"concurrency,{level},{lengths}"
    for lengths in ("200,50", "1500,50", "200,300")
    for level in (1, 2, 4, 8, 24)
]


def write(name, *lines):
    Path(name).write_text("\n".join(lines) + "\n")
    return name


def predicted(profile, points):
    return list(
        csv.DictReader(inferometer("predict", "--profile", profile, "--points", points).stdout.splitlines())
    )


def measurements():
    lines = [f"{load},0.2,4" for load in LOADS]
    return predicted(TRUTH, write("loads.csv", HEADER + ",length_spread,requests_per_slot", *lines))


def as_table(name, rows):
    columns = [*HEADER.split(","), "length_spread", "requests_per_slot", "ttft_mean_ms", "tpot_mean_ms"]
    return write(name, ",".join(columns), *(",".join(row[key] for key in columns) for row in rows))


def test_a_profile_fitted_to_eight_points_predicts_the_others_within_its_intervals():
    truth = measurements()
    fitted = inferometer("sim", "fit", as_table("eight.csv", truth[::2]), "--max-num-batched-tokens", 2048)
    assert "with each load held out in turn" in " ".join(fitted.stdout.split())
    rest = predicted("eight.profile.yaml", as_table("rest.csv", truth[1::2]))
    for real, ours in zip(truth[1::2], rest, strict=True):
        for column, within in (("ttft_mean_ms", 0.15), ("tpot_mean_ms", 0.04)):
            assert float(ours[column]) == pytest.approx(float(real[column]), rel=within)
            assert float(ours[f"{column}_low"]) < float(real[column]) < float(ours[f"{column}_high"])
    assert rest[0]["outside"] == ""
    [beyond] = predicted("eight.profile.yaml", write("far.csv", HEADER, "concurrency,100,200,50"))
    assert "100 requests in flight (measured: 1 to 24)" in beyond["outside"]
    assert "no measurement checks this profile" in truth[0]["outside"]


def test_points_a_predicted_run_and_the_live_simulator_agree():
    profile = ROOT / "tests/fixtures/sim/profile-v2.yaml"
    [row] = predicted(
        profile, write("one.csv", HEADER + ",length_spread,requests", "concurrency,4,400,20,0,16")
    )
    load = ["--concurrency", 4, "--requests", 16, "--input-len", 400, "--output-len", 20, "--no-strict"]
    virtual = run("predict", "--profile", profile, *load)
    live = run("--server.type", "sim", "--server.sim.profile", profile, *load)
    for column, metric in (
        ("ttft_mean_ms", "time_to_first_token"),
        ("tpot_mean_ms", "time_per_output_token"),
    ):
        means = [1000 * each.summary["successes"]["latency"][metric]["mean"] for each in (virtual, live)]
        assert means[0] == pytest.approx(float(row[column]), rel=1e-3)
        assert means[1] == pytest.approx(float(row[column]), rel=0.3)


def test_a_table_from_a_spreadsheet_gives_the_same_prediction_and_its_text_stays_text():
    [clean] = predicted(TRUTH, write("clean.csv", HEADER, "poisson,2.5,1200,40"))
    text = "\ufeffMy sweep\r\n\r\nNote;Load;Level;Input Tokens;Output Tokens\r\n"
    text += "=1+1;Poisson;2,5;1200;40\r\n;;;;\r\n"
    Path("saved.csv").write_text(text, newline="")
    [saved] = predicted(TRUTH, "saved.csv")
    assert (saved["Level"], saved["Note"], saved["ttft_mean_ms"]) == ("2.5", "'=1+1", clean["ttft_mean_ms"])


RESULTS = HEADER + ",ttft_mean_ms,tpot_mean_ms"


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([HEADER, "rate,1,10,10"], "p.csv:1: error: has no column ttft_mean_ms"),
        ([RESULTS, "burst,1,10,10,5,5"], 'p.csv:2: error: load "burst" is not'),
        ([RESULTS, "concurrency,1.5,10,10,5,5"], "level 1.5 is not a whole number"),
        ([RESULTS, "rate,1,10,10,-5,5"], 'ttft_mean_ms "-5" is not from 0'),
        ([RESULTS, "rate,1,,10,5,5"], "input_tokens is blank"),
        ([RESULTS, "rate,1,1,024,10,5,5"], "has 7 cells, and the header 6"),
        ([RESULTS + ",series", "rate,1,9,9,5,5,a", "rate,1,9,9,5,5,b"], "--series: 'a', 'b'"),
        ([RESULTS + ",tpot_mean_ms_low", "rate,1,9,9,5,5,4"], "holds predictions"),
        (["hello"], "has no header"),
    ],
)
def test_a_faulty_table_is_refused_by_line(lines, message):
    assert message in inferometer("sim", "fit", write("p.csv", *lines), code=1).stderr
    assert not Path("p.profile.yaml").exists()


def test_only_a_profile_is_overwritten_and_one_load_checks_nothing():
    table = write("p.csv", RESULTS + ",series", "concurrency,1,9,9,5,2,a", "concurrency,1,9,9,500,200,b")
    assert (
        "is not a profile" in inferometer("sim", "fit", table, "--series", "b", "--out", table, code=1).stderr
    )
    for _ in range(2):
        assert "not tested on other loads" in inferometer("sim", "fit", table, "--series", "b").stdout
    again = inferometer("predict", "--profile", "p.profile.yaml", "--points", table)
    assert "no measurement checks this profile" in again.stderr
    assert float(next(csv.DictReader(again.stdout.splitlines()))["tpot_mean_ms"]) == pytest.approx(
        200, rel=0.03
    )


def test_a_profile_in_the_way_is_kept():
    table = write("p.csv", RESULTS, "concurrency,1,9,9,5,2")
    for _ in range(2):
        inferometer("sim", "fit", table, "--out", "keep.yaml")
    assert not Path("earlier-1").exists()
    fitted = Path("keep.yaml").read_text()
    for folder in ("earlier-1", "earlier-2"):
        edited = f"{fitted}# For {folder}\n"
        Path("keep.yaml").write_text(edited)
        assert folder in inferometer("sim", "fit", table, "--out", "keep.yaml").stderr
        assert (Path("keep.yaml").read_text(), Path(folder, "keep.yaml").read_text()) == (fitted, edited)


def test_only_a_profile_of_ones_own_fills_blank_cells_and_says_so():
    assert not any("client" in yaml.safe_load(path.read_text()) for path in ROOT.glob("data/profiles/*.yaml"))
    table = write(
        "p.csv", HEADER + ",length_spread", *(f"concurrency,32,1024,128,{cell}" for cell in ("", 0, 0.2))
    )
    load = ["--concurrency", 32, "--requests", 320, "--input-len", 1024, "--output-len", 128, "--no-strict"]
    latency = run("predict", "--profile", "llama-3.1-8b-h100", *load).summary["successes"]["latency"]
    blank = predicted("llama-3.1-8b-h100", table)[0]
    assert float(blank["ttft_mean_ms"]) == pytest.approx(
        1000 * latency["time_to_first_token"]["mean"], rel=0.01
    )
    own = inferometer("predict", "--profile", ROOT / "tests/fixtures/sim/profile-v2.yaml", "--points", table)
    blank, fixed, varied = (row["ttft_mean_ms"] for row in csv.DictReader(own.stdout.splitlines()))
    assert blank == varied != fixed
    assert "length_spread 0.2 for 1 row" in own.stderr
    assert "requests_per_slot 5 for 3 rows" in own.stderr


def test_points_and_a_predicted_run_agree_under_preemption():
    step = "step: {overhead: 0.01, per_prefill_token: 0.001}"
    profile = write("small.yaml", f"{{version: 1, {step}, engine: {{kv_blocks: 150, prefix_cache: true}}}}")
    [row] = predicted(profile, write("p.csv", HEADER, "concurrency,6,400,200"))
    load = ["--concurrency", 6, "--requests", 60, "--input-len", 400, "--output-len", 200, "--no-strict"]
    latency = run("predict", "--profile", profile, *load).summary["successes"]["latency"]
    assert float(row["e2e_mean_ms"]) == pytest.approx(1000 * latency["request_latency"]["mean"], rel=1e-3)


def test_replicas_come_from_the_flag_or_the_column():
    table = write("p.csv", HEADER + ",replicas", "rate,12,500,20,", "rate,12,500,20,3")
    one, three = (row["ttft_mean_ms"] for row in predicted(TRUTH, table))
    command = ["predict", "--profile", TRUTH, "--points", table, "--replicas"]
    rows = csv.DictReader(inferometer(*command, 3).stdout.splitlines())
    assert [row["ttft_mean_ms"] for row in rows] == [three, three] != [one, one]
    assert "p.csv:3: error: replicas is 3, but --replicas is 2" in inferometer(*command, 2, code=1).stderr


def test_a_table_is_taken_to_be_of_a_server_with_a_prefix_cache():
    table = write("p.csv", RESULTS, "concurrency,1,9,9,5,2")
    assert "Assuming a prefix cache" in inferometer("sim", "fit", table).stderr
    routed = ["predict", "--profile", "p.profile.yaml", "--replicas", 2, "--router", "prefix_aware"]
    run(*routed, "--requests", 4, "--no-strict")
    inferometer("sim", "fit", table, "--no-enable-prefix-caching")
    assert "prefix_aware needs a prefix cache" in inferometer(*routed, code=2).stderr


def test_the_limits_in_a_result_file_are_used():
    server = {"max_total_num_tokens": 64000, "max_running_requests": 48, "chunked_prefill_size": 3072}
    result = {"completed": 10, "duration": 2, "request_throughput": 5, "max_concurrency": 1}
    result |= {"total_input_tokens": 1000, "total_output_tokens": 100, "mean_ttft_ms": 20, "mean_tpot_ms": 20}
    write("r.json", json.dumps(result | {"server_info": server | {"disable_radix_cache": True}}))
    inferometer("sim", "fit", "r.json")
    engine = yaml.safe_load(Path("r.profile.yaml").read_text())["engine"]
    keys = ("kv_blocks", "max_num_seqs", "max_num_batched_tokens", "prefix_cache")
    assert [engine[key] for key in keys] == [4000, 48, 3072, False]


def test_scraped_metrics_give_the_size_of_a_cache_that_never_filled():
    truth = write("truth.yaml", "{version: 1, step: {overhead: 0.01}, engine: {kv_blocks: 5000}}")
    load = ["--concurrency", 2, "--requests", 8, "--input-len", 1000, "--output-len", 50, "--no-strict"]
    with simulator("--profile", truth) as sim:
        scrape = ["--scrape", f"{sim.url}/metrics", "--metrics.scrape.interval", "100ms"]
        folder = run("--url", sim.url, *load, *scrape).folder
    inferometer("sim", "fit", folder)
    engine = yaml.safe_load((folder / "profile.yaml").read_text())["engine"]
    assert engine["kv_blocks"] == pytest.approx(5000, rel=0.05)


def test_other_tools_results_are_fitted():
    Path("sweep").mkdir()
    truth = measurements()
    for number, row in enumerate(truth[::2]):
        count = 4 * int(row["level"]) + 4
        result = {
            "model_id": "m",
            "completed": count,
            "duration": count / float(row["requests_per_s"]),
            "request_throughput": float(row["requests_per_s"]),
            "request_rate": "inf",
            "max_concurrency": int(row["level"]),
            "total_input_tokens": count * int(row["input_tokens"]),
            "total_output_tokens": count * int(row["output_tokens"]),
            "mean_ttft_ms": float(row["ttft_mean_ms"]),
            "mean_tpot_ms": float(row["tpot_mean_ms"]),
        }
        Path(f"sweep/{number}.json").write_text(json.dumps(result))
    inferometer("sim", "fit", "sweep")
    ours = predicted("sweep/profile.yaml", "loads.csv")[3]
    assert float(ours["tpot_mean_ms"]) == pytest.approx(float(truth[3]["tpot_mean_ms"]), rel=0.05)


def test_a_log_of_requests_is_fitted():
    lines = [
        f"{second},{100 * (1 + second % 4)},11,{20 * (2 + second % 4)},{20 * (7 + second % 4)}"
        for second in range(40)
    ]
    inferometer("sim", "fit", write("log.csv", "arrival_s,input_tokens,output_tokens,ttft_ms,e2e_ms", *lines))
    [row] = predicted("log.profile.yaml", write("p.csv", HEADER, "rate,1,250,11"))
    assert (float(row["ttft_mean_ms"]), float(row["tpot_mean_ms"])) == pytest.approx((70, 10), rel=0.05)


def test_a_run_can_be_fitted_and_the_profile_served():
    folder = run("-c", ROOT / "examples/profile.yaml").folder
    printed = inferometer("sim", "fit", folder, "--hold-out", 1).stdout
    rows = [line.split()[:2] for line in printed.splitlines() if line][:5]
    assert rows == [["Fitted", "Load"], ["0", "1"], ["2", "16"], ["Held", "out"], ["1", "4"]]
    with simulator("--profile", folder / "profile.yaml") as sim:
        post(sim, prompt=list(range(300, 400)), max_tokens=5)
        assert metrics(sim)["request_decode_time_seconds_sum"] / 4 == pytest.approx(0.007, rel=0.7)
    assert "no stage to fit on" in inferometer("sim", "fit", folder, "--hold-out", 0, 1, 2, code=2).stderr


def test_a_run_without_token_times_or_a_predicted_one_cannot_be_fitted():
    load = ["--concurrency", 5, "--requests", 5, "--output-len", 2]
    folder = run("--server.type", "sim", *load, "--api.streaming", "false").folder
    assert "api.streaming: true" in inferometer("sim", "fit", folder, code=1).stderr
    folder = run("predict", "--profile", TRUTH, *load).folder
    assert "is a prediction" in inferometer("sim", "fit", folder, code=1).stderr


def test_calibrate_reads_the_cache_and_recovers_the_step():
    truth = write("truth.yaml", "{version: 1, step: {overhead: 0.008, per_prefill_token: 0.0001}}")
    small = ["--duration", 5, "--concurrency", 16, "--input-len", 64, "--output-len", 8, "--load.interval", 0]
    earlier = Path(write("mine.yaml", "{version: 1, step: {overhead: 1}} # By hand")).read_text()
    with simulator("--profile", truth, "--kv-cache-size", 501, "--enable-kvcache") as sim:
        done = inferometer(
            "calibrate", "--url", sim.url, *small, "--out", "mine.yaml", "--no-strict", env=OFFLINE
        )
        refused = inferometer("calibrate", "--url", sim.url, "--rate", 5, code=2, env=OFFLINE)
    assert "on 2 loads held out" in " ".join(done.stdout.split())
    assert Path("earlier-1/mine.yaml").read_text() == earlier
    assert "chooses the loads itself" in refused.stderr
    engine = yaml.safe_load(Path("mine.yaml").read_text())["engine"]
    assert (engine["kv_blocks"], engine["prefix_cache"]) == (500, True)
    [row] = predicted("mine.yaml", write("p.csv", HEADER, "concurrency,1,64,8"))
    assert float(row["tpot_mean_ms"]) == pytest.approx(8, rel=0.3)


def test_a_study_is_fitted_one_server_at_a_time():
    server = ["--server.type", "sim", "--server.sim.time_to_first_token", "10ms"]
    grid = ["--vary", "concurrency=2,4", "--vary", "server.sim.inter_token_latency=2ms,20ms"]
    load = ["--requests", 8, "--output-len", 5, "--repeat", 1, "--no-strict"]
    inferometer("study", *server, *grid, *load, "--out", "study", env=OFFLINE)
    refusal = inferometer("sim", "fit", "study", code=1).stderr
    series = next(name for name in refusal.split("'") if "20" in name and "latency" in name)
    assert "Fitting to 2 loads" in inferometer("sim", "fit", "study", "--series", series).stderr
    [row] = predicted("study/profile.yaml", write("p.csv", HEADER, "concurrency,2,128,5"))
    assert float(row["tpot_mean_ms"]) == pytest.approx(20, rel=0.3)

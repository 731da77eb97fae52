"""Each cause of a slow tail, planted in a server. Delays are long, so that a busy machine adds nothing."""

import html
import json
import signal
import time
from collections import defaultdict

import pytest
from support.made_up_runs import save_run, timings
from support.mock_server import mock_server, three_tokens
from support.program import inferometer
from support.runs import Run, run, running
from support.sim import simulator
from support.tails import causes, explained, main_cause

SHORT = ["--input-len", 32, "--output-len", 4]
STEADY = ["--rate", 100, "--requests", 120, "--seed", 1, "--no-strict"]
QUICK = ["--time-to-first-token", "20ms", "--inter-token-latency", "2ms"]


def workload(label, weight, prompt, output=4):
    lengths = {"input_distribution": prompt, "output_distribution": output}
    fixed = {key: {"type": "fixed", "mean": tokens} for key, tokens in lengths.items()}
    return {"label": label, "weight": weight, "type": "random", **fixed}


def test_a_clean_run_has_no_clear_cause():
    with simulator("--time-to-first-token", "600ms", "--time-to-first-token-std-dev", "170ms") as sim:
        result = run("--url", sim.url, *SHORT, *STEADY)
    assert explained(result)["stages"][0]["tails"][0]["slow"] > 0
    assert causes(result) == []
    assert "No clear cause" in inferometer("explain", result.folder).stdout
    assert "No clear cause" in (result.folder / "report.html").read_text()


def test_long_prompts_and_the_page_says_the_same():
    lengths = {
        "data.input_distribution": {"type": "lognormal", "mean": 200, "std_dev": 250, "max": 2000, "min": 8}
    }
    with simulator("--prefill-time-per-token", "500us") as sim:
        result = run(
            "--url", sim.url, "--output-len", 4, *STEADY, settings={"data.type": "random", **lengths}
        )
        served = {entry["id"]: entry for entry in sim.log()}
    assert main_cause(result) == ["prompt_length"]
    page = html.unescape((result.folder / "report.html").read_text())
    assert causes(result)[0]["evidence"] in page
    said = inferometer("explain", result.folder).stdout
    assert max(map(len, said.splitlines())) <= 80
    for request in explained(result)["slowest_by_ttft"]:
        assert served[request["reply_id"]]["prompt_tokens"] == request["prompt_tokens"] > 300
        assert request["reply_id"] in page
        assert request["reply_id"] in said


def test_a_slow_replica():
    with simulator(*QUICK) as fast, simulator("--time-to-first-token", "500ms") as slow:
        result = run("--url", f"{fast.url},{slow.url}", *SHORT, *STEADY)
    assert main_cause(result) == ["replica", slow.url]


def test_a_slow_adapter():
    def script(reply):
        time.sleep(0.5 * (reply.body["model"] == "legal"))
        three_tokens(reply)

    split = [{"name": "support", "split": 0.85}, {"name": "legal", "split": 0.15}]
    with mock_server(script, models=[{"id": name} for name in ("base", "support", "legal")]) as server:
        result = run("--url", server.url, *SHORT, *STEADY, settings={"load.lora_traffic_split": split})
    assert main_cause(result) == ["adapter", "legal"]


def test_cache_misses():
    groups = {
        "num_groups": 8,
        "num_prompts_per_group": 20,
        "system_prompt_len": 500,
        "question_len": 8,
        "output_len": 4,
    }
    with simulator("--enable-kvcache", "--prefill-time-per-token", "1ms") as sim:
        result = run(
            "--url", sim.url, *STEADY, settings={"data": {"type": "shared_prefix", "shared_prefix": groups}}
        )
    assert main_cause(result) == ["cache_miss"]


def test_new_connections():
    def script(reply):
        time.sleep(0.3 * (not getattr(reply, "is_warm", False)))
        reply.is_warm = True
        reply.close_connection = reply.number % 10 == 9
        reply.whole(
            {"choices": [{"text": "a", "finish_reason": "length"}]},
            headers={"Connection": "close"} if reply.close_connection else {},
        )

    with mock_server(script) as server:
        result = run("--url", server.url, *SHORT, "--concurrency", 4, "--requests", 150, "--no-strict")
    assert main_cause(result, "request_latency") == ["new_connection"]


def test_another_requests_long_prefill():
    mix = {"data.mix": [workload("chat", 59, 32, 40), workload("document", 1, 12_000)]}
    with simulator("--profile", "llama-3.1-8b-h100") as sim:
        result = run("--url", sim.url, *STEADY, "--rate", 60, settings=mix)
    assert main_cause(result) == main_cause(result, "pause") == ["long_prefill"]


def test_the_servers_queue():
    scraping = {"metrics": {"type": "scrape", "scrape": {"interval": 0.1}}}
    with simulator("--time-to-first-token", "60ms", "--max-num-seqs", 4) as sim:
        result = run("--url", sim.url, *SHORT, *STEADY, settings=scraping)
    assert main_cause(result) == ["queue"]
    assert "The server reported" in causes(result)[0]["evidence"]


def test_preemptions():
    scraping = {"metrics": {"type": "scrape", "scrape": {"interval": 0.1}}}
    load = ["--concurrency", 24, "--requests", 48, "--input-len", 16, "--output-len", 128]
    with simulator("--profile", "llama-3.1-8b-h100", "--kv-cache-size", 128, "--max-model-len", 1024) as sim:
        result = run("--url", sim.url, *load, "--no-strict", settings=scraping)
    assert main_cause(result, "pause") == ["preemption"]


@pytest.mark.parametrize(("stopped", "cause"), [("server", "time_window"), ("client", "client_lag")])
def test_a_halt_is_laid_to_the_side_that_had_it(stopped, cause):
    with (
        simulator(*QUICK) as sim,
        running("--url", sim.url, *SHORT, *STEADY, "--requests", 200) as (client, result),
    ):
        sim.log(at_least=30)
        process = sim.process if stopped == "server" else client
        process.send_signal(signal.SIGSTOP)
        time.sleep(0.7)
        process.send_signal(signal.SIGCONT)
    assert main_cause(result) == [cause]


def test_the_trace_has_every_request_on_a_track_of_its_own_time(tmp_path):
    result = Run(save_run(tmp_path / "run", timings(1, count=200)))
    for _ in range(2):
        inferometer("explain", result.folder, "--perfetto", tmp_path / "trace.json")
    tracks = defaultdict(list)
    for event in json.loads((tmp_path / "trace.json").read_text())["traceEvents"]:
        if event["ph"] == "X":
            tracks[event["pid"], event["tid"]].append(event)
    starts = {}
    for events in tracks.values():
        end = 0
        for event in events:
            if event["name"] == "request":
                assert event["ts"] >= end
                starts[event["args"]["index"]], end = event["ts"], event["ts"] + event["dur"]
            assert event["ts"] + event["dur"] <= end
    assert starts == {record["index"]: record["due_ns"] // 1000 for record in result.records}
    assert len(tracks) < 100


def test_bad_arguments_are_refused_and_nothing_is_overwritten(tmp_path):
    folder = save_run(tmp_path / "run", timings(1, count=10))
    assert "it takes 20" in inferometer("explain", folder).stdout
    assert "the run has 1 stage" in inferometer("explain", folder, "--stage", 1, code=2).stderr
    assert "no request ended" in inferometer("explain", folder, "--from", "100m", code=1).stderr
    before = (folder / "run.json").read_bytes()
    assert (
        "is not a trace" in inferometer("explain", folder, "--perfetto", folder / "run.json", code=2).stderr
    )
    assert (folder / "run.json").read_bytes() == before

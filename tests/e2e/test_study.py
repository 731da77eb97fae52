"""`inferometer study`, and `report` and `compare` on what it leaves."""

import csv
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest
from support.browser import browser
from support.daemons import wait_for
from support.made_up_runs import save_run, timings, vllm_result
from support.mock_server import mock_server, three_tokens
from support.program import BINARY, ROOT, inferometer
from support.servers import answers, free_port, tokenizer_folder

SHORT = ("--requests", 24, "--input-len", 8, "--output-len", 3)
SIM = (
    "--server.type",
    "sim",
    "--server.sim.time_to_first_token",
    "2ms",
    "--server.sim.inter_token_latency",
    "1ms",
)
HOSTILE = "=1+1</script><img src=x onerror=alert(1)>;$(touch pwned)/../é"

# Leaves a child in a session of its own to serve, as a launcher may, and prints its arguments.
LAUNCHER = """
import subprocess, sys
print(*sys.argv[3:], sep="\\n", flush=True)
if "broken" in sys.argv:
    sys.exit("RuntimeError: out of memory")
subprocess.run([sys.argv[1], "sim", "--model", "m", "--port", sys.argv[2]], start_new_session=True)
"""


@pytest.fixture(autouse=True)
def _offline(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


def study(*flags: object, code: int = 0) -> Any:
    """A busy machine may make a run invalid."""
    return inferometer("study", "--no-strict", *SHORT, *flags, code=code)


def rows(folder: str = "study") -> list[dict[str, str]]:
    with Path(folder, "study.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def runs_in_order() -> list[Path]:
    started = {path.parent: json.loads(path.read_text()) for path in Path("study").glob("0*/*/run.json")}
    return sorted(started, key=lambda run: started[run]["anchor_unix_ns"])


def launched(port: int, *more: str) -> list[object]:
    return ["--url", f"http://127.0.0.1:{port}", "--", sys.executable, "-c", LAUNCHER, BINARY, port, *more]


def test_a_grid_runs_in_alternating_rounds_and_averages_its_repeats() -> None:
    done = study(*SIM, "--vary", "concurrency=2,8", "--vary", "output_len=2,4", "--repeat", 2, "--gpus", 2)
    assert done.stderr.startswith("4 points x 2 repeats = 8 runs")
    assert "Run 2 of 8, about " in done.stderr
    assert max(map(len, done.stdout.splitlines())) <= 80
    runs = runs_in_order()
    assert [run.parent.name[:3] for run in runs] == ["001", "002", "003", "004", "004", "003", "002", "001"]
    facts = [json.loads((run / "run.json").read_text()) for run in runs]
    assert [len({run["seed"] for run in some}) for some in (facts[:4], facts)] == [1, 2]

    found = rows()
    assert [(row["concurrency"], row["output_len"], row["repeats"]) for row in found] == [
        (level, length, "2") for level in "28" for length in "24"
    ]
    assert [row["output_tokens.mean"] for row in found] == ["2", "4", "2", "4"]
    summaries = [json.loads((run / "summary_lifecycle_metrics.json").read_text()) for run in runs[::7]]
    first, second = (summary["throughput"]["output_tokens_per_sec"] for summary in summaries)
    assert float(found[0]["output_tokens_per_sec_per_gpu"]) == pytest.approx((first + second) / 4)
    margin = float(found[0]["output_tokens_per_sec_high"]) - (first + second) / 2
    assert margin == pytest.approx(12.706 * abs(first - second) / 2, rel=1e-3, abs=1e-4)

    inferometer("report", "study", "--out", "again")
    assert rows("again") == found
    inferometer("report", *sorted(Path("study").glob("00[13]*")), "--out", "two")
    assert [row["ttft.mean_high"] for row in rows("two")] == [row["ttft.mean_high"] for row in found[::2]]


def test_cases_keys_within_lists_and_stages_vary_too() -> None:
    with mock_server() as one, mock_server() as other:
        cases = [
            {"name": "a", "set": {"url": one.url}},
            {"name": "b", "set": {"url": other.url, "model": "x"}},
        ]
        stages = [{"concurrency_level": level, "num_requests": 2} for level in (1, 2)]
        config = {"load": {"type": "concurrent", "interval": 0, "stages": stages}, "study": {"cases": cases}}
        config["study"]["vary"] = {"api.extra_body.top_k": [7], "load.stages[1].concurrency_level": [3]}
        Path("run.json").write_text(json.dumps(config))
        study("-c", "run.json")
    assert {(seen.body["model"], seen.body["top_k"]) for seen in other.requests} == {("x", 7)}
    assert [(row["case"], row["stage"], row["load"]) for row in rows()] == [
        (name, *stage) for name in "ab" for stage in (("0", "1"), ("1", "3"))
    ]
    assert "inferometer study" in inferometer("-c", "run.json", code=1).stderr
    assert "a study of 2 points" in inferometer("validate", "-c", "run.json").stdout


def test_failed_and_invalid_points_are_marked_and_only_the_failed_run_again() -> None:
    def script(reply: Any) -> None:
        model = reply.body["model"]
        broken = model == "down" or (model == "flaky" and reply.number % 2)
        reply.whole({"error": {"message": "no GPU"}}, status=500) if broken else three_tokens(reply)

    with mock_server(script, models=None) as server:
        flags = ("study", *SHORT, "--url", server.url, "--vary", "model=down,flaky,fine", "--concurrency", 1)
        inferometer(*flags, code=3)
        assert [(row["status"], row["on_front"]) for row in rows()[:2]] == [
            ("failed", "false"),
            ("invalid", "false"),
        ]
        assert "no GPU" in rows()[0]["reason"]
        assert rows()[2]["repeats"] == "1"
        server.requests.clear()
        inferometer(*flags, code=3)
        assert {seen.body["model"] for seen in server.requests} == {"down"}
    compared = json.loads(inferometer("compare", "study", "study", "--json", code=3).stdout)
    assert "NEW has a failed run at model=down." in compared["invalid"]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_the_server_stops_with_the_study_which_then_resumes(how: signal.Signals) -> None:
    port = free_port()
    flags = ["--no-strict", "--rate", 20, "--vary", "duration=0.1,1", *launched(port)]
    with subprocess.Popen(
        [str(word) for word in (BINARY, "study", *flags)], stderr=subprocess.PIPE
    ) as process:
        wait_for(lambda: list(Path("study").glob("002*/*/run.json")), "the second point")
        process.send_signal(how)
        assert process.wait(60) in (128 + how, -how)
    wait_for(
        lambda: not answers(f"http://127.0.0.1:{port}/health"),
        "the server's end",
        0 if how == signal.SIGINT else 30,
    )
    first = next(Path("study").glob("001*/*/run.json")).read_text()
    assert "1 run finished earlier" in inferometer("study", *flags).stderr
    assert next(Path("study").glob("001*/*/run.json")).read_text() == first
    assert [row["repeats"] for row in rows()] == ["1", "1"]
    assert not answers(f"http://127.0.0.1:{port}/health")


def test_values_stay_text_and_secrets_reach_no_file() -> None:
    varied = (
        "--vary",
        f"mode={json.dumps([HOSTILE, 'broken'])}",
        "--vary",
        "api-key=sk-SECRET-1,sk-SECRET-2",
    )
    command = launched(free_port(), "{mode}", "--key={api-key}", "--hf-token", "hf_SECRET")
    done = study(*varied, "--header", "X-Token: SECRET-3", *command, code=3)
    files = [path for path in Path().rglob("*") if path.is_file()]
    assert all(path.parts[0] == "study" and "SECRET" not in str(path) for path in files)
    assert not [path for path in files if b"SECRET-" in path.read_bytes() or b"_SECRET" in path.read_bytes()]
    assert "SECRET" not in done.stdout + done.stderr
    assert HOSTILE in min(Path("study/servers").iterdir()).read_text().splitlines()
    found = rows()
    assert [row["api-key"] for row in found[:2]] == ["[redacted]", "[redacted] #2"]
    assert found[0]["mode"] == "'" + HOSTILE
    assert found[2]["reason"] == "the server's command exited with 1: RuntimeError: out of memory"
    with browser() as page:
        page.open(Path("study/report.html"))
        assert page.complaints() == []
        assert HOSTILE in page.texts("td")
        assert page.evaluate("[document.images.length, document.scripts.length]") == [0, 2]


def test_a_servers_log_lacks_every_secret_that_it_was_given(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("HF_TOKEN", "hf_inherited")
    monkeypatch.setenv("VLLM_API_KEY", "also-inherited")
    given = '--api-key first second --config {"api_key":"in-json"} --redis redis://u:in-url@localhost/0'
    script = 'echo "$@" $HF_TOKEN $VLLM_API_KEY'
    study("--url", f"http://127.0.0.1:{free_port()}", "--", "sh", "-c", script, "sh", *given.split(), code=3)
    assert Path("study/servers/001_repeat-1.log").read_text().replace("[redacted]", "*") == (
        '--api-key * * --config {"api_key":"*"} --redis redis://u:*@localhost/0 * *\n'
    )


def test_a_resume_takes_a_renewed_key_but_no_other_setting_of_the_server() -> None:
    port = free_port()

    def flags(key: str, wait: str) -> list[object]:
        words = ("--hf-token", key, "--time-to-first-token", wait, "--per-token", "{per-token}")
        return ["--vary", "per-token=1ms,2ms", *launched(port, *words)]

    study(*flags("hf_first", "10ms"))
    assert [row["per-token"] for row in rows()] == ["1ms", "2ms"]
    assert "nothing is run" in study(*flags("hf_second", "10ms")).stderr
    assert "another server's command" in study(*flags("hf_first", "300ms"), code=1).stderr


def test_a_run_that_lost_a_file_is_run_again_and_the_rest_of_it_kept() -> None:
    flags = (*SIM, "--vary", "concurrency=1,2,3,4")
    study(*flags)
    lost, garbled, emptied, whole = sorted(Path("study").glob("0*/repeat-1"))
    records = (lost / "records.jsonl.zst").read_bytes()
    (lost / "run.json").unlink()
    (garbled / "run.json").write_text("{")
    (emptied / "records.jsonl.zst").unlink()
    assert "1 run finished earlier" in study(*flags).stderr
    assert [row["repeats"] for row in rows()] == ["1"] * 4
    assert (lost / "earlier-1/records.jsonl.zst").read_bytes() == records
    assert not (whole / "earlier-1").exists()


def test_wide_letters_keep_the_table_whole() -> None:
    lines = study(*SIM, "--vary", "title=日本語,abcdef").stdout.splitlines()
    wide, narrow = (next(line for line in lines if line.startswith(name)) for name in ("日本語", "abcdef"))
    assert wide.split()[-1] in ("front", "-")
    assert len(wide) + 3 == len(narrow)


def test_a_gate_fails_if_new_lacks_a_point_and_junit_replaces_only_its_own() -> None:
    for name in ("all", "some"):
        shutil.copytree(ROOT / "tests/fixtures/study-v1", name)
    index = json.loads(Path("some/study.json").read_text())
    del index["plan"][0]
    Path("some/study.json").write_text(json.dumps(index))
    found = json.loads(inferometer("compare", "all", "some", "--json", "--junit", "gate.xml", code=3).stdout)
    assert found["invalid"] == ["NEW lacks fast, concurrency=1, which BASE has."]
    inferometer("compare", "some", "all", "--junit", "gate.xml")
    assert "<failure" not in Path("gate.xml").read_text()
    assert (
        "no JUnit file" in inferometer("compare", "some", "all", "--junit", "some/study.json", code=2).stderr
    )
    assert json.loads(Path("some/study.json").read_text()) == index


def test_a_repeated_report_moves_aside_only_what_differs_and_to_one_folder() -> None:
    runs = sorted((ROOT / "tests/fixtures/study-v1").glob("0*"))
    for _ in range(2):
        inferometer("report", *runs[:2], "--out", "both")
    assert list(Path("both").glob("earlier*")) == []
    inferometer("report", *runs[:3], "--out", "both")
    assert len(list(Path("both").glob("earlier*"))) == 1
    assert (len(rows("both/earlier-1")), len(rows("both"))) == (2, 3)


def test_a_server_that_is_there_already_is_not_measured_in_the_commands_place() -> None:
    with mock_server() as server:
        assert "another server already answers" in study(*launched(server.server_port), code=3).stderr
    assert server.requests == []


def test_a_study_grows_but_does_not_mix_settings() -> None:
    Path("prompts.jsonl").write_text('{"prompt": "a b c"}\n')
    flags = ("study", "--no-strict", *SIM, "--requests", 2, "--dataset", "prompts.jsonl", "--vary")
    inferometer(*flags, "concurrency=2")
    assert "1 run finished earlier" in inferometer(*flags, "concurrency=1,2", "--repeat", 2).stderr
    before = Path("study/study.json").read_text()
    same = ("concurrency=1,2", "--repeat", 2)
    assert "with another load.stages" in inferometer(*flags, *same, "--requests", 3, code=1).stderr
    assert "concurrency=1 too" in inferometer(*flags, "concurrency=2", "--repeat", 2, code=1).stderr
    assert "2 times" in inferometer(*flags, "concurrency=1,2", code=1).stderr
    Path("prompts.jsonl").write_text('{"prompt": "d e f"}\n')
    assert "data file" in inferometer(*flags, *same, code=1).stderr
    assert Path("study/study.json").read_text() == before


def test_it_says_so_if_the_server_changed_its_model_before_a_resume() -> None:
    with mock_server() as server:
        flags = ("--api-key", "t", "--vary", f"url={server.url}", "--vary")
        study(*flags, "concurrency=1")
        server.models = [{"id": "other"}]
        assert "had mock-model at one load, and other at" in study(*flags, "concurrency=1,2").stdout
    assert rows()[0]["url"] == server.url


def test_one_price_for_different_numbers_of_gpus_is_pointed_out() -> None:
    done = study(*SIM, "--vary", "gpus=1,4", "--report.hourly_price", 2, "--slo", "ttft.p99 < 9s")
    assert "different numbers of GPUs" in done.stdout
    assert done.stdout.count("~") == 2


def test_predicted_points_are_marked() -> None:
    done = study("--predict.profile", "llama-3.1-8b-h100", "--vary", "predict.replicas=1,2")
    assert "Every point came from a model" in done.stdout
    assert [row["predicted"] for row in rows()] == ["true", "true"]


def test_a_point_can_be_a_search() -> None:
    limits = ("--study.search", '{"max": 2}', "--load.interval", 0, "--concurrency", 2)
    done = inferometer("study", *SIM, *SHORT, *limits, "--vary", "slo=ttft.p50<1us,ttft.p50<9s", code=3)
    assert [(row["status"], row["load"]) for row in rows()] == [("failed", ""), ("warning", "2")]
    assert "The best within the targets is slo=ttft.p50<9s at 2 in flight" in " ".join(done.stdout.split())


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ([], "something to vary"),
        (["--vary", "concurency=1,2"], 'did you mean "concurrency"'),
        (["--vary", "concurrency=1,x"], "(at concurrency=x)"),
        (["--vary", "concurrency=1,,2"], "lacks a value"),
        (["--vary", "rate=1,1"], "has a value twice"),
        (["--vary", "gpus=1", "--vary", "report.gpus=2"], "varied twice"),
        (["--vary", "out=a,b"], "cannot vary"),
        (["--vary", "chat=maybe"], "true or false"),
        (
            [f"--vary={key}={','.join(map(str, range(1, 50)))}" for key in ("rate", "seed")],
            "at most 2,000 points",
        ),
    ],
)
def test_a_wrong_study_is_refused_before_anything_is_written(flags: list[str], words: str) -> None:
    assert words in study(*SIM, *flags, code=2).stderr
    assert list(Path().iterdir()) == []


def test_a_stored_study_opens_and_is_judged_by_other_targets() -> None:
    shutil.copytree(ROOT / "tests/fixtures/study-v1", "study")
    found = json.loads(inferometer("report", "study", "--slo", "tpot.p50 < 8ms", "--json").stdout)
    assert found["points"][found["best"]]["values"] == {"case": "fast", "concurrency": "4"}
    assert [point["on_front"] for point in found["points"]][1:] == [True, False, False]
    assert "No point meets" in inferometer("report", "study", "--slo", "tpot.p50 < 1us", code=3).stdout
    changes = json.loads(inferometer("compare", "study:fast", "study:slow", "--json", code=3).stdout)[
        "changes"
    ]
    assert {one["point"] for one in changes if one["verdict"] == "worse"} == {
        "concurrency=1",
        "concurrency=4",
    }
    assert "no point in common" in inferometer("compare", "study:fast", "study", code=1).stderr


def test_runs_and_other_tools_files_make_the_same_page() -> None:
    save_run(Path("ours"), timings(1, count=100))
    for name, slower in (("old", 2), ("new", 0.5)):
        Path(name).mkdir()
        for rate in (5, 10):
            result = json.loads(vllm_result(timings(rate, slower, 100), detailed=False))
            result |= {"request_rate": rate, "output_throughput": 30 * rate / slower}
            result |= {"total_input_tokens": 1000, "total_output_tokens": 500}
            Path(f"{name}/{rate}.json").write_text(json.dumps(result))
    files = ("ours", *sorted(Path().glob("*/[15]*.json")))
    done = inferometer("report", *files, "--gpus", 2, "--slo", "tpot.p50 < 30ms", "--out", "all")
    assert "is run=new/10.json at 10 req/s, with 300.0 output tokens/s for each GPU" in " ".join(
        done.stdout.split()
    )
    with browser() as page:
        page.open(Path("all/report.html"))
        assert page.complaints() == []
        chart = "Chart.getChart(document.querySelector('canvas'))"
        lines = dict(page.evaluate(f"{chart}.data.datasets.map(line => [line.label, line.data])"))
    assert [point["y"] for point in lines["old, vllm bench serve"]] == [37.5, 75]
    assert lines["Pareto front"][0]["y"] == 300


def test_each_point_renders_with_its_own_chat_template() -> None:
    templates = [f"{word} {{{{ messages[0].content }}}}" for word in ("first", "second")]
    Path("run.yaml").write_text(json.dumps({"study": {"vary": {"tokenizer.chat_template": templates}}}))
    flags = ("--tokenizer", tokenizer_folder(), "--data.use_chat_template", "true", "--cache", "keep")
    with mock_server() as server:
        load = ("--url", server.url, "--requests", 2, "--input-len", 16, "--output-len", 3)
        inferometer("study", "-c", "run.yaml", *load, *flags, "--out", "study", code=None)
    assert [seen.body["prompt"].split()[0] for seen in server.requests] == ["first"] * 2 + ["second"] * 2

"""The flags of `run` that stand for keys of a config."""

import csv
import json
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml
from support.mock_server import mock_server
from support.program import inferometer
from support.runs import Run, run, running

SHORT = ("--concurrency", 2, "--requests", 4, "--output-len", 3)
SIMULATED = ("--server.type", "sim", *SHORT)


def test_chat_header_and_warmup_change_what_is_sent() -> None:
    headers = ("--header", "X-Team: a: b", "--header", "X-Token=sk-not-for-logs")
    with mock_server() as server:
        result = run("--url", server.url, *SHORT, "--chat", "--warmup", 3, *headers)
    assert [seen.path for seen in server.requests] == ["/v1/chat/completions"] * 7
    assert {(seen.headers["x-team"], seen.headers["x-token"]) for seen in server.requests} == {
        ("a: b", "sk-not-for-logs")
    }
    assert (result.summary["warmup"]["sent"], result.summary["successes"]["count"]) == (3, 4)
    saved = "".join(file.read_text("latin-1") for file in result.folder.iterdir())
    assert "sk-not-for-logs" not in saved + result.stdout + result.stderr


def test_slo_goodput_and_csv_judge_and_export_the_run() -> None:
    targets = ("--slo", "error_rate < 1%", "ttft.p50 < 1ms")
    result = run(*SIMULATED, *targets, "--goodput", "ttft=1ms", "--csv", code=3)
    assert [one["passed"] for one in result.summary["thresholds"]["results"]] == [True, False]
    assert "Verdict Missed 1 of 2 targets." in result.said
    assert result.summary["successes"]["goodput_metrics"]["goodput_percentage"] == 0
    with (result.folder / "per_request_metrics.csv").open() as file:
        assert len(list(csv.DictReader(file))) == 4
    assert (result.folder / "per_stage_metrics.csv").exists()


def test_title_labels_and_gpus_stay_with_the_run_and_report_can_change_them() -> None:
    result = run(
        *SIMULATED, "--title", "<b>Friday", "--label", "commit=4f=2", "--label", "gpu=H100", "--gpus", 4
    )
    assert result.summary["run"] == {
        "title": "<b>Friday",
        "labels": {"commit": "4f=2", "gpu": "H100"},
        "gpus": 4,
    }
    rates = result.summary["throughput"]
    assert rates["per_gpu"]["output_tokens_per_sec"] == pytest.approx(rates["output_tokens_per_sec"] / 4)
    assert "Title <b>Friday Labels commit=4f=2, gpu=H100" in result.said
    assert "<b>Friday" not in (result.folder / "report.html").read_text()

    inferometer("report", result.folder, "--label", "gpu=B200", "--gpus", 2, "--out", "again")
    facts = Run(Path("again")).summary["run"]
    assert facts == {"title": "<b>Friday", "labels": {"commit": "4f=2", "gpu": "B200"}, "gpus": 2}


def test_they_add_to_a_files_lists_and_replace_its_values() -> None:
    report = {"thresholds": ["error_rate < 1%"], "labels": {"a": "1", "b": "2"}}
    config = {"server": {"type": "sim"}, "load": {"warmup": {"num_requests": 5}}, "report": report}
    Path("config.yaml").write_text(json.dumps(config))
    flags = ("--slo", "ttft.p99 < 1s", "--label", "b=3", "--warmup", "2s", "--rate", 1)
    saved = yaml.safe_load(inferometer("validate", "--print", "-c", "config.yaml", *flags).stdout)
    assert saved["report"]["thresholds"] == ["ttft.p99 < 1s", "error_rate < 1%"]
    assert saved["report"]["labels"] == {"a": "1", "b": "3"}
    assert (saved["load"]["warmup"]["duration"], saved["load"]["warmup"]["num_requests"]) == (2, None)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--slo", "ttft < 1s"], "--slo:"),
        (["--goodput", "ttfb=1s"], '"ttfb=1s" is not a limit'),
        (["--goodput", "ttft=soon"], '"soon" is not a time'),
        (["--warmup", "some"], "neither a count nor a time"),
        (["--warmup", "5", "--load.warmup.duration", "5"], "--load.warmup.duration"),
        (["--header", "SECRET"], "needs a name and a value"),
        (["--label", "commit"], "is not KEY=VALUE"),
        (["--json", "--full"], "give one of"),
    ],
)
def test_a_wrong_value_is_a_usage_error(flags: list[str], message: str) -> None:
    errors = inferometer(*SIMULATED, *flags, code=2).stderr
    assert message in errors
    assert "SECRET" not in errors


def test_wait_outlasts_a_closed_port_and_an_empty_list_of_models() -> None:
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = reserved.getsockname()
        flags = ("--url", f"http://127.0.0.1:{address[1]}", *SHORT)
        assert "--wait waits" in run(*flags, code=1).stderr
        with ExitStack() as servers, running(*flags, "--wait") as (process, result):
            assert "Waiting up to 10 min" in process.stderr.readline()
            reserved.close()
            server = servers.enter_context(mock_server(models=[], address=address))
            while len(server.lookups) < 2:
                assert not server.stopping.wait(0.05)
                assert process.poll() is None
            assert not server.requests
            server.models = [{"id": "loaded"}]
    assert process.returncode == 0
    assert [seen.body["model"] for seen in server.requests] == ["loaded"] * 4
    assert result.summary["successes"]["count"] == 4


def test_wait_gives_up_with_the_last_sign_of_loading() -> None:
    with mock_server(models=[]) as server:
        errors = run("--url", server.url, *SHORT, "--wait", "600ms", code=1).stderr
    assert "was not ready after 600 ms: it lists no model" in errors
    assert not server.requests

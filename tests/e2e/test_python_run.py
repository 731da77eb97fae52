"""`inferometer.run` and its kin: flags, secrets, errors, progress and interrupts."""

import json
import os
import pickle
import pty
import signal
import subprocess
import sys
import threading
import time
import traceback
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

import inferometer
import numpy as np
import pytest
import yaml
from support.manual import blocks
from support.mock_server import mock_server, three_tokens
from support.program import ROOT
from support.runs import Run
from support.shards import wait_until
from support.sim import simulator

PROFILE = {"profile": "llama-3.1-8b-h100", "input_len": 20, "output_len": 4}
SECRET = "sk-" + "quiet" * 4


@pytest.fixture(autouse=True)
def _offline(monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


def saved_config(result):
    return yaml.safe_load((result.folder / "config.yaml").read_text())


def test_pythons_values_become_flags():
    result = inferometer.predict(
        **PROFILE,
        rate=np.float32(8),
        duration=timedelta(seconds=5),
        seed=np.int64(7),
        chat=True,
        csv=False,
        gpus=None,
        title="--help",
        slo=("ttft.p99 < 2s", "error_rate < 1%"),
        label={"commit": "-x=y", "try": 2, "absent": None},
        goodput={"ttft": 0.25, "tpot": "20ms"},
        report={"hourly_price": 2.5},
        out=Path("two words/é"),
        **{"load.worker_max_concurrency": 50},
    )
    config = saved_config(result)
    assert result.folder == Path.cwd() / "two words/é"
    assert (config["load"]["stages"][0]["rate"], config["load"]["stages"][0]["duration"]) == (8, 5)
    assert (config["load"]["base_seed"], config["load"]["worker_max_concurrency"]) == (7, 50)
    assert (config["api"]["type"], config["report"]["csv"]) == ("chat", False)
    assert config["report"]["thresholds"] == ["ttft.p99 < 2s", "error_rate < 1%"]
    assert config["report"]["goodput"]["constraints"].items() >= {"ttft": 0.25, "tpot": 0.02}.items()
    assert config["report"]["hourly_price"] == 2.5
    assert result.summary["run"]["title"] == "--help"
    assert result.summary["run"]["labels"] == {"commit": "-x=y", "try": "2"}


def test_numpys_times_keep_their_unit():
    times = np.array([2 * 10**9, 3 * 10**9], "timedelta64[ns]")
    assert (
        saved_config(inferometer.predict(**PROFILE, rate=2, duration=times[0]))["load"]["stages"][0][
            "duration"
        ]
        == 2
    )
    assert inferometer.study(**PROFILE, rate=2, vary={"duration": times}).requests().shape[0] == 4 + 6


def test_yamls_escapes_for_a_next_line_and_a_no_break_space():
    title = "é\x85a\xa0b"
    Path("run.yaml").write_text(yaml.safe_dump({"report": {"title": title}}))
    assert "\\N" in Path("run.yaml").read_text()
    Path("rows.yaml").write_text(yaml.safe_dump([title]))
    for config in ("run.yaml", {"report": {"title": title}}):
        result = inferometer.predict(config, **PROFILE, requests=1)
        assert inferometer.run(result.folder / "config.yaml", out="again").summary["run"]["title"] == title
    with mock_server() as server:
        inferometer.run(url=server.url, dataset="rows.yaml", requests=1, check=False)
    assert json.dumps(title)[1:-1] in json.dumps(server.requests[-1].body)
    Path("run.yaml").write_bytes(b'report: {title: "a\x85"}')
    with pytest.raises(inferometer.Error, match="UTF-8"):
        inferometer.predict("run.yaml", **PROFILE)


def test_a_study_measures_anew_unless_it_is_told_where_to_resume():
    flags = PROFILE | {"requests": 2, "vary": {"concurrency": [1, 2]}}
    studies = [inferometer.study(**flags, out=out) for out in (None, None, None, "kept")]
    assert len({study.folder for study in studies}) == 4
    assert not any("Resumed" in repr(study) for study in studies)
    with pytest.warns(inferometer.ResultWarning, match="Resumed, with 2 of its runs from earlier"):
        assert "Resumed" in repr(inferometer.study(**flags, out="kept", progress=False))


def test_a_fleets_flags_vary():
    config = {"study": {"cases": [{"name": "routed", "set": {"router": "least_loaded"}}]}}
    study = inferometer.study(
        config, **PROFILE, replicas=3, requests=2, vary={"replicas": [1, 2], "hourly-price": [4]}
    )
    fleets = [saved_config(run)["predict"] for run in study.runs]
    assert [(each["replicas"], each["router"], each["hourly_price"]) for each in fleets] == [
        (count, "least_loaded", 4) for count in (1, 2)
    ]
    assert study.table().replicas.tolist() == [1, 2]


def test_a_dict_and_a_file_are_the_same_config_and_flags_override_both():
    config = {
        "predict": {"profile": "llama-3.1-8b-h100", "transfer_per_token": 1e-06, "prefill_replicas": 1},
        "load": {"base_seed": 1, "type": "constant", "stages": [{"rate": 5, "duration": 4}] * 2},
        "report": {"title": "no: 😀 # 1\n\x7f"},
    }
    Path("run.yaml").write_text(yaml.safe_dump(config))
    first, *others = (inferometer.run(each, output_len=3) for each in (config, "run.yaml", Path("run.yaml")))
    assert [stage["successes"]["output_tokens"]["total"] for stage in first.stages] == [60, 60]
    assert all(other.summary[key] == first.summary[key] for other in others for key in ("successes", "run"))
    assert "=== START" not in str(first)


@pytest.mark.parametrize(
    ("config", "flags", "kind", "words"),
    [
        (None, {"concurency": 2}, inferometer.Error, "unknown flag --concurency\n  hint: did you mean"),
        ({"load": {"stagse": []}}, {}, inferometer.Error, '^config: error: unknown key "load.stagse"'),
        ({"x": "y" * 300_000}, {"nonsense": 1}, inferometer.Error, "unknown flag --nonsense"),
        ("absent.yaml", {}, inferometer.Error, "absent.yaml: error: cannot open"),
        ({"storage": None}, {}, inferometer.Error, "there would be no result"),
        (None, {"concurrency": [1, 2]}, TypeError, "concurrency: takes one value"),
        (None, {"title": object()}, TypeError, "title: cannot take a value of type object"),
        (None, {"title": "a\0b"}, ValueError, "title: cannot hold a zero byte"),
        (None, {"rate": float("nan")}, ValueError, "rate: "),
        (None, {"out": False}, TypeError, "out: takes text, not a bool"),
        (None, {"model": np.True_}, TypeError, "model: takes text, not a bool"),
        (None, {"duration": np.timedelta64(2)}, TypeError, "duration: .* is no length of time"),
        (None, {"duration": np.datetime64(2, "ns")}, TypeError, "duration: .* is no length of time"),
        (None, {"points": "points.csv"}, TypeError, "points: leaves no result"),
        ("http://localhost:1", {}, ValueError, "a server goes in url="),
        ('{"server":{"api_key":"k"}}', {}, ValueError, "is neither a dict nor a file's path"),
        (None, {"config": {"load": {"stagse": []}}}, inferometer.Error, "^config: error: unknown key"),
        ({}, {"config_file": "run.yaml"}, TypeError, "config_file: is a second config"),
        ([], {}, TypeError, "config: must be a dict"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_named_before_anything_is_written(config, flags, kind, words):
    with pytest.raises(kind, match=words) as caught:
        inferometer.predict(config, **PROFILE, **flags)
    assert getattr(caught.value, "result", None) is None
    assert not any(Path().iterdir())


def test_secrets_reach_the_server_and_nothing_else(monkeypatch, tmp_path, capfd):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    visible = []

    def look(reply):
        for child in Path(f"/proc/self/task/{os.getpid()}/children").read_text().split():
            visible.extend(Path(f"/proc/{child}/{name}").read_bytes() for name in ("cmdline", "environ"))
        visible.extend(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
        reply.whole({"error": {"message": f"bad key {SECRET}1"}}, status=401)

    def in_traceback(error):
        error = error.with_traceback(error.__traceback__.tb_next)
        return "".join(traceback.TracebackException.from_exception(error, capture_locals=True).format())

    config = {"api": {"headers": {"X-One": SECRET + "2"}}}
    flags = {"api_key": SECRET + "1", "header": {"X-Two": SECRET + "3"}}
    with mock_server(look) as server, pytest.raises(inferometer.Failed, match="401") as caught:
        inferometer.run(config, url=server.url, requests=1, **flags)
    sent = server.requests[0].headers
    assert [sent[name][-1] for name in ("authorization", "x-one", "x-two")] == ["1", "2", "3"]
    assert any(b"package-call" in each for each in visible)
    assert not any(SECRET.encode() in each for each in visible)
    assert caught.value.exit_code == 4
    assert SECRET not in in_traceback(caught.value) + caught.value.result.page + "".join(capfd.readouterr())
    with pytest.raises(TypeError) as mistake:
        inferometer.run(config, api_key=SECRET, header={"X-Two": SECRET, "X-Three": SECRET.encode()})
    assert SECRET not in in_traceback(mistake.value)


def test_a_missed_target_raises_with_its_result():
    flags = PROFILE | {"rate": 10, "slo": "ttft.p50 < 1ms"}
    with pytest.raises(inferometer.Failed, match=r"ttft\.p50 < 1ms") as caught:
        inferometer.predict(**flags)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.exit_code, error.result.meets_targets, len(error.result.requests())) == (3, False, 100)
    assert f"inferometer.load({error.result.folder.name!r})" in str(error)
    assert "misses its targets" in repr(inferometer.predict(**flags, check=False))


def test_an_invalid_run_is_never_handed_over_in_silence():
    def mostly_broken(reply):
        three_tokens(reply) if reply.number == 0 else reply.whole({"error": "down"}, status=500)

    with mock_server(mostly_broken) as server:
        with pytest.raises(inferometer.Failed, match="Invalid") as caught:
            inferometer.run(url=server.url, requests=30)
        for lenient in ({"check": False}, {"strict": False}):
            server.requests.clear()
            with pytest.warns(inferometer.ResultWarning, match="verdict: invalid") as warned:
                assert inferometer.run(url=server.url, requests=30, **lenient).verdict == "invalid"
            assert warned[0].filename == __file__
    with pytest.warns(inferometer.ResultWarning, match="verdict: invalid"):
        result = inferometer.load(caught.value.result.folder)
    assert result.requests().attrs["verdict"] == "invalid"


def test_a_search_and_a_sizing_give_their_answers():
    found = inferometer.search(**PROFILE, concurrency=1, max=2, requests=30, slo="ttft.p50 < 5s")
    assert (found.search["outcome"], found.search["best"]["value"], found.meets_targets) == (
        "at_max",
        2,
        True,
    )
    assert found.requests().stage.nunique() == len(found.stages) == len(found.search["points"])
    profiles = {"profile": ["llama-3.1-8b-h100", "llama-3.1-8b-a100"], "hourly_price": [3, 1]}
    sized = inferometer.size(**PROFILE | profiles, rate=2, duration=20, slo="ttft.p50 < 5s")
    assert (sized.size["best"]["profile"], sized.predicted) == ("llama-3.1-8b-a100", True)
    assert str(inferometer.load(sized.folder)).splitlines()[:5] == str(sized).splitlines()[:5]


def test_a_study_starts_its_server_and_reports_a_failure(capsys):
    with mock_server() as server:
        pass  # Its port is free now.
    with pytest.raises(inferometer.Failed, match="exited with 7") as caught:
        inferometer.study(
            url=server.url, vary={"replicas": [7]}, command=[Path("/bin/sh"), "-c", "exit {replicas}"]
        )
    assert caught.value.result.verdict == "invalid"
    assert caught.value.result.table().status.tolist() == ["failed"]
    assert "exited with 7" in capsys.readouterr().err


def test_an_interrupted_study_keeps_its_finished_points():
    def interrupt_the_second_run(reply):
        if reply.number == 2:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            time.sleep(0.5)
        three_tokens(reply)

    with mock_server(interrupt_the_second_run) as server, pytest.raises(inferometer.Interrupted) as caught:
        inferometer.study(url=server.url, concurrency=1, vary={"requests": [2, 100_000]})
    study = caught.value.result
    assert (study.verdict, study.stages[1]["status"], len(study.requests())) == ("invalid", "pending", 2)
    assert study.table()["ttft.mean"].isna().tolist() == [False, True]


def test_the_command_imports_none_of_it():
    script = (
        "import sys, inferometer; print([name for name in sys.modules if name.startswith('inferometer.')])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
    assert all(name in dir(inferometer) and getattr(inferometer, name) for name in inferometer.__all__)


SCRIPT = """
import json, sys, threading, inferometer

def measure():
    try:
        inferometer.run(url=sys.argv[1], rate=50, duration="10m", out="out")
    except inferometer.Interrupted as stop:
        print(json.dumps([stop.result.summary["status"], stop.result.summary["successes"]["count"]]))
"""


@contextmanager
def measuring(main="measure()", **options):
    """Yields a script that is in the middle of a run, and the program's process id."""
    with mock_server() as server:
        command = [sys.executable, "-c", SCRIPT + main, server.url]
        with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True, **options) as script:
            try:
                server.wait_for_requests(25)
                tasks = Path(f"/proc/{script.pid}/task").glob("*/children")
                yield script, int("".join(task.read_text() for task in tasks).split()[0])
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(script.pid, signal.SIGKILL)


def has_ended(process):
    try:
        return "(zombie)" in Path(f"/proc/{process}/status").read_text()
    except OSError:
        return True


IN_A_THREAD = """
threading.Thread(target=measure).start()
threading.Event().wait()
"""


@pytest.mark.parametrize(
    ("send", "main"),
    [(os.kill, "measure()"), (os.killpg, "measure()"), (os.killpg, IN_A_THREAD)],
    ids=["python", "group", "thread"],
)
def test_an_interrupt_keeps_what_was_measured(send, main):
    with measuring(main) as (script, program):
        send(script.pid, signal.SIGINT)
        status, successes = json.loads(script.communicate(timeout=60)[0])
        assert has_ended(program)
    assert status == Run(Path("out")).summary["status"] == "interrupted"
    assert successes == Run(Path("out")).summary["successes"]["count"] > 0


@pytest.mark.filterwarnings("ignore::inferometer.ResultWarning")
def test_a_second_interrupt_does_not_wait_and_the_records_remain():
    with measuring() as (script, program):
        os.kill(program, signal.SIGSTOP)
        deadline = time.monotonic() + 30
        while not has_ended(program):
            assert time.monotonic() < deadline
            os.kill(script.pid, signal.SIGINT)
            time.sleep(0.6)
        assert json.loads(script.communicate(timeout=60)[0])[0] == "interrupted"
    assert not Path("out/report.html").exists()


FORKING = """
import os, time
threading.Timer(0.3, lambda: os.fork() or time.sleep(100)).start()
measure()
"""


@pytest.mark.parametrize("main", ["measure()", FORKING], ids=["alone", "forked"])
def test_the_program_does_not_outlive_python(main):
    with measuring(main) as (script, program):
        script.kill()
        wait_until(lambda: has_ended(program), "the program's end")
    assert Run(Path("out")).summary["status"] == "interrupted"


def test_a_terminal_has_one_line_of_progress_and_a_log_has_none(capfd):
    screen, terminal = pty.openpty()
    with measuring(stderr=terminal) as (script, _):
        os.close(terminal)
        shown = b""
        while shown.count(b" in flight") < 2:
            shown += os.read(screen, 4096)
    os.close(screen)
    assert b"\n" not in shown[shown.index(b"\r\x1b[K[") :]
    inferometer.predict(**PROFILE, rate=10, out="loud")
    assert capfd.readouterr()[1].splitlines()[-1].startswith("loud: predicted, not measured")
    inferometer.predict(**PROFILE, rate=10, progress=False)
    assert capfd.readouterr() == ("", "")


@pytest.mark.filterwarnings("ignore::inferometer.ResultWarning")
def test_the_manuals_python_runs():
    code = "".join(
        block.text for block in blocks(ROOT / "docs/reference/integrations.md") if block.language == "python"
    )
    names = {}
    with simulator("--time-to-first-token", "20ms", "--inter-token-latency", "1ms") as server:
        # A busy machine may make so short a run invalid.
        exec(code.replace("http://localhost:8000", server.url).replace('"30s"', '"0.4s", check=False'), names)
    assert len(names["slowest"]) == 5
    assert names["points"].concurrency.tolist() == [1, 4]

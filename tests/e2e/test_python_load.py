"""`inferometer.load`, and what a result holds."""

import json
import shutil
import sys
from pathlib import Path

import inferometer
import pandas as pd
import pytest
from support import program
from support.drop_ins import VLLM
from support.mock_server import mock_server, three_tokens
from support.runs import OFFLINE, Run, run

FIXTURES = program.ROOT / "tests/fixtures"
PREDICT = ("predict", "--profile", "llama-3.1-8b-h100", "--output-len", 4)
PARTS = ("stages", "search", "sessions", "accuracy")

pytestmark = pytest.mark.filterwarnings("ignore:.*verdict. invalid")


def files_in(folder):
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in [folder, *folder.rglob("*")]}


def assert_same_cells(frame, file):
    written = pd.read_csv(file, dtype={"stage": str}).query("stage != 'all'")
    if "group" in written:
        written = written[written.group.isna()].drop(columns=["group", "name"])
    assert len(frame) == len(written)
    for name in written:
        assert frame[name].isna().tolist() == written[name].isna().tolist(), name
        ours, theirs = frame[name].dropna(), written[name].dropna()
        if pd.api.types.is_numeric_dtype(ours):
            assert ours.astype(float).tolist() == pytest.approx(theirs.astype(float).tolist(), abs=1e-9), name
        else:
            assert ours.tolist() == theirs.tolist(), name


@pytest.mark.parametrize("stored", sorted(FIXTURES.glob("run-v1*")), ids=lambda path: path.name)
def test_a_stored_run_loads_as_report_rebuilds_it_and_is_left_alone(stored):
    folder = Path(shutil.copytree(stored, "run"))
    before = files_in(Path())
    result = inferometer.load(folder)
    requests, stages = result.requests(), result.table()
    assert files_in(Path()) == before
    printed = json.loads(program.inferometer("report", folder, "--csv", "--json").stdout)
    assert_same_cells(requests, folder / "per_request_metrics.csv")
    assert_same_cells(stages, folder / "per_stage_metrics.csv")
    for each in (result, inferometer.load(folder)):  # From the records, and then from the reports.
        assert each.summary == {key: printed[key] for key in printed.keys() - {"folder", *PARTS}}
        assert each.verdict == printed["validity"]["verdict"]
        assert each.page == (folder / "report.html").read_text()
        assert each.predicted == (stored.name == "run-v1-predicted")
        for name in PARTS:
            assert getattr(each, name) == printed.get(name)
    assert requests.turn.notna().all() or not result.sessions


def test_requests_have_their_types_and_a_servers_text_as_it_came(monkeypatch):
    def every_other_fails(reply):
        message = {"error": {"message": '=1+1,"NA"\n</iframe>'}}
        reply.whole(message, status=500) if reply.number % 2 else three_tokens(reply)

    with mock_server(every_other_fails) as server:
        folder = run("--url", server.url, "--concurrency", 1, "--requests", 4, "--no-strict").folder
    result = inferometer.load(folder)
    monkeypatch.chdir("/")
    frame = result.requests()
    assert frame.outcome.tolist() == ["success", "failure"] * 2
    assert frame.output_tokens.tolist() == [3, pd.NA] * 2
    assert frame.ttft_s.isna().tolist() == frame.error_message.notna().tolist() == [False, True] * 2
    assert frame.cached_tokens.isna().all()
    assert frame.label.isna().all()
    assert frame.error_message[1] == Run(result.folder).records[1]["error"]["message"]
    types = {"index": "int64", "ttft_s": "float64", "cached_tokens": "Int64", "outcome": "category"}
    types |= {"reply_id": "string", "predicted": "bool"}
    assert {name: frame[name].dtype.name for name in types} == types
    frame.loc[0, "ttft_s"] = 1  # It is the caller's to change.
    assert not frame.predicted.any()


def test_a_prediction_is_marked_in_every_row():
    folder = run(*PREDICT, "--requests", 5, "--csv", "--report.request_lifecycle.per_request", "true").folder
    result = inferometer.load(folder)
    assert "predicted, not measured" in repr(result)
    assert result.requests().predicted.tolist() == [True] * 5
    assert result.table().predicted.tolist() == [True]
    assert pd.read_csv(folder / "per_request_metrics.csv").iloc[:, -1].tolist() == [True] * 5
    assert [request["predicted"] for request in Run(folder).report("per_request")] == [True] * 5


def test_a_result_keeps_to_its_own_run_when_another_takes_the_folder():
    results = []
    for count in (3, 4, 5):
        program.inferometer(*PREDICT, "--requests", count, "--out", "same")
        results.append(inferometer.load("same"))
    assert [len(result.requests()) for result in results] == [3, 4, 5]
    assert [result.folder.name for result in results] == ["earlier-1", "earlier-2", "same"]
    assert "same/earlier-1: " in repr(results[0])
    shutil.rmtree("same/earlier-1")
    assert "same (gone): " in repr(results[0])
    with pytest.raises(inferometer.Error, match="has changed or gone"):
        results[0].requests()


def test_the_summary_is_the_file_and_is_rebuilt_only_without_one():
    folder = run(*PREDICT, "--requests", 5).folder
    program.inferometer("report", folder, "--percentiles", 97.5)
    assert inferometer.load(folder).summary == Run(folder).summary
    assert "p97.5" in inferometer.load(folder).summary["successes"]["latency"]["request_latency"]
    (folder / "summary_lifecycle_metrics.json").write_text('{"cut')
    assert inferometer.load(folder).summary["successes"]["count"] == 5


def test_a_result_outlives_the_working_directory(monkeypatch):
    folder = run(*PREDICT, "--requests", 5).folder.absolute()
    Path("gone").mkdir()
    monkeypatch.chdir("gone")
    Path.cwd().rmdir()
    result = inferometer.load(folder)
    assert (str(folder) in repr(result), len(result.requests())) == (True, 5)
    with pytest.raises(inferometer.Error, match="working directory is gone"):
        inferometer.load("any")


def test_all_of_a_result_follows_the_flags_that_rewrote_its_folder():
    folder = run(*PREDICT, "--requests", 5).folder
    flags = ("--goodput", "ttft=1ms", "--slo", "ttft.p50<1ms", "--csv", "--title", "-x")
    printed = program.inferometer("report", folder, *flags[:-2], "--title=-x", code=3).stdout
    result = inferometer.load(folder)
    assert (result.meets_targets, result.summary) == (False, Run(folder).summary)
    assert_same_cells(result.table(), folder / "per_stage_metrics.csv")
    assert "ttft.p50" in str(result)
    assert str(result).splitlines()[0] in printed
    (folder / "summary_lifecycle_metrics.json").unlink()
    assert inferometer.load(folder).summary == result.summary
    (folder / "report_source.json").write_text("{")
    with pytest.raises(inferometer.Error, match="is damaged"):
        inferometer.load(folder)
    program.inferometer("report", folder)
    assert inferometer.load(folder).meets_targets is None


def test_reports_made_elsewhere_find_their_records():
    program.inferometer(*PREDICT, "--rate", 2, "--duration", 10, "--out", "own")
    program.inferometer("report", "own", "--from", "5s")
    program.inferometer("report", "own", "--out", "copy")
    program.inferometer(*PREDICT, "--requests", 1, "--out", "own")
    window = inferometer.load("own/window-5s-to-end")
    assert 0 < len(window.requests()) == window.summary["load_summary"]["count"] < 20
    assert len(inferometer.load("copy").requests()) == 20
    shutil.rmtree("own/earlier-1")
    copy = inferometer.load("copy")
    assert copy.summary == Run(Path("copy")).summary
    with pytest.raises(inferometer.Error, match="their run is no longer in .*own\n  hint: put it back"):
        copy.requests()


def test_a_stored_report_source_is_followed():
    folder = Path(shutil.copytree(FIXTURES / "run-v1", "run"))
    shutil.copy(FIXTURES / "report-source-v1/report_source.json", folder)
    assert inferometer.load(folder).meets_targets is False


@pytest.mark.parametrize("name", ["run-v1", "run-v1-search", "run-v1-accuracy", "run-v1-endpoints"])
def test_a_lost_or_damaged_file_changes_no_answer(name):
    def answers():
        result = inferometer.load(folder)
        return [
            getattr(result, key) for key in ("verdict", "reasons", "meets_targets", "summary", "page", *PARTS)
        ]

    folder = Path(shutil.copytree(FIXTURES / name, "run"))
    program.inferometer("report", folder)
    whole = answers()
    for pattern in ("search.json", "accuracy/*.json", "summary_s*", "stage_0_lifecycle*", "report.html"):
        for file in folder.glob(pattern):
            content = file.read_bytes()
            file.unlink()
            assert answers() == whole, file
            file.write_text("{}")
            assert answers() == whole, file
            file.write_bytes(content)


def test_a_damaged_or_missing_sizing_is_refused():
    program.inferometer(
        "size", *PREDICT[1:], "--rate", 1, "--duration", 5, "--slo", "ttft.p50<9s", "--out", "s"
    )
    Path("s/size.json").write_text("{")
    with pytest.raises(inferometer.Error, match=r"size\.json: error: is damaged"):
        inferometer.load("s")
    Path("s/size.json").unlink()
    with pytest.raises(inferometer.Error, match="damaged or missing"):
        inferometer.load("s")


def test_a_study_keeps_to_its_own_runs_and_its_latest_report():
    for out, length in (("one", 8), ("other", 800)):
        program.inferometer(
            "study", *PREDICT[1:], "--input-len", length, "--vary", "requests=2,3", "--out", out
        )
    program.inferometer("report", "one", "--slo", "ttft.p50<1ms", "--out", "strict", code=3)
    strict = inferometer.load("strict")
    assert (strict.meets_targets, strict.runs[0].meets_targets, len(strict.requests())) == (False, False, 5)
    assert "No point meets every target" in str(strict)
    before = inferometer.load("one")
    shutil.rmtree("one/002-requests=3")
    with pytest.raises(inferometer.Error, match="002-requests=3: error: its runs have changed or gone"):
        inferometer.load("one").requests()
    shutil.rmtree("one")
    Path("other").rename("one")
    with pytest.raises(inferometer.Error, match="001-requests=2: error: its runs have changed or gone"):
        before.requests()


def test_scores_count_towards_the_verdict_and_the_targets():
    folder = Path(shutil.copytree(FIXTURES / "run-v1-accuracy", "scored"))
    assert (inferometer.load(folder).verdict, inferometer.load(folder).meets_targets) == ("valid", True)
    (folder / "records.jsonl.zst").write_bytes(b"")
    result = inferometer.load(folder)
    assert (result.verdict, result.meets_targets) == ("invalid", False)
    assert result.reasons[0] == "Some accuracy samples of sums got no reply."


def test_lost_records_are_warned_of():
    folder = run(*PREDICT, "--requests", 5).folder
    (folder / "records.jsonl.zst").write_bytes(b"")
    with pytest.warns(inferometer.ResultWarning, match="holds 0 of the run's 5 records"):
        frame = inferometer.load(folder).requests()
    assert (len(frame), frame.ttft_s.dtype) == (0, "float64")


def test_runs_with_prefixes_are_told_apart():
    for prefix, count in (("a-", 3), ("b-", 4)):
        flags = ("--storage.local_storage.report_file_prefix", prefix, "--requests", count)
        program.inferometer(*PREDICT, *flags, "--out", "both")
    with pytest.raises(inferometer.Error, match=r"name one of a-run\.json, b-run\.json"):
        inferometer.load("both")
    result = inferometer.load("both/b-run.json")
    assert len(result.requests()) == result.stages[0]["successes"]["count"] == 4
    assert len(result.stages) == 1


def test_merged_shards_and_a_drop_ins_run_load():
    with pytest.raises(inferometer.Error, match="join them with inferometer merge"):
        inferometer.load(FIXTURES / "shards-v1")
    program.inferometer("merge", FIXTURES / "shards-v1", "--out", "merged", "--no-strict")
    assert len(inferometer.load("merged").requests()) == Run(Path("merged")).summary["load_summary"]["count"]
    Path("words").mkdir()
    words = {"type": "WordLevel", "unk_token": "?", "vocab": {"?": 0}}
    Path("words/tokenizer.json").write_text(json.dumps({"model": words}))
    Path("prompts.jsonl").write_text('{"prompt": "Hello"}\n' * 3)
    data = ("--dataset-name", "custom", "--dataset-path", "prompts.jsonl", "--skip-chat-template")
    with mock_server() as server:
        flags = ("--base-url", server.url, "--tokenizer", "words", "--num-prompts", 3, "--out", "vllm")
        program.inferometer(*VLLM, *data, *flags, env=OFFLINE)
    assert inferometer.load("vllm").requests().output_tokens.tolist() == [3] * 3


@pytest.mark.parametrize(
    ("path", "words"), [("absent", "cannot read the folder"), (".", "holds no run.json")]
)
def test_what_is_no_result_gets_the_programs_message(path, words):
    with pytest.raises(inferometer.Error, match=words):
        inferometer.load(path)


def test_a_stored_study_loads_and_is_left_alone():
    folder = Path(shutil.copytree(FIXTURES / "study-v1", "study"))
    before = files_in(Path())
    study = inferometer.load(folder)
    requests = study.requests()
    assert "<canvas" in study.page
    assert "concurrency" in str(study)
    assert files_in(Path()) == before
    program.inferometer("report", folder)
    written, table = pd.read_csv(folder / "study.csv"), study.table()
    assert set(table) >= set(written.dropna(axis=1, how="all"))
    for name in ("concurrency", "ttft.p95", "ttft.p95_low", "output_tokens_per_sec"):
        assert table[name].tolist() == pytest.approx(written[name].tolist())
    counts = requests.groupby(["case", "concurrency", "repeat"], sort=False).size()
    assert counts.index[:3].tolist() == [("fast", 1, 1), ("fast", 1, 2), ("fast", 4, 1)]
    assert counts.tolist() == [each.summary["load_summary"]["count"] for each in study.runs]
    assert requests.outcome.dtype == "category"


def test_a_studys_keys_keep_their_names_and_spelling():
    vary = {"model": ["1.10", "1.1"], "input_len": range(8, 17, 8), "title": ["a,b"]}
    study = inferometer.study(profile="llama-3.1-8b-h100", vary=vary, requests=2, output_len=2)
    assert study.summary == json.loads((study.folder / "study.json").read_text())
    assert (study.verdict, study.predicted, study.meets_targets) == ("warning", True, None)
    requests = study.requests()
    assert requests.model.tolist() == ["1.10"] * 4 + ["1.1"] * 4
    assert requests.input_len.tolist() == requests.prompt_tokens.tolist()
    assert requests.predicted.all()
    assert study.table().title.tolist() == ["a,b"] * 4


def test_without_pandas_only_the_frames_are_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    result = inferometer.load(FIXTURES / "run-v1")
    assert result.stages[0]["successes"]["count"] > 0
    with pytest.raises(ImportError, match=r"pip install pandas"):
        result.requests()

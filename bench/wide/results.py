"""Commands that read the folder of a finished run."""

import subprocess
import sys
from pathlib import Path

from bench.clients import OFFLINE
from bench.processes import BINARY, TIME_LIMIT_S, Command, tokenizer_folder
from bench.served import expect
from bench.wide.trial import TOKENS_OUT, Trial, case, require, summary_in

RECORD, USUAL = f"a record of {TOKENS_OUT} tokens", 4000


def recorded(trial: Trial) -> Path:
    """A run of `size` requests in two shards, which is made once for all cases."""
    folder = trial.shared.folder / f"run-{trial.size}"
    if not folder.exists():
        command = [str(BINARY), "-c", trial.live_config({}), "--out", str(folder), "--no-strict", "--shard"]
        quiet = subprocess.DEVNULL
        shards = [
            subprocess.Popen([*command, f"{rank}/2"], stdout=quiet, stderr=quiet, env=OFFLINE)
            for rank in (0, 1)
        ]
        require([shard.wait(TIME_LIMIT_S) for shard in shards] == [0, 0], "two shards that end well")
    return folder


@case("merge", RECORD, USUAL, command=["merge"], makes="records.jsonl.zst")
@case("report-as-vllm", RECORD, USUAL, command=["report", "--as", "vllm"], makes="*vllm*")
@case("report-csv", RECORD, USUAL, command=["report", "--csv"], makes="per_request_metrics.csv")
@case("report", RECORD, USUAL, command=["report"], makes="report.html")
def rebuild(trial: Trial, command: Command, makes: str) -> None:
    trial.time(command[0], recorded(trial), *command[1:], "--out", trial.out)
    expect("successes", summary_in(trial.out)["successes"]["count"], trial.size)
    require(any(trial.out.glob(makes)), makes)


READ_FRAME = """
import sys
sys.path.insert(0, sys.argv[1])
import inferometer
print(inferometer.load(sys.argv[2]).requests().ttft_s.count())
"""


@case("python-requests", "a row of a data frame", 100_000)
def data_frame(trial: Trial) -> None:
    """Of a prediction, as a million real requests would take long to send."""
    fleet = ["--profile", "llama-3.1-8b-h100", "--replicas", "8", "--concurrency", "256"]
    folder = trial.folder / "run"
    trial.run_once([BINARY, "predict", *fleet, "--requests", trial.size, "--out", folder])
    command: Command = [sys.executable, "-c", READ_FRAME, BINARY.parent / "python", folder]
    trial.cpu_s, trial.wall_s = trial.least_cost(command)
    expect("rows", int((trial.folder / "printed").read_text()), trial.size)


@case("page", f"{RECORD} in each of two runs", USUAL)
def page(trial: Trial) -> None:
    run = recorded(trial)
    (trial.folder / "again").symlink_to(run)
    trial.time("report", run, trial.folder / "again", "--out", trial.out)
    require("again" in (trial.out / "report.html").read_text(), "the second run on the page")


@case("explain", RECORD, USUAL)
def explain(trial: Trial) -> None:
    require(b"slowest_by_ttft" in trial.time("explain", recorded(trial), "--json"), "the slowest requests")


@case("compare", f"{RECORD} in each of two runs", USUAL)
def compare(trial: Trial) -> None:
    run = recorded(trial)
    require(b"within_tolerance" in trial.time("compare", run, run, "--format", "json"), "verdicts")


@case("study", "a point of one request", 200)
def study(trial: Trial) -> None:
    server = (
        "--url",
        trial.shared.url,
        "--tokenizer",
        tokenizer_folder(),
        "--concurrency",
        1,
        "--requests",
        1,
    )
    lengths = ",".join(str(16 + point) for point in range(trial.size))
    trial.time("study", *server, "--vary", f"input-len={lengths}", "--no-strict", "--out", trial.out)
    expect("rows", len((trial.out / "study.csv").read_text().splitlines()), trial.size + 1)

"""Commands that should be over at once."""

import time

from bench.clients import CLIENTS, VLLM_RS, vllm_rs
from bench.processes import BINARY, MODEL, SERVER_CORE, background, tokenizer_folder
from bench.wide.trial import TOKENS_IN, TOKENS_OUT, Trial, case, closed_loop, real_tokenizer, require
from bench.work import Job, Work


@case("start-help")
def help_text(trial: Trial) -> None:
    require(b"--url" in trial.time("--help"), "the flags")
    trial.beside_program(VLLM_RS, [CLIENTS[VLLM_RS].program, "bench", "serve", "--help"])


@case("start-validate")
def validate(trial: Trial) -> None:
    config = trial.config({"server.type": "sim"} | closed_loop(7))
    require(b"num_requests: 7" in trial.time("validate", "-c", config, "--print"), "the config")


@case("start-plan")
def first_planned_request(trial: Trial) -> None:
    trial.plan(real_tokenizer())


@case("start-run")
def one_request(trial: Trial) -> None:
    trial.send({})
    job = Job(Work(1, TOKENS_IN, TOKENS_OUT, in_flight=1), trial.shared.url, trial.folder)
    trial.beside_program(VLLM_RS, [CLIENTS[VLLM_RS].program, *vllm_rs(job)])


@case("start-sim")
def simulator_listens(trial: Trial) -> None:
    command = [str(BINARY), "sim", "--port", "0", "--model", MODEL, "--tokenizer", tokenizer_folder()]
    started = time.monotonic()
    with background(command, SERVER_CORE) as process:
        require(process.stdout and process.stdout.readline().startswith("http://"), "a URL")
        trial.wall_s = time.monotonic() - started

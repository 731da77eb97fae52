"""Runs against a simulator that answers at once: what they cost the client, or the simulator."""

import json
from functools import partial

import jmespath  # type: ignore[import-untyped]
import jsonschema  # type: ignore[import-untyped]

from bench.processes import (
    BINARY,
    BUILT,
    MODEL,
    ROOT,
    SERVER_CORE,
    Command,
    background,
    cpu_used_s,
    tokenizer_folder,
)
from bench.served import expect
from bench.wide import files
from bench.wide.trial import (
    IN_FLIGHT,
    TOKENS_OUT,
    Settings,
    Trial,
    case,
    closed_loop,
    fixed,
    require,
    session_load,
    summary_in,
)

REPLY = f"a reply of {TOKENS_OUT} tokens"
SCHEMA = json.loads((ROOT / "examples/data/schemas/order.json").read_text())
GRAMMAR = r"""
root ::= "[" item ("," item){7,} "]"
item ::= [0-9]+ | "'" [^'\n]* "'" | "(" item "+" item ")"
"""
CHAT = {"api.type": "chat"}


@case("api-chat-whole", REPLY, 1500, api=CHAT | {"api.streaming": False})
@case("api-sglang", REPLY, 500, api={"api.type": "sglang_generate", "server.type": "sglang"})
@case("api-responses", REPLY, 1000, api={"api.type": "responses"})
@case("api-anthropic", REPLY, 1000, api={"api.type": "anthropic_messages"})
@case("api-chat", REPLY, 1000, api=CHAT)
@case("api-completion", REPLY, 1000, api={})
def generating(trial: Trial, api: Settings) -> None:
    expect("the longest reply", trial.send(api)["successes"]["output_len"]["max"], TOKENS_OUT, 0.5)


@case("api-transcriptions", "a clip of 10 s", 50, api={"api.type": "transcriptions"})
@case("api-rerank", "8 documents", 500, api={"api.type": "rerank", "api.streaming": False})
@case("api-embeddings", "a vector", 1000, api={"api.type": "embeddings", "api.streaming": False})
def other_api(trial: Trial, api: Settings) -> None:
    trial.send(api)


@case("structured-grammar", "a checked reply", 1000, constraint={"grammar": GRAMMAR})
@case("structured-regex", "a checked reply", 1000, constraint={"regex": "[A-Z]{3}-[0-9]{4}"})
@case("structured-schema", "a checked reply", 1000, constraint={"schema": SCHEMA})
def structured(trial: Trial, constraint: Settings) -> None:
    summary = trial.send(CHAT | {"api.structured_output": constraint})
    expect("valid replies", summary["structured_output"]["valid"], trial.size)
    if "schema" in constraint:
        validator = jsonschema.Draft202012Validator(SCHEMA)
        trial.beside_library(
            "jsonschema", partial(validator.validate, {"item": {"code": "AB-123"}, "paid": True})
        )


def schema_a_row(trial: Trial) -> Settings:
    rows = files.json_rows(
        trial.size, lambda text: {"prompt": text, "schema": SCHEMA | {"title": text}}, words=5
    )
    data = {"data.type": "file", "data.path": trial.write("rows.jsonl", rows)}
    return CHAT | data | {"api.structured_output.schema_column": "schema"}


@case("structured-schema-a-row", "a schema and its reply", 200)
def schema_of_each_row(trial: Trial) -> None:
    expect("valid replies", trial.send(schema_a_row(trial))["structured_output"]["valid"], trial.size)


@case("breaker", REPLY, 1000)
def breaker(trial: Trial) -> None:
    """It opens at the last reply, so it must have judged them all."""
    rule = "error == `null` && info.input_tokens > `1` && end_time > start_time"
    trigger = {"type": "consecutive", "threshold": trial.size}
    rules = {"name": "all", "metrics": {"matches": ["@"], "rules": [rule]}, "triggers": [trigger]}
    config = trial.live_config({"circuit_breakers": [rules], "load.circuit_breakers": ["all"]})
    trial.time("-c", config, "--out", trial.out, exits_with=3)
    expect("successes", summary_in(trial.out)["successes"]["count"], trial.size)
    request = {"error": None, "info": {"input_tokens": 128}, "start_time": 1.0, "end_time": 2.0}
    trial.beside_library("jmespath", partial(jmespath.compile(rule).search, request))


@case("per-request", REPLY, 200)
def per_request(trial: Trial) -> None:
    trial.send({"report.request_lifecycle.per_request": True})
    text = (trial.out / "per_request_lifecycle_metrics.json").read_bytes()
    expect("requests in the file", text.count(b'"start_time"'), trial.size)


@case("run-stages", "a stage of one request", 20)
def stages(trial: Trial) -> None:
    trial.send(closed_loop(1) | {"load.stages": closed_loop(1)["load.stages"] * trial.size})


@case("run-timed-stages", "a stage of 20 ms on a dataset", 10)
def timed_stages(trial: Trial) -> None:
    load = {
        "load.type": "concurrent",
        "load.stages": [{"concurrency_level": 32, "duration": 0.02}] * trial.size,
    }
    data = {"data.type": "file", "data.path": trial.write("rows.jsonl", files.prompt_rows(1000))}
    trial.time("-c", trial.live_config(data | load), "--out", trial.out, "--no-strict")
    expect("stages", len(list(trial.out.glob("stage_*_lifecycle_metrics.json"))), trial.size)


@case("search", "a request of each point", 300)
def search(trial: Trial) -> None:
    limits: Command = ["--slo", "error_rate < 50%", "--concurrency", 1, "--max", 2, "--requests", trial.size]
    trial.time("search", "-c", trial.live_config({}), *limits, "--out", trial.out, "--no-strict")
    require(any(trial.out.glob("*search*.json")), "the search's result")


@case("endpoints-offline", REPLY, 1000)
def endpoints(trial: Trial) -> None:
    path = trial.write("rows.jsonl", files.json_rows(trial.size, lambda text: {"prompt": text}))
    server: Command = ["--endpoints", trial.shared.url, "--model", MODEL, "--tokenizer", tokenizer_folder()]
    work: Command = ["--dataset", path, "--num-samples", trial.size, "--max-output-tokens", TOKENS_OUT]
    limits: Command = ["--max-connections", IN_FLIGHT]
    trial.time("benchmark", "offline", *server, *work, *limits, "--report-dir", trial.out)
    summary = json.loads(next(trial.out.rglob("result_summary.json")).read_text())
    expect("completed samples", summary["n_samples_completed"], trial.size)


@case("accuracy", "a scored reply", 1000)
def accuracy(trial: Trial) -> None:
    path = trial.write(
        "rows.jsonl", files.json_rows(trial.size, lambda text: {"question": text, "answer": "B"})
    )
    quiz = {"path": path, "ground_truth": "answer", "extractor": "abcd", "max_tokens": 16}
    trial.send(CHAT | closed_loop(1) | {"accuracy.datasets": [quiz]}, requests=1)
    expect("scored replies", (trial.out / "accuracy/replies.jsonl").read_bytes().count(b"\n"), trial.size)


@case("sessions-conversations", "a conversation of 4 turns", 200)
def conversations(trial: Trial) -> None:
    sizes = {
        "turns_per_conversation": fixed(4),
        "input_tokens_per_turn": fixed(50),
        "output_tokens_per_turn": fixed(16),
    }
    data = {
        "data.type": "conversation_replay",
        "data.conversation_replay": sizes | {"shared_system_prompt_len": 200},
    }
    trial.send(data | session_load(trial.size), requests=4 * trial.size)


@case("sessions-rows", "a conversation of 4 turns", 100)
def conversations_of_rows(trial: Trial) -> None:
    path = trial.write("rows.jsonl", files.json_rows(trial.size, partial(files.sharegpt_row, exchanges=4)))
    data = {"data.type": "shareGPT", "data.path": path, "data.multi_turn": True}
    trial.send(data | session_load(trial.size), requests=4 * trial.size)


@case(
    "sim-constrained",
    "a reply to a schema",
    200,
    flags=[],
    asked=CHAT | {"api.structured_output.schema": SCHEMA},
)
@case("sim-prefix-cache", REPLY, 500, flags=["--enable-kvcache"], asked={})
@case("sim-chat", REPLY, 500, flags=[], asked=CHAT)
def simulator(trial: Trial, flags: Command, asked: Settings) -> None:
    log = trial.folder / "tokens.jsonl"
    command: Command = [BINARY, "sim", "--port", 0, "--model", MODEL, "--tokenizer", tokenizer_folder()]
    with background([*command, "--token-log", log, *flags], SERVER_CORE) as process:
        assert process.stdout
        config = trial.live_config(asked | {"server.base_url": process.stdout.readline().strip()})
        trial.run_once([BUILT, "-c", config, "--out", trial.out, "--no-strict"])
        trial.cpu_s = cpu_used_s(process.pid)
    require(log.read_bytes().count(b'"completed"') == trial.size, "every reply in the token log")


@case("sim-schema-a-row", "a schema to compile and its reply", 100)
def compiling_simulator(trial: Trial) -> None:
    simulator(trial, [], schema_a_row(trial))

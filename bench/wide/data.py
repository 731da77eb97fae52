"""Sources of requests and the files that they read, through `plan`."""

import base64
import io
import json
import random
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jinja2.sandbox
from PIL import Image

from bench.processes import ROOT, tokenizer_folder
from bench.served import expect
from bench.wide import files
from bench.wide.trial import Settings, Trial, case, fixed, real_tokenizer, require, session_load, summary_in

SIDE = 512
ANY_LENGTH = {"server.max_model_len": 10_000_000}
TEMPLATE = ROOT / "tests/fixtures/agent_chat.jinja"


def lengths(tokens_in: int) -> Settings:
    return {"data.input_distribution": fixed(tokens_in), "data.output_distribution": fixed(16)}


def require_last_row(trial: Trial, planned: Any) -> None:
    require(files.mark(trial.size - 1) in json.dumps(planned), "the file's last row")


PREFIXES = {"num_groups": 100, "num_prompts_per_group": 100, "system_prompt_len": 900, "question_len": 100}


def mix_of(workloads: int, tokens_in: int = 1000) -> Settings:
    workload = {"type": "random", "input_distribution": fixed(tokens_in)}
    return {"data.mix": [workload | {"label": f"part{n}"} for n in range(workloads)]}


@case("plan-mix", "a prompt of 1,000 tokens", 3000, data=mix_of(10))
@case(
    "plan-shared-prefix",
    "a prompt of 1,000 tokens",
    3000,
    data={"data.type": "shared_prefix", "data.shared_prefix": PREFIXES},
)
@case("plan-synthetic", "a prompt of 1,000 tokens", 1000, data={"data.type": "synthetic"} | lengths(1000))
@case(
    "plan-random-in-template",
    "a prompt of 1,000 tokens",
    1000,
    data={"data.use_chat_template": True} | lengths(1000),
)
@case("plan-random", "a prompt of 1,000 tokens", 3000, data=lengths(1000))
def generated(trial: Trial, data: Settings) -> None:
    require(len(trial.plan(real_tokenizer() | data)["body"]["prompt"]) > 2000, "a long prompt")


@case("plan-long-prompt", "a token of one prompt", 500_000)
def long_prompt(trial: Trial) -> None:
    data = {"data.type": "synthetic"} | lengths(trial.size) | ANY_LENGTH
    require(
        len(trial.plan(real_tokenizer() | data, requests=1)["body"]["prompt"]) > trial.size, "a long prompt"
    )


@case("plan-mix-workloads", "a workload", 8)
def many_workloads(trial: Trial) -> None:
    require(len(trial.plan(real_tokenizer() | mix_of(trial.size))["body"]["prompt"]) > 2000, "a long prompt")


@case("plan-corpus", "a word of the corpus", 200_000)
def corpus(trial: Trial) -> None:
    path = trial.write("corpus.txt", ("zebra " + files.prose(99, n % 200) for n in range(trial.size // 100)))
    data = {"data.type": "synthetic", "data.corpus_file_path": path} | lengths(1000)
    require(
        "zebra" in trial.plan(real_tokenizer() | data, requests=1)["body"]["prompt"], "the corpus's words"
    )


@case("plan-mix-stages", "a stage of 20 requests", 300, data=mix_of(2, tokens_in=16), requests=20)
@case("plan-stages", "a stage", 500, data={}, requests=1)
def stages(trial: Trial, data: Settings, requests: int) -> None:
    load = {
        "load.type": "concurrent",
        "load.stages": [{"concurrency_level": 1, "num_requests": requests}] * trial.size,
    }
    expect("the last stage", trial.plan(data | load, requests * trial.size)["stage"], trial.size - 1)


@case("file-folder", "a file", 500, form="folder")
@case("file-parquet", "a row", 5000, form="parquet")
@case("file-zstd", "a row", 5000, form="zstd")
@case("file-gzip", "a row", 5000, form="gzip")
@case("file-text", "a row", 5000, form="text")
@case("file-yaml", "a row", 2000, form="yaml")
@case("file-csv", "a row", 5000, form="csv")
@case("file-json", "a row", 5000, form="json")
@case("file-jsonl", "a row", 5000, form="jsonl")
def file_format(trial: Trial, form: str) -> None:
    require_last_row(trial, trial.plan({"data.type": "file", "data.path": files.prompts_as(form, trial)}))


@case("file-chinese", "a row of 100 characters", 2000)
def chinese(trial: Trial) -> None:
    texts = ["".join(map(chr, random.Random(n).choices(range(0x4E00, 0x5E00), k=100))) for n in range(200)]
    path = trial.write("rows.txt", (files.mark(n) + texts[n % 200] for n in range(trial.size)))
    require_last_row(trial, trial.plan(real_tokenizer() | {"data.type": "file", "data.path": path}))


@case("file-shuffled", "a row", 5000)
def shuffled(trial: Trial) -> None:
    trial.plan({"data.type": "file", "data.path": files.prompts_as("jsonl", trial), "data.shuffle": True})


def encoded(image: Image.Image, form: str) -> str:
    file = io.BytesIO()
    image.save(file, form)
    return base64.b64encode(file.getvalue()).decode()


def noise(side: int) -> Image.Image:
    return Image.frombytes("RGB", (side, side), random.Random(1).randbytes(3 * side * side))


def vision_row(text: str) -> Any:
    return {
        "conversation": [[{"role": "user", "content": text}]],
        "images": [{"bytes": encoded(noise(64), "PNG")}],
    }


@case("dataset-visionarena", "a row", 500, kind="visionarena", row=vision_row)
@case("dataset-tool-calls", "a row", 1000, kind="file", row=files.agent_row)
@case(
    "dataset-cnn-dailymail",
    "a row",
    2000,
    kind="cnn_dailymail",
    row=lambda text: {"article": text, "highlights": text},
)
@case("dataset-infinity-instruct", "a row", 2000, kind="infinity_instruct", row=files.sharegpt_row)
@case("dataset-sharegpt", "a row", 1000, kind="shareGPT", row=partial(files.sharegpt_row, exchanges=3))
def dataset(trial: Trial, kind: str, row: Callable[[str], Any]) -> None:
    path = trial.write("rows.jsonl", files.json_rows(trial.size, row))
    data = {"api.type": "chat", "data.type": kind, "data.path": path}
    limit = {"data.visionarena.num_rows": trial.size} if kind == "visionarena" else {}
    require_last_row(trial, trial.plan(real_tokenizer() | data | limit))


@case("trace-mooncake", "a row read", 30_000, form="mooncake")
@case("trace-burstgpt", "a row read", 50_000, form="burstgpt")
@case("trace-azure", "a row read", 50_000, form="azure")
def trace_read(trial: Trial, form: str) -> None:
    window = {"file": files.trace_as(form, trial), "start": (trial.size - 1.5) / 100}
    planned = trial.plan({"load.type": "trace_replay", "load.trace": window}, requests=1)
    expect("the last row's output", planned["body"]["max_tokens"], 17)


@case("trace-hash-ids", "a prompt of 900 tokens", 2000)
def trace_replayed(trial: Trial) -> None:
    load = {"load.type": "trace_replay", "load.trace.file": files.trace_as("mooncake", trial)}
    expect("the last row's output", trial.plan(real_tokenizer() | load)["body"]["max_tokens"], 17)


def gateway_log(trial: Trial) -> str:
    """As LiteLLM writes it: some 100 members, and a prompt of 200 words."""
    noise = {
        "metadata": {f"key_{n}": None for n in range(60)},
        "hidden_params": {f"key_{n}": n for n in range(30)},
    }

    def row(n: int) -> str:
        text = files.mark(n) + files.prose(200, n % 20)
        asked = {"call_type": "acompletion", "messages": [{"role": "user", "content": text}]}
        lengths = {"prompt_tokens": 250, "completion_tokens": 16, "end_user": f"user{n % 500}"}
        return json.dumps({"startTime": 1772442000 + n / 100} | asked | lengths | noise)

    return trial.write("gateway.jsonl", map(row, range(trial.size)))


@case("replay-gateway-log", "a row", 500)
def replayed_log(trial: Trial) -> None:
    load = {"load.type": "trace_replay", "load.trace.file": gateway_log(trial)}
    require_last_row(trial, trial.plan(real_tokenizer() | load | {"data.type": "request_log"}))


@case("describe-gateway-log", "a row", 500, log=gateway_log)
@case("describe-trace", "a row", 20_000, log=partial(files.trace_as, "azure"))
def described(trial: Trial, log: Callable[[Trial], str]) -> None:
    expect("requests", json.loads(trial.time("describe", log(trial), "--json"))["requests"], trial.size)


def in_template(trial: Trial, path: str, requests: int) -> Any:
    model = Path(shutil.copytree(tokenizer_folder(), trial.folder / "model"))
    shutil.copy(TEMPLATE, model / "chat_template.jinja")
    data = {"data.type": "file", "data.path": path, "data.use_chat_template": True} | ANY_LENGTH
    return trial.plan(data | {"tokenizer.pretrained_model_name_or_path": str(model)}, requests)["body"][
        "prompt"
    ]


@case("template", "a chat with two tool calls", 1000)
def template(trial: Trial) -> None:
    prompt = in_template(
        trial, trial.write("rows.jsonl", files.json_rows(trial.size, files.agent_row)), trial.size
    )
    require_last_row(trial, prompt)
    require("look_up.limit=1" in prompt, "the template's tool calls")
    chat = files.agent_row(files.prose(50))
    for message in chat["messages"][1::2]:
        function = message["tool_calls"][0]["function"]
        function["arguments"] = json.loads(function["arguments"])
    environment = jinja2.sandbox.ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
    trial.beside_library("jinja2", partial(environment.from_string(TEMPLATE.read_text()).render, chat))


@case("template-long", "a tool call in one chat", 500)
def long_template(trial: Trial) -> None:
    path = trial.write("rows.jsonl", files.json_rows(1, partial(files.agent_row, steps=trial.size)))
    require(f"look_up.limit={trial.size - 1}" in in_template(trial, path, 1), "the last tool call")


@case("media-webp", "an image of noise", 2, form="webp")
@case("media-jpeg", "an image of noise", 20, form="jpeg")
@case("media-png", "an image of noise", 10, form="png")
def images(trial: Trial, form: str) -> None:
    media = {"content": "noise", "image": {"count": 1, "representation": form, "insertion_point": 0}}
    message = trial.plan({"api.type": "chat", "data.multimodal": media})["body"]["messages"][-1]
    image = Image.open(
        io.BytesIO(base64.b64decode(message["content"][0]["image_url"]["url"].partition(",")[2]))
    )
    require((image.format, image.size) == (form.upper(), (SIDE, SIDE)), f"a {form} image")
    trial.beside_library("Pillow", partial(encoded, noise(SIDE), form))


@case(
    "media-audio",
    "10 s of noise",
    20,
    media={"content": "noise", "audio": {"count": 1, "durations": 10}},
    parts=2,
)
@case(
    "media-frames",
    "10 plain frames",
    5,
    media={"video": {"count": 1, "representation": "png_frames"}},
    parts=11,
)
def other_media(trial: Trial, media: Settings, parts: int) -> None:
    message = trial.plan({"api.type": "chat", "data.multimodal": media})["body"]["messages"][-1]
    require(len(message["content"]) >= parts, f"{parts} parts")


def replay(trial: Trial, kind: str, rows: int, row: Callable[[str], Any], calls: int) -> None:
    source = {"trace_files": [trial.write("rows.jsonl", files.json_rows(rows, row))]}
    data = {
        "data.type": kind,
        f"data.{kind}": source | {"use_static_model": True, "static_model_name": "sim"},
    }
    trial.plan(data | session_load(rows), requests=calls)


@case("sessions-weka", "a session of 4 calls", 200, kind="weka_trace_replay", row=files.weka_row)
@case("sessions-otel", "a session of 4 calls", 200, kind="otel_trace_replay", row=files.otel_row)
def recorded_agents(trial: Trial, kind: str, row: Callable[[str], Any]) -> None:
    replay(trial, kind, trial.size, row, 4 * trial.size)


@case("sessions-weka-long", "a call of one session", 1000, kind="weka_trace_replay", row=files.weka_row)
@case("sessions-otel-long", "a call of one session", 1000, kind="otel_trace_replay", row=files.otel_row)
def long_agent(trial: Trial, kind: str, row: Callable[..., Any]) -> None:
    replay(trial, kind, 1, partial(row, calls=trial.size), trial.size)


@case("sessions-generated-agents", "a session of 3 calls", 300)
def generated_agents(trial: Trial) -> None:
    agents = {"num_sessions": trial.size, "tool_loop_depth": fixed(2), "fanout_probability": 0}
    sizes = {
        "turns_per_session": fixed(1),
        "input_tokens_per_turn": fixed(200),
        "output_tokens_per_turn": fixed(16),
    }
    data = {"data.type": "synthetic_agentic", "data.synthetic_agentic": agents | sizes}
    trial.plan(data | session_load(trial.size), requests=3 * trial.size)


@case("tokenize", "a line of 50 words", 10_000)
def tokenize(trial: Trial) -> None:
    path = trial.write("rows.jsonl", files.json_rows(trial.size, str))
    expect(
        "lines",
        trial.time("tokenize", "--tokenizer", tokenizer_folder(), "--jsonl", path).count(b"\n"),
        trial.size,
    )


@case("size-trace", "a request", 20_000, command=("size", "--slo", "ttft.p99 < 500ms"))
@case("predict-trace", "a request", 20_000, command=("predict", "--replicas", "4"))
def trace_predicted(trial: Trial, command: tuple[str, ...]) -> None:
    flags = ("--profile", "llama-3.1-8b-h100", "--trace", files.trace_as("azure", trial), "--out", trial.out)
    trial.time(*command, *flags)
    expect("predicted requests", summary_in(trial.out)["successes"]["count"], trial.size)


@case("predict-sessions", "a conversation", 500)
def sessions_predicted(trial: Trial) -> None:
    fleet = {"predict": {"profile": "llama-3.1-8b-h100", "replicas": 4, "router": "prefix_aware"}}
    data = {"data.type": "conversation_replay", "data.conversation_replay.num_conversations": trial.size}
    trial.time("predict", "-c", trial.config(fleet | data | session_load(trial.size)), "--out", trial.out)
    require(summary_in(trial.out)["successes"]["count"] >= trial.size, "a turn of each conversation")

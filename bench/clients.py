"""Every client's settings: the fastest that it documents for one core, short of doing less work.

All have one worker, no progress display and no polling of the server, and take token counts from the server.
"""

import json
import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench import client_reports
from bench.client_reports import Ttfts
from bench.processes import (
    BINARY,
    CACHE,
    INFERENCE_PERF,
    MODEL,
    ROOT,
    Command,
    RunFailed,
    Usage,
    run_client,
    tokenizer_folder,
)
from bench.table import ON_EPOLL, OURS
from bench.work import Job

WRK = "wrk"
VLLM_RS, SGLANG_RS = "vllm-rs", "sglang-rs"
IN_PYTHON = ("vllm", "aiperf", "inference-perf", "guidellm")

OFFLINE = {
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
    "VLLM_NO_USAGE_STATS": "1",
    "NO_PROXY": "127.0.0.1",
    "no_proxy": "127.0.0.1",
}


def flags(settings: Mapping[str, Any]) -> list[str]:
    """True is a switch, and a false value leaves its flag out."""
    words = []
    for name, value in settings.items():
        if value:
            words += [f"--{name}"] if value is True else [f"--{name}", str(value)]
    return words


def shared_config(job: Job) -> dict[str, Any]:
    """inferometer reads inference-perf's config, so both get this one."""

    def fixed(length: int) -> dict[str, Any]:
        return {"type": "fixed", "min": length, "max": length, "mean": length, "std_dev": 0}

    work = job.work
    if work.rate:
        load = {"type": "constant", "stages": [{"rate": work.rate, "duration": work.requests // work.rate}]}
    else:
        stage = {"concurrency_level": work.in_flight, "num_requests": work.requests}
        load = {"type": "concurrent", "stages": [stage]}
    return {
        "api": {"type": "completion", "streaming": True},
        "data": {
            "type": "random",
            "input_distribution": fixed(work.tokens_in),
            "output_distribution": fixed(work.tokens_out),
        },
        "load": {**load, "base_seed": 1, "interval": 0, "num_workers": 1},
        "server": {"type": "vllm", "base_url": job.url, "model_name": MODEL, "ignore_eos": True},
        "tokenizer": {"pretrained_model_name_or_path": tokenizer_folder()},
        "storage": {"local_storage": {"path": str(job.folder / "reports")}},
    }


def saved(config: dict[str, Any], job: Job) -> Path:
    path = job.folder / "config.yaml"
    path.write_text(json.dumps(config))
    return path


def inferometer(job: Job) -> Command:
    """Its one option changes only the exit code, as some trials are meant to be found invalid."""
    return ["-c", saved(shared_config(job), job), "--no-strict", *job.work.flags]


def inferometer_on_epoll(job: Job) -> Command:
    return ["-IS", ROOT / "tools/without_io_uring.py", BINARY, *inferometer(job)]


def inference_perf(job: Job) -> Command:
    config = shared_config(job)
    # The default of 100 would hold it back before its CPU does.
    config["load"]["worker_max_concurrency"] = job.work.in_flight or 2000
    config["report"] = {
        "request_lifecycle": {
            "per_stage": False,
            "per_request": job.work.keep_times,
            "per_request_fields": {"response": False, "response_chunks": False},
            "use_server_output_tokens": True,
        }
    }
    return ["-c", saved(config, job), "--log-level", "WARNING"]


def vllm(job: Job) -> Command:
    work = job.work
    settings = {
        "backend": "openai",
        "base-url": job.url,
        "model": MODEL,
        "tokenizer": tokenizer_folder(),
        "dataset-name": "random",
        "random-input-len": work.tokens_in,
        "random-output-len": work.tokens_out,
        "ignore-eos": True,
        "num-prompts": work.requests,
        "request-rate": work.rate,
        "max-concurrency": work.in_flight,
        "insecure": job.certificate is not None,
        "disable-tqdm": True,
        "request-id-prefix": client_reports.VLLM_ID_PREFIX,
        "save-result": True,
        "save-detailed": work.keep_times,
        "result-filename": "result.json",
    }
    return ["bench", "serve", *flags(settings)]


def vllm_rs(job: Job) -> Command:
    """Sending ids spares it making text of an exact length, which costs it more than the load itself."""
    return [*vllm(job), "--prompt-token-ids", "--no-steady-state"]


def sglang_rs(job: Job) -> Command:
    work = job.work
    settings = {
        "backend": "sglang-oai",
        "base-url": job.url,
        "model": MODEL,
        "tokenizer": tokenizer_folder(),
        "dataset-name": "random-ids",
        "random-input-len": work.tokens_in,
        "random-output-len": work.tokens_out,
        "random-range-ratio": 1,
        "tokenize-prompt": True,
        "num-prompts": work.requests,
        "request-rate": work.rate,
        "max-concurrency": work.in_flight,
        "warmup-requests": "0",
        "ready-check-timeout-sec": "0",
        "worker-threads": 1,
        "disable-retokenize": True,
        "disable-tqdm": True,
        "output-file": "result.jsonl",
        "output-details": work.keep_times,
    }
    return ["-m", "sglang.benchmark.rust_client", *flags(settings)]


def guidellm(job: Job) -> Command:
    work = job.work
    profile = f"poisson,rate={work.rate}" if work.rate else f"concurrent,streams={work.in_flight}"
    server = f"target={job.url},model={MODEL},request_format=/v1/completions"
    settings = {
        "backend": f"kind=openai_http,{server},validate_backend=false,http2=false",
        "profile": f"kind={profile}",
        "constraint": f"kind=max_requests,count={work.requests}",
        "tokenizer": f"kind=huggingface_auto,model={tokenizer_folder()}",
        "data": f"kind=synthetic_text,prompt_tokens={work.tokens_in},output_tokens={work.tokens_out}",
        # Makes its prompts before the load, not during it.
        "data-loader": f"kind=pytorch,samples={work.requests}",
        "metrics": "kind=generative,sample_size=0",
        "output": "kind=json,path=result.json",
        "disable-console": True,
    }
    return ["run", *flags(settings)]


def cached_tokenizer(cache: Path) -> str:
    """Offline, aiperf takes neither a folder nor part of a repository, so it gets a hub cache of its own."""
    repository, revision = cache / "models--bench--tokenizer", "0" * 40
    for folder in ("refs", "snapshots"):
        (repository / folder).mkdir(parents=True)
    (repository / "refs/main").write_text(revision)
    (repository / "snapshots" / revision).symlink_to(tokenizer_folder())
    return "bench/tokenizer"


def aiperf(job: Job) -> Command:
    work = job.work
    settings = {
        "url": job.url,
        "model": MODEL,
        "tokenizer": cached_tokenizer(job.folder / "hub"),
        "endpoint-type": "completions",
        "streaming": True,
        "isl": work.tokens_in,
        "osl": work.tokens_out,
        "extra-inputs": "ignore_eos:true",
        "request-count": work.requests,
        # Otherwise it repeats 100 prompts.
        "num-dataset-entries": work.requests,
        "request-rate": work.rate,
        "concurrency": work.in_flight,
        "workers-max": 1,
        "record-processors": 1,
        "use-server-token-count": True,
        "ui-type": "none",
        "no-gpu-telemetry": True,
        "no-server-metrics": True,
        "export-level": "records" if work.keep_times else "summary",
        "artifact-dir": "reports",
    }
    return ["profile", *flags(settings)]


def wrk(job: Job) -> Command:
    """It repeats one body for a time, and parses no event. Its streams stand for a second's arrivals."""
    work = job.work
    body = {
        "model": MODEL,
        "prompt": " the" * work.tokens_in,
        "max_tokens": work.tokens_out,
        "ignore_eos": True,
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    script = f"""
        wrk.method, wrk.body = "POST", [[{json.dumps(body)}]]
        wrk.headers["Content-Type"] = "application/json"
    """
    if work.rate:
        # The streams start apart, as the other clients' do; in step, wrk would read them all in one wake-up.
        script += f"""
            local unstarted = {work.rate}
            function delay()
              unstarted = unstarted - 1
              return unstarted >= 0 and math.random(0, 999) or 0
            end
        """
    (job.folder / "request.lua").write_text(script)
    settings = {
        "threads": 1,
        "connections": work.rate or work.in_flight,
        "duration": max(1, work.requests // (work.rate or CLIENTS[WRK].pace)),
        "timeout": 10,
        "script": "request.lua",
    }
    return [*flags(settings), f"{job.url}/v1/completions"]


@dataclass(frozen=True)
class Client:
    program: Path | str
    arguments: Callable[[Job], Command]
    read_ttfts: Callable[[Path], Ttfts] | None
    pace: int  # Roughly its one-token requests a second. This only sizes runs.
    package: str = ""  # The environment under CACHE and the package in it, which have one name.
    environment: Mapping[str, str] = field(default_factory=dict)

    def run(self, job: Job, sample: bool = False) -> Usage:
        if isinstance(self.program, Path) and not self.program.exists():
            raise RunFailed("it is not installed")
        trust = {"SSL_CERT_FILE": str(job.certificate)} if job.certificate else {}
        environment = {**OFFLINE, "HF_HUB_CACHE": str(job.folder / "hub"), **trust, **self.environment}
        return run_client([self.program, *self.arguments(job)], job.folder, sample, environment)


CLIENTS = {
    OURS: Client(BINARY, inferometer, client_reports.inferometer, pace=60_000),
    ON_EPOLL: Client(sys.executable, inferometer_on_epoll, client_reports.inferometer, pace=60_000),
    WRK: Client("wrk", wrk, None, pace=80_000),
    VLLM_RS: Client(
        CACHE / "vllm/lib/python3.12/site-packages/vllm/vllm-rs", vllm_rs, client_reports.vllm, 15_000, "vllm"
    ),
    SGLANG_RS: Client(CACHE / "sglang/bin/python", sglang_rs, None, 15_000, "sglang"),
    "vllm": Client(CACHE / "vllm/bin/vllm", vllm, client_reports.vllm, 3_000, "vllm"),
    "aiperf": Client(
        CACHE / "aiperf/bin/aiperf",
        aiperf,
        client_reports.aiperf,
        300,
        "aiperf",
        # Its cache would carry one run's prompts over to the next.
        {"AIPERF_DATASET_MMAP_CACHE_ENABLED": "false"},
    ),
    "inference-perf": Client(
        INFERENCE_PERF, inference_perf, client_reports.inference_perf, 400, "inference-perf"
    ),
    "guidellm": Client(
        CACHE / "guidellm/bin/guidellm",
        guidellm,
        client_reports.guidellm,
        100,
        "guidellm",
        {"GUIDELLM__MAX_WORKER_PROCESSES": "1", "GUIDELLM__LOGGING__CONSOLE_LOG_LEVEL": "WARNING"},
    ),
}


def installed_version(environment: str, package: str) -> str:
    found = (CACHE / environment).glob(f"lib/*/site-packages/{package.replace('-', '_')}-*.dist-info")
    return next((path.stem.partition("-")[2] for path in found), "not installed")


def version(name: str) -> str:
    client = CLIENTS[name]
    if client.package:
        return installed_version(client.package, client.package)
    printed = subprocess.run([client.program, "--version"], capture_output=True, text=True, check=False)
    return printed.stdout.split()[1].removeprefix("debian/")

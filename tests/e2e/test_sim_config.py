"""The simulator's config file, and llm-d-inference-sim's flags."""

import contextlib
import os
import re
import subprocess

import openai
import pytest
from support.program import BINARY, ROOT, inferometer

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

CONFIG = """
model: from-file
mode: echo
max-model-len: 5e+01
enable-request-id-headers: yes
served-model-name:
lora:
  lora-modules:
    - '{"name": "first"}'
    - {name: second, base_model_name: base}
latencies:
  inter-token-latency: 1
engine: vllm
zmq-endpoint: ""
enable-sleep-mode: false
"""


@contextlib.contextmanager
def clients(*flags, count=1, env=None):
    command = list(map(str, [BINARY, "sim", "--port", 0, *flags]))
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | (env or {})
    ) as process:
        try:
            urls = [process.stdout.readline().strip() for _ in range(count)]
            yield [openai.OpenAI(base_url=url + "/v1", api_key="none", max_retries=0) for url in urls]
        finally:
            process.terminate()
        assert process.wait(timeout=30) == 0


def served(client):
    return [(model.id, model.parent, model.max_model_len) for model in client.models.list()]


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "sim.yaml"
    path.write_text(CONFIG)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_keys_set_the_flags_of_their_name(config, encoding):
    config.write_text(CONFIG, encoding=encoding, newline="\r\n")
    with clients("--config", config) as (client,):
        assert served(client) == [("from-file", None, 50), ("first", "from-file", 50), ("second", "base", 50)]
        reply = client.completions.with_raw_response.create(model="first", prompt="one two")
    assert (reply.parse().choices[0].text, "x-request-id" in reply.headers) == ("one two", True)


def test_a_flag_beats_the_environment_which_beats_the_file(config):
    env = {"SIM_MODEL": "from-env"}
    flags = ["--max-model-len=60", "--config", config, "--lora-modules", "a=/a"]
    with clients(*flags, "--no-enable-request-id-headers", "--no-enable-sleep-mode", env=env) as (client,):
        assert served(client) == [("from-env", None, 60), ("a", "from-env", 60)]
        assert "x-request-id" not in client.models.with_raw_response.list().headers
    with clients(*flags, "--model", "from-flag", "-v=4", env=env) as (client,):
        assert served(client)[0][0] == "from-flag"


def test_the_example_serves():
    with clients("--config", ROOT / "examples/sim/llm-d.yaml") as (client,):
        model, adapter = client.models.list()
    assert (model.id, model.root, adapter.id) == ("llama", "meta-llama/Llama-3.1-8B-Instruct", "sql")


def test_data_parallel_ranks_share_nothing():
    with clients("--model", "m", "--data-parallel-size", 2, count=2) as (first, second):
        second.post("/load_lora_adapter", cast_to=str, body={"lora_name": "a"})
        assert (len(served(first)), len(served(second))) == (1, 2)


def test_every_flag_in_the_help_is_a_key(config):
    flags = set(re.findall(r"^  (?:-\w,)?--([\w-]+)", inferometer("sim", "--help").stdout, re.MULTILINE))
    keys = sorted(flags - {"help", "config"})
    assert len(keys) > 20
    config.write_text("".join(f"{key}:\n" for key in keys) + "last: 1\n")
    assert re.findall(r"error: (\S+)", inferometer("sim", "--config", config, code=1).stderr) == ["last"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("max_num_seqs: 4", "max_num_seqs is not a key.*\n.*did you mean max-num-seqs"),
        ("latencies: {time-to-frist-token: 4}", "did you mean time-to-first-token"),
        ("max-num-seqs: many", 'max-num-seqs: "many" is not a whole number'),
        ("max-num-seqs: [1, 2]", "max-num-seqs takes one value"),
        ("enable-request-id-headers: 3", "must be true or false"),
        ("failure-types: [rate-limit]", "failure-types: there is no failure type"),
        ("lora-modules: [sql]", "lora-modules: sql is not an adapter"),
        ("lora: {model: other}", "model is set twice"),
        ("config: other.yaml", "config is not a key"),
        ("zmq-endpoint: tcp://localhost:5557", "zmq-endpoint: the simulator publishes no ZeroMQ"),
        ("fake-metrics: {running-requests: 3}", "fake-metrics: the simulator reports only"),
        ("seed: [", "not valid YAML"),
    ],
)
def test_a_bad_key_is_told_with_its_line(config, line, message):
    config.write_text(f"model: m\n{line}\n")
    error = inferometer("sim", "--port", 0, "--config", config, code=1, timeout=30).stderr
    assert error.startswith(f"{config}:2: error: ")
    assert re.search(message, error)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--grpc"], "gRPC"),
        (["--grpc-port", 9000], "gRPC"),
        (["--zmq-endpoint=tcp://localhost:5557"], "ZeroMQ"),
        (["--event-batch-size", 4], "ZeroMQ"),
        (["--kv-events-replay-endpoint", "tcp://localhost:5558"], "ZeroMQ"),
        (["--render-url", "http://localhost:8082"], "--tokenizer"),
        (["--dataset-path", "replies.sqlite3"], "dataset"),
        (["--self-signed-certs"], "--ssl-certfile"),
        (["--enable-sleep-mode"], "sleep"),
        (["--engine", "sglang"], "does not model"),
        (["--tensor-parallel-size", 2], "does not model"),
        (["--lora-modules", "m=/path"], "the model itself"),
    ],
)
def test_what_is_not_simulated_is_refused_by_name(flags, message):
    error = inferometer("sim", "--port", 0, "--model", "m", *flags, code=2, timeout=30).stderr
    assert f"error: {flags[0].partition('=')[0]}: " in error
    assert message in error

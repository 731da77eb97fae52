"""vLLM is slow to start, so all tests share two. Each test finds the usual pace and an empty log."""

import pytest
from support.servers import MODEL
from support.vllm import ALIAS, SMALL_BATCH, reasoning_model, vllm_server

pytest.register_assert_rewrite("support.truth")


@pytest.fixture(scope="session")
def running_vllm():
    with vllm_server() as server:
        yield server


@pytest.fixture(scope="session")
def running_small_vllm(tmp_path_factory):
    model = reasoning_model(tmp_path_factory.mktemp("model"))
    flags = ["--max-num-seqs", SMALL_BATCH, "--reasoning-parser", "deepseek_r1"]
    with vllm_server(*flags, model=model, names=(MODEL, ALIAS)) as server:
        yield server


@pytest.fixture
def vllm(running_vllm):
    running_vllm.reset()
    return running_vllm


@pytest.fixture
def small_vllm(running_small_vllm):
    """Runs SMALL_BATCH requests at a time, and takes a chat's reply for reasoning until END_THINK."""
    running_small_vllm.reset()
    return running_small_vllm

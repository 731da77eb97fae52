import pytest
from support.vllm import vllm_server


@pytest.fixture(scope="session")
def running_vllm():
    with vllm_server() as server:
        yield server


@pytest.fixture
def vllm(running_vllm):
    """One server for all tests, as it is slow to start. Each finds the usual pace and an empty log."""
    running_vllm.reset()
    return running_vllm

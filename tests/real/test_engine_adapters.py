"""The checks in with_torch.py, which run in vLLM's environment because it has PyTorch."""

import pytest
from huggingface_hub import hf_hub_download
from support.packages import call
from support.program import PACKAGE, ROOT
from support.servers import MODEL, QUIET, installed, tokenizer_folder


@pytest.mark.parametrize("check", ["generate", "speculate", "settings"])
def test_with_torch(check):
    hf_hub_download(MODEL, "model.safetensors")
    program = (installed("vllm/bin/python"), ROOT / "tests/real/with_torch.py", check, tokenizer_folder())
    assert call(*program, env=QUIET | {"PYTHONPATH": str(PACKAGE)}).endswith("passed\n")

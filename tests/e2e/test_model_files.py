"""How a tokenizer's name is resolved."""

import json
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download
from support.mock_hub import MockHub
from support.program import inferometer
from tokenizers import Tokenizer, models

TOKENIZER = Tokenizer(models.BPE({"a": 0, "b": 1, "ab": 2}, [("a", "b")])).to_str().encode()


@pytest.fixture
def hub(tmp_path):
    with MockHub(tmp_path / "home") as running:
        yield running


def tokenize(name, env, code=0):
    Path("text.jsonl").write_text('"aba"\n')
    result = inferometer("tokenize", "--tokenizer", name, "--jsonl", "text.jsonl", env=env, code=code)
    return result.stderr if code else json.loads(result.stdout)


def test_a_hub_id_loads_and_then_loads_offline(hub):
    hub.add("acme/tiny", {"tokenizer.json": TOKENIZER})
    assert tokenize("acme/tiny", hub.env()) == [2, 0]
    Path("acme").mkdir()
    assert tokenize("acme/tiny", hub.env(HF_HUB_OFFLINE="1")) == [2, 0]


def test_a_model_with_other_tokenizer_files_loads_and_then_loads_offline(hub):
    files = {"vocab.json": b'{"a": 0, "b": 1, "ab": 2}', "merges.txt": b"a b\n"}
    hub.add("acme/old", files | {"config.json": b'{"model_type": "gpt2"}'})
    assert tokenize("acme/old", hub.env()) == [2, 0]
    assert tokenize("acme/old", hub.env(HF_HUB_OFFLINE="1")) == [2, 0]


def test_a_model_without_tokenizer_json_is_told_how_to_make_one(hub):
    hub.add("acme/old", {"config.json": b"{}"})
    Path("old").mkdir()
    for name in ("acme/old", "old"):
        message = tokenize(name, hub.env(), code=1)
        assert f"{name}: error: has no tokenizer.json" in message
        assert "save_pretrained" in message


@pytest.mark.parametrize(
    "name", ["./tiny", "/no/such", "a/b/c", "tokenizer.json", "tokenizer.model", "models/tyni", "modles/tiny"]
)
def test_a_mistyped_path_is_not_sent_to_the_hub(hub, name):
    Path("models/tiny").mkdir(parents=True)
    Path("models/tiny/tokenizer.json").write_bytes(TOKENIZER)
    assert f"{name}: error: no such file or folder" in tokenize(name, hub.env(), code=1)
    assert hub.server.requests == []


def test_a_real_download_is_found_by_python(tmp_path):
    model = "HuggingFaceTB/SmolLM2-135M-Instruct"
    ids = tokenize(model, {"HF_HUB_CACHE": str(tmp_path / "cache")})
    path = hf_hub_download(model, "tokenizer.json", cache_dir=tmp_path / "cache", local_files_only=True)
    assert ids == Tokenizer.from_file(path).encode("aba").ids


@pytest.mark.parametrize("method", ["HEAD", "GET"])
def test_a_hub_that_hangs_is_given_up_at_the_load_timeout(hub, method):
    hub.add("acme/tiny", {"tokenizer.json": TOKENIZER})
    hub.tamper = lambda seen, reply: setattr(reply, "silent", seen.method == method)
    flags = ["--server.type", "sim", "--rate", 1, "--tokenizer", "acme/tiny", "--tokenizer.load_timeout", 0.5]
    result = inferometer("plan", *flags, env=hub.env(), code=1, timeout=9)
    assert "acme/tiny: error: the hub did not deliver it within 500 ms" in result.stderr

"""The rerank API against llama.cpp's server with a real cross-encoder."""

import json

import gguf
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from support.runs import run
from support.servers import free_port, installed, serving

MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
HEAD = {"bert.pooler.dense": "cls", "classifier": "cls.output"}


def convert(path):
    with open(hf_hub_download(MODEL, "config.json")) as file:
        config = json.load(file)
    with open(hf_hub_download(MODEL, "tokenizer.json")) as file:
        vocabulary = json.load(file)["model"]["vocab"]
    writer = gguf.GGUFWriter(path, "bert")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_tokenizer_model("bert")
    writer.add_token_type_count(config["type_vocab_size"])
    pieces = sorted(vocabulary, key=vocabulary.get)
    # llama.cpp marks the pieces that start a word, where BERT marks those that go on with one.
    writer.add_token_list(
        [p if p[0] + p[-1] == "[]" else p[2:] if p[:2] == "##" else "▁" + p for p in pieces]
    )
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])
    for name, tensor in load_file(hf_hub_download(MODEL, "model.safetensors")).items():
        stem, _, kind = name.rpartition(".")
        if kind != "position_ids":
            writer.add_tensor(
                f"{HEAD.get(stem) or names.get_name(stem.removeprefix('bert.'))}.{kind}", tensor
            )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def test_each_pair_is_as_long_as_the_prompt(tmp_path):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [installed("conda/bin/llama-server"), "--model", convert(tmp_path / "model.gguf"), "--rerank"]
    command += ["--alias", MODEL, "--host", "127.0.0.1", "--port", port, "--threads", 1]
    with serving(command, url + "/health"):
        flags = ["--url", url, "--api.type", "rerank", "--concurrency", 1, "--requests", 3]
        result = run(*flags, env={"HF_HUB_OFFLINE": "0"})
    assert [record["outcome"] for record in result.records] == ["success"] * 3
    assert [record["usage"] for record in result.records] == [{"prompt_tokens": 8 * 128}] * 3

"""What traces send, with Mooncake's sharing counted by Python `tokenizers`."""

import gzip
import json
from os.path import commonprefix

import pytest
from huggingface_hub import hf_hub_download
from support.program import ROOT, inferometer
from tokenizers import Tokenizer

DATA = ROOT / "examples/data"


def plan(trace, *flags):
    result = inferometer("plan", "--server.type", "sim", "--load.base_seed", 1, "--trace", trace, *flags)
    return [json.loads(line)["body"] for line in result.stdout.splitlines()], result.stderr


@pytest.mark.parametrize("model", ["HuggingFaceTB/SmolLM2-135M-Instruct", "FacebookAI/xlm-roberta-base"])
def test_equal_hash_ids_give_equal_tokens(model, tmp_path):
    rows = [(1200, [0, 1, 2]), (1450, [0, 1, 3]), (600, [0, 1]), (600, [4, 5])]
    lines = (
        json.dumps({"timestamp": 0, "input_length": n, "output_length": 1, "hash_ids": ids})
        for n, ids in rows
    )
    trace = tmp_path / "trace.jsonl.gz"
    trace.write_bytes(gzip.compress("\n".join(lines).encode()))
    file = hf_hub_download(model, "tokenizer.json")
    bodies, log = plan(trace, "--tokenizer", file, "--load.stages", "[{}, {}]")
    assert "Mooncake JSON" in log
    assert "blocks of 512 tokens" in log
    reference = Tokenizer.from_file(file)
    ids = [reference.encode(body["prompt"]).ids for body in bodies]
    assert [len(some) for some in ids] == [n for n, _ in rows] * 2
    ends = reference.num_special_tokens_to_add(is_pair=False) // 2  # One at each end, or none.
    assert [len(commonprefix([ids[0], other])) for other in ids[1:5]] == [1024, 600 - ends, ends, ends]


def test_images_are_sent_on_chat_and_named_as_left_out_elsewhere():
    bodies, _ = plan(DATA / "azure_multimodal.csv", "--api.type", "chat")
    assert [json.dumps(body).count("data:image/") for body in bodies] == [1, 0, 3]
    _, log = plan(DATA / "azure_multimodal.csv", "--api.type", "completion")
    assert "left out the trace's 4 images" in log


def test_a_rows_own_text_is_sent(tmp_path):
    trace = tmp_path / "trace.jsonl"
    trace.write_text(json.dumps({"timestamp": 0, "text_input": "Name a moon.\n", "output_length": 3}))
    bodies, _ = plan(trace)
    assert [(body["prompt"], body["max_tokens"]) for body in bodies] == [("Name a moon.\n", 3)]


def test_a_gateways_log_with_failures_and_whole_seconds(tmp_path):
    usages = [None, {"prompt_tokens": 9, "completion_tokens": 3}] * 4
    trace = tmp_path / "log.jsonl"
    trace.write_text("\n".join(json.dumps({"created": 1715590800, "usage": usage}) for usage in usages))
    result = inferometer("plan", "--server.type", "sim", "--trace", trace, "--data.bad_rows", "skip")
    due = [json.loads(line)["due_s"] for line in result.stdout.splitlines()]
    assert len(set(due)) == 4
    assert due == sorted(due)
    assert due[-1] <= 1
    assert "the 4 requests that share one are spread" in result.stderr
    assert "left out 4 bad rows, the first on line 1" in result.stderr

"""The simulator's counts against Python's, with real tokenizers."""

import openai
import pytest
from huggingface_hub import hf_hub_download
from support.sim import MODEL, simulator
from tokenizers import Tokenizer
from transformers import AutoTokenizer

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # The client's, about completions.

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "Größe matters:\n\tdef f(x): return x ** 2  # 你好 🙂"


def client_of(sim):
    return openai.OpenAI(base_url=sim.url + "/v1", api_key="none", max_retries=0, timeout=30)


@pytest.mark.parametrize(
    "name",
    [
        SMOL,
        "openai-community/gpt2",
        "google-t5/t5-small",
        "google-bert/bert-base-uncased",
        "FacebookAI/xlm-roberta-base",
    ],
)
def test_a_completion_counts_the_same_whole_and_chunk_by_chunk(name):
    path = hf_hub_download(name, "tokenizer.json")
    reference = Tokenizer.from_file(path)
    reference.no_truncation()
    with simulator("--tokenizer", path) as sim:
        *chunks, last = client_of(sim).completions.create(
            model=MODEL,
            prompt=PROMPT,
            max_tokens=2000,
            stream=True,
            stream_options={"include_usage": True},
            extra_body={"ignore_eos": True},
        )
    texts = [chunk.choices[0].text for chunk in chunks]
    assert last.usage.prompt_tokens == len(reference.encode(PROMPT))
    assert [len(reference.encode(text, add_special_tokens=False)) for text in texts] == [1] * 2000
    assert (
        len(reference.encode("".join(texts), add_special_tokens=False))
        == last.usage.completion_tokens
        == 2000
    )


def test_a_chat_is_counted_through_its_template():
    reference = AutoTokenizer.from_pretrained(SMOL)
    turns = [("user", PROMPT), ("assistant", "Yes."), ("user", "one\ntwo")]
    messages = [{"role": role, "content": content} for role, content in turns]
    parts = {"role": "user", "content": [{"type": "text", "text": "one"}, {"type": "text", "text": "two"}]}
    expected = reference.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
    with simulator("--tokenizer", SMOL) as sim:
        for sent in (messages, [*messages[:2], parts]):
            reply = client_of(sim).chat.completions.create(model=MODEL, messages=sent)
            assert reply.usage.prompt_tokens == len(expected)
            assert reply.usage.completion_tokens == len(reference.encode(reply.choices[0].message.content))

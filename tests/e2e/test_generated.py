"""`synthetic` and `shared_prefix` prompts from `inferometer plan`, counted by Python `tokenizers`."""

from collections import Counter

import pytest
from support.generated import FIXED, bodies, run_plan, shared, synthetic, texts, train_byte_fallback_bpe
from support.program import ROOT
from support.tokenizer_reference import download
from tokenizers import Tokenizer

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="module", params=[SMOL, "google-t5/t5-small", "words", "phrases"])
def tokenizer(request, tmp_path_factory):
    if "/" in request.param:
        path = download(request.param)
    else:
        path = tmp_path_factory.mktemp("bpe") / "tokenizer.json"
        train_byte_fallback_bpe(path, split_words=request.param == "words")
    return path, Tokenizer.from_file(str(path))


@pytest.mark.parametrize("api", ["completion", "chat"])
def test_synthetic_prompts_are_exact_and_start_apart(tokenizer, api, tmp_path):
    path, reference = tokenizer
    small = tmp_path / "small.txt"
    small.write_text("Über 1234567 naïve 🙂🙂 cats,\n\n   天地玄黄宇宙洪荒日月盈昃辰宿列张寒来暑往 sat.")
    for tokens, count, corpus in [(3, 5, None), (60, 100, None), (9000, 2, None), (77, 100, str(small))]:
        prompts = texts(synthetic(tokens, corpus_file_path=corpus), count, api, path)
        ids = [e.ids for e in reference.encode_batch_fast(prompts, add_special_tokens=api == "completion")]
        assert [len(some) for some in ids] == [tokens] * count
        assert len({tuple(some[:12]) for some in ids}) == count
        assert all(prompt == prompt.strip() for prompt in prompts)


def test_a_synthetic_prompt_is_a_slice_of_the_corpus_that_wraps():
    ring = ((ROOT / "data/corpus.txt").read_text().strip() + "\n\n") * 4
    for tokens, count in [(200, 50), (8000, 3)]:
        slices = [text.split(" ", 4)[4] for text in texts(synthetic(tokens), count, tokenizer=download(SMOL))]
        # Where no cut gives the exact length, the last word or two are made up.
        assert all(piece.rsplit(maxsplit=2)[0] in ring for piece in slices)
        assert sum(piece not in ring for piece in slices) <= 2
        assert len({piece[:40] for piece in slices}) > count * 0.6


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_corpus_reads_the_same_however_it_was_saved(encoding, newline, tmp_path):
    text = "The café opens early.\nNobody 🙂 knows why.\n"
    (tmp_path / "clean.txt").write_text(text)
    (tmp_path / "saved.txt").write_text(text, encoding=encoding, newline=newline)
    clean, saved = (texts(synthetic(50, corpus_file_path=name), 3) for name in ["clean.txt", "saved.txt"])
    assert clean == saved
    assert "café opens early.\nNobody" in clean[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [(b" \n", "c.txt: error: the corpus has no text"), (b"ok\ncaf\xe9", "c.txt:2: error: the corpus is not")],
)
def test_a_bad_corpus_is_named(content, message, tmp_path):
    (tmp_path / "c.txt").write_bytes(content)
    assert message in run_plan(synthetic(50, corpus_file_path="c.txt"), code=1).stderr


@pytest.mark.parametrize(("prefix", "question"), [(100, 50), (33, 1), (40, 2)])
def test_a_prefix_is_the_same_tokens_under_every_question(tokenizer, prefix, question):
    path, reference = tokenizer
    data = shared(system_prompt_len=prefix, question_len=question)
    ids = [e.ids for e in reference.encode_batch_fast(texts(data, 12, tokenizer=path))]
    assert [len(some) for some in ids] == [prefix + question] * 12
    ends_in_special = reference.encode("a").special_tokens_mask[-1]
    assert list(Counter(tuple(some[: prefix - ends_in_special]) for some in ids).values()) == [4, 4, 4]

    chats = [body["messages"] for body in bodies(data, 12, "chat", path)]
    for messages in chats:
        found = [(m["role"], len(reference.encode(m["content"], add_special_tokens=False))) for m in messages]
        assert found == [("system", prefix), ("user", question)]
    assert list(Counter(messages[0]["content"] for messages in chats).values()) == [4, 4, 4]


def test_each_pass_sends_each_prompt_once_unless_questions_are_fresh():
    lengths = {"type": "uniform", "min": 5, "max": 90}
    data = shared(system_prompt_len=lengths, question_len=lengths, output_distribution=lengths)
    sent = [(body["prompt"], body["max_tokens"]) for body in bodies(data, 24)]
    assert len(set(sent[:12])) == 12
    assert sorted(sent[:12]) == sorted(sent[12:])
    assert sent[:12] != sent[12:]
    assert len({max_tokens for _, max_tokens in sent}) > 5

    fresh = texts(shared(fresh_questions=True), 24)
    assert len(set(fresh)) == 24
    assert list(Counter(text[:100] for text in fresh).values()) == [8, 8, 8]


def test_the_blocks_own_seed_replaces_the_runs():
    assert texts(shared(), 12, seed=1) != texts(shared(), 12, seed=2)
    assert texts(shared(seed=7), 12, seed=1) == texts(shared(seed=7), 12, seed=2) != texts(shared(seed=8), 12)


@pytest.mark.parametrize(("prefix", "question"), [(0, 9), (9, 0), (1, 8)])
def test_either_part_may_be_empty(tokenizer, prefix, question):
    path, reference = tokenizer
    for text in texts(shared(system_prompt_len=prefix, question_len=question), 4, tokenizer=path):
        assert len(reference.encode(text)) == 9


def test_a_vast_table_of_prompts_is_never_built():
    assert len(set(texts(shared(num_groups=10**9, num_prompts_per_group=10**9), 20))) == 20


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"type": "shared_prefix"}, "data.shared_prefix is needed"),
        (shared(question_len=FIXED, question_distribution=FIXED), "are the same setting"),
        (shared(system_prompt_len=0, question_len=0), "a prompt of length 0"),
        (shared(output_len=0), "a reply of 0 tokens"),
    ],
)
def test_what_cannot_be_sent_is_refused(data, message):
    assert message in run_plan(data, code=1).stderr

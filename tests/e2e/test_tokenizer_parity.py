"""Ids and decoded text equal those of Python `tokenizers`."""

import json
from pathlib import Path

import pytest
from support.tokenizer_reference import REAL_MODELS, assert_matches_reference, download
from support.tokenizer_texts import AWKWARD, code, corpus, generated, prose
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, processors, trainers
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre

CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
LEAD, UPPER, LOWER = r"[^\r\n\p{L}\p{N}]?", r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
SYMBOLS, BLANKS = r" ?[^\s\p{L}\p{N}]+", r"\s*[\r\n]+|\s+(?!\S)|\s+"
SPLITS = {
    "llama-3": [rf"{CONTRACTION}|{LEAD}\p{{L}}+|\p{{N}}{{1,3}}|{SYMBOLS}[\r\n]*|{BLANKS}"],
    "qwen": [rf"{CONTRACTION}|{LEAD}\p{{L}}+|\p{{N}}|{SYMBOLS}[\r\n]*|{BLANKS}"],
    "qwen-3.5": [
        rf"{CONTRACTION}|{LEAD}[\p{{L}}\p{{M}}]+|\p{{N}}| ?[^\s\p{{L}}\p{{M}}\p{{N}}]+[\r\n]*|{BLANKS}"
    ],
    "mistral-tekken": [rf"{LEAD}{UPPER}*{LOWER}+|{LEAD}{UPPER}+{LOWER}*|\p{{N}}|{SYMBOLS}[\r\n/]*|{BLANKS}"],
    "gpt-oss": [
        rf"{LEAD}{UPPER}*{LOWER}+{CONTRACTION}?|{LEAD}{UPPER}+{LOWER}*{CONTRACTION}?|"
        rf"\p{{N}}{{1,3}}|{SYMBOLS}[\r\n/]*|{BLANKS}"
    ],
    "deepseek-v3": [
        r"\p{N}{1,3}",
        "[一-龥\u3040-ゟ゠-ヿ]+",
        "[!\"#$%&'()*+,\\-./:;<=>?@\\[\\\\\\]^_`{|}~][A-Za-z]+|[^\r\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+|"
        " ?[\\p{P}\\p{S}]+[\r\n]*|\\s*[\r\n]+|\\s+(?!\\S)|\\s+",
    ],
}
SPECIAL = ["<unk>", "<s>", "</s>"]
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
BOS = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 1)])
FROM_PIECES = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
ADDED = [
    AddedToken("<left>", lstrip=True),
    AddedToken("<right>", rstrip=True, normalized=False),
    AddedToken("<Both>", lstrip=True, rstrip=True, special=True),
    AddedToken("Work", single_word=True),
    AddedToken("Works of", normalized=False),
    AddedToken("<｜é▁｜>"),
]


def build(model, trainer, **parts):
    """Trains on short lines, so that even a model with no pre-tokenizer learns merges across words."""
    tokenizer = Tokenizer(model)
    for name, part in parts.items():
        setattr(tokenizer, name, part)
    tokenizer.train_from_iterator([*prose()[0].split("\n"), *code()[0].split("\n"), *AWKWARD], trainer)
    return tokenizer


def bpe_trainer(**options):
    return trainers.BpeTrainer(vocab_size=900, special_tokens=SPECIAL, show_progress=False, **options)


def check(tokenizer, edit=None, texts=corpus):
    file = json.loads(tokenizer.to_str())
    if edit:
        edit(file["model"])
    Path("tokenizer.json").write_text(json.dumps(file))
    assert_matches_reference("tokenizer.json", texts)


def few_texts(added):
    return [*AWKWARD, *generated(2, 400, added)]


def add_byte_tokens(model):
    model["byte_fallback"] = True
    if model["type"] == "Unigram":
        model["vocab"] += [[token, -20.0] for token in BYTES]
    else:
        # Some are missing, so that unknown tokens and bytes meet.
        model["vocab"].update({token: len(model["vocab"]) + i for i, token in enumerate(BYTES[:0xF1])})


@pytest.mark.parametrize("model", [*REAL_MODELS, "HuggingFaceTB/SmolLM3-3B"])
def test_real_file(model):
    assert_matches_reference(download(model), corpus)


@pytest.mark.parametrize("family", SPLITS)
def test_byte_level_family(family):
    splits = [pre.Split(Regex(pattern), "isolated") for pattern in SPLITS[family]]
    spelling = pre.ByteLevel(add_prefix_space=False, use_regex=False)
    # Merges learned without the splits cross them, so that a wrong cut changes the ids.
    tokenizer = build(
        models.BPE(ignore_merges=family in ("llama-3", "gpt-oss", "mistral-tekken")),
        bpe_trainer(initial_alphabet=pre.ByteLevel.alphabet()),
        pre_tokenizer=spelling,
        decoder=decoders.ByteLevel(),
    )
    tokenizer.pre_tokenizer = pre.Sequence([*splits, spelling])
    tokenizer.normalizer = norm.NFC() if family.startswith("qwen") else norm.Sequence([])
    tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), *[BOS] * (family == "llama-3")])
    tokenizer.add_tokens(ADDED)
    check(tokenizer, lambda model: model["merges"].__delitem__(slice(None, None, 9)))


@pytest.mark.parametrize(
    "parts",
    [
        pytest.param(
            {
                "normalizer": norm.Sequence([norm.Prepend("▁"), norm.Replace(" ", "▁")]),
                "decoder": decoders.Sequence([*FROM_PIECES, decoders.Strip(" ", left=1)]),
            },
            id="llama-2",
        ),
        pytest.param(
            {
                "pre_tokenizer": pre.Metaspace(prepend_scheme="first", split=False),
                "decoder": decoders.Sequence([*FROM_PIECES, decoders.Strip(" ", left=1)]),
            },
            id="mistral",
        ),
        pytest.param(
            {
                "normalizer": norm.Replace(" ", "▁"),
                "pre_tokenizer": pre.Split(" ", "merged_with_previous"),
                "decoder": decoders.Sequence(FROM_PIECES),
            },
            id="gemma",
        ),
    ],
)
def test_byte_fallback_family(parts):
    tokenizer = build(
        models.BPE(unk_token="<unk>", fuse_unk=True), bpe_trainer(), post_processor=BOS, **parts
    )
    tokenizer.add_tokens(ADDED)
    check(tokenizer, add_byte_tokens)


def test_unigram_with_byte_fallback():
    trainer = trainers.UnigramTrainer(
        vocab_size=400, special_tokens=SPECIAL, unk_token="<unk>", show_progress=False
    )
    check(
        build(models.Unigram(), trainer, pre_tokenizer=pre.Metaspace(), decoder=decoders.Metaspace()),
        add_byte_tokens,
        few_texts,
    )


def test_bpe_with_affixes():
    affixes = {"continuing_subword_prefix": "##", "end_of_word_suffix": "</w>"}
    model = models.BPE(unk_token="<unk>", **affixes)
    check(
        build(model, bpe_trainer(**affixes), pre_tokenizer=pre.Whitespace(), decoder=decoders.BPEDecoder()),
        texts=few_texts,
    )


def test_added_tokens_are_numbered_in_order_whatever_the_file_says():
    tokenizer = Tokenizer(models.WordLevel({"<unk>": 0, "Work": 1, "a": 2}, unk_token="<unk>"))
    tokenizer.add_tokens(ADDED)
    file = json.loads(tokenizer.to_str())
    for token in file["added_tokens"]:
        token["id"] = 100 - token["id"]
    Path("tokenizer.json").write_text(json.dumps(file))
    assert_matches_reference("tokenizer.json", few_texts)


def test_word_level():
    trainer = trainers.WordLevelTrainer(special_tokens=SPECIAL, show_progress=False)
    check(
        build(models.WordLevel(unk_token="<unk>"), trainer, pre_tokenizer=pre.Whitespace()), texts=few_texts
    )


BEHAVIORS = ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]
NORMALIZERS = [
    *[
        norm.NFC(),
        norm.NFD(),
        norm.NFKC(),
        norm.NFKD(),
        norm.Lowercase(),
        norm.StripAccents(),
        norm.ByteLevel(),
    ],
    *[norm.Strip(), norm.Strip(left=False), norm.Replace(Regex(" {2,}"), " "), norm.BertNormalizer()],
]
PRE_TOKENIZERS = [
    *[pre.Split(Regex(r"[\s.-]"), behavior, invert) for behavior in BEHAVIORS for invert in (False, True)],
    *[pre.Split(Regex("o*"), behavior) for behavior in BEHAVIORS],
    *[
        pre.Split(Regex(r), "isolated")
        for r in [r" ?[^(\s|[.,!?…。])]+", r"\p{Han}+|[\u0041-\u005A]|^.|.$", r"\d+"]
    ],
    *[pre.Digits(), pre.Digits(True), pre.Punctuation("contiguous"), pre.CharDelimiterSplit("o")],
    *[pre.Whitespace(), pre.WhitespaceSplit(), pre.BertPreTokenizer(), pre.ByteLevel()],
    *[pre.Metaspace(prepend_scheme=scheme) for scheme in ["always", "first", "never"]],
    pre.Sequence([pre.ByteLevel(), pre.Digits()]),
    pre.Sequence([pre.WhitespaceSplit(), pre.Metaspace(prepend_scheme="first")]),
]


@pytest.mark.parametrize("part", NORMALIZERS + PRE_TOKENIZERS, ids=lambda part: type(part).__name__)
def test_component(part):
    """The model spells out bytes and marks each end of a piece, so any difference shows."""
    vocabulary = {token: i for i, token in enumerate(BYTES)}
    tokenizer = Tokenizer(models.BPE(vocabulary, [], byte_fallback=True, end_of_word_suffix="|"))
    setattr(tokenizer, "normalizer" if isinstance(part, norm.Normalizer) else "pre_tokenizer", part)
    tokenizer.add_tokens(ADDED)
    check(tokenizer, texts=few_texts)

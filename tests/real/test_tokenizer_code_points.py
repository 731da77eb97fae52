"""Every code point, among letters, digits, spaces and marks, gives the ids of Python `tokenizers`."""

import pytest
from support.tokenizer_reference import REAL_MODELS, assert_same, download, tokenize
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

CHARACTERS = [chr(code) for code in range(0x110000) if not 0xD800 <= code <= 0xDFFF]
IN_USE = [c for c in CHARACTERS if c < "\U00020000" or "\U000e0000" <= c < "\U000e0200"]
PARTS = {
    "NFC": normalizers.NFC(),
    "NFKD": normalizers.NFKD(),
    "Lowercase": normalizers.Lowercase(),
    "Whitespace": pre_tokenizers.Whitespace(),
    "classes": pre_tokenizers.Split(
        Regex(r"\p{Lu}+|\p{Ll}+|\p{L}+|\p{M}+|\p{N}+|\p{P}+|\p{S}+|\s+"), "isolated"
    ),
}


def check(path):
    reference = Tokenizer.from_file(str(path))
    texts = [f"a{c}1 {c}\u0323ª{c}.{c}ª'{c}" for c in IN_USE]
    texts += ["a".join(CHARACTERS[i : i + 64]) for i in range(0, len(CHARACTERS), 64)]
    assert_same(texts, tokenize(path, texts), [e.ids for e in reference.encode_batch_fast(texts)])


@pytest.mark.parametrize("model", REAL_MODELS)
def test_real_file(model):
    check(download(model))


@pytest.mark.parametrize("name", PARTS)
def test_component(name):
    vocabulary = {f"<0x{byte:02X}>": byte for byte in range(256)}
    tokenizer = Tokenizer(models.BPE(vocabulary, [], byte_fallback=True, end_of_word_suffix="|"))
    part = PARTS[name]
    setattr(tokenizer, "normalizer" if isinstance(part, normalizers.Normalizer) else "pre_tokenizer", part)
    tokenizer.save("tokenizer.json")
    check("tokenizer.json")

"""Texts on which tokenizers are compared."""

import random

from support.program import ROOT

SPACES = " \t\n\r\v\f\x1c\x85\xa0\u1680\u180e\u2003\u200b\u2028\u2029\u202f\u205f\u3000\ufeff\u2581"
AWKWARD = [
    *["", " ", "\0", "don't", "I'LL", "it'S", "'ſ", "McDonald's", "HTTPServer", "a ' b", " do not", "##ing"],
    *["1234567", "3.14", "٣٤٥", "½", "---", "....", "==/\n", "\r\n", "<0x41>", "\ufffd", "\u0120"],
    *["İstanbul", "ΟΔΟΣ", "Straße", "ﬁ", "ﷺ", "Å", "e\u0301", "ª\u0301", "ｶﾞ", "한국어", "\u1112\u1161\u11ab"],
    *["日本語のテキスト", "Привет", "مرحبا", "नमस्ते", "ก็น้ำ", "👩\u200d👩\u200d👧", "🇫🇷", "❤\ufe0f"],
]
# Scripts, marks and blocks that grew in Unicode 10 to 17, then whole planes.
BLOCKS = [
    *[(0, 0x7F), (0x20, 0x7E), (0x80, 0x24F), (0x300, 0x36F), (0x590, 0xFFF), (0x1100, 0x11FF)],
    *[(0x1AB0, 0x1FFF), (0x2000, 0x33FF), (0xA700, 0xA7FF), (0xFB00, 0xFFFF), (0x10D40, 0x11FFF)],
    *[(0x16100, 0x16FFF), (0x1CC00, 0x1CCFF), (0x1D400, 0x1FBFF), (0x2B700, 0x2EFFF), (0x31350, 0x3347F)],
    *[(0xE0000, 0xE01FF), (0, 0xD7FF), (0xE000, 0x10FFFF)],
]


def prose():
    text = (ROOT / "LICENSE").read_text()
    return [text, *text.split("\n\n")]


def code():
    return [(ROOT / name).read_text() for name in ["dev", "src/tokenizer/scanners.cpp", "tools/tidy.py"]]


def generated(seed, count, added_tokens=()):
    rng = random.Random(seed)
    words = prose()[0].split()
    added = [*added_tokens, "<|none|>"]

    def characters():
        first, last = rng.choice(BLOCKS)
        return "".join(chr(rng.randint(first, last)) for _ in range(rng.randint(1, 4)))

    makers = [
        characters,
        characters,
        lambda: rng.choice(SPACES) * rng.randint(1, 3),
        lambda: rng.choice(["", " "]) + rng.choice(words),
        lambda: rng.choice(AWKWARD),
        lambda: rng.choice(added)[: rng.choice([3, None, None])],
        lambda: rng.choice("-=.ao ") * rng.randint(1, 20),
        lambda: "".join(rng.choices("aZ'sS1 \n./\x01", k=6)),
    ]
    return ["".join(rng.choice(makers)() for _ in range(rng.randint(1, 12))) for _ in range(count)]


def corpus(added_tokens=()):
    long_words = ["a" * 3000, " " * 3000, "ab" * 60, "e" + "\u0301\u0323" * 500]
    long_words += [("interesting" * 12)[:size] for size in range(1, 132)]
    return [*prose(), *code(), *AWKWARD, *long_words, *generated(1, 1500, added_tokens)]

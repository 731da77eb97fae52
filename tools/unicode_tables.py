"""Writes src/tokenizer/unicode_tables.cpp by asking Python `tokenizers` about every code point.

Its parts follow different Unicode versions, so no one library's tables give the same ids.
Run it with Python 3.11, whose Unicode 14 is that of the oldest PCRE2 that we support.
"""

import sys
import textwrap
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import tokenizers  # type: ignore[import-untyped]
from tokenizers import Regex, normalizers, pre_tokenizers

Rows = list[list[int]]

CHARACTERS = [chr(code) for code in range(0x110000) if not 0xD800 <= code <= 0xDFFF]
# The other planes hold only ideographs, private use and unassigned code points.
IN_USE = [c for c in CHARACTERS if c < "\U00020000" or "\U000e0000" <= c < "\U000e0200"]
CATEGORIES = "Lu Ll Lt Lm Lo Mn Mc Me Nd Nl No Pc Pd Ps Pe Pi Pf Po Sm Sc Sk So Cf"


def removed_by(normalizer: normalizers.Normalizer, characters: list[str]) -> set[str]:
    return set(characters) - set(normalizer.normalize_str("".join(characters)))


def pieces(pre_tokenizer: pre_tokenizers.PreTokenizer, text: str) -> list[str]:
    return [piece for piece, _ in pre_tokenizer.pre_tokenize_str(text)]


def isolated_by(pre_tokenizer: pre_tokenizers.PreTokenizer) -> set[str]:
    return {p for p in pieces(pre_tokenizer, "aa".join(IN_USE)) if len(p) == 1}


def bert(**steps: bool) -> normalizers.Normalizer:
    off = {"clean_text": False, "handle_chinese_chars": False, "strip_accents": False, "lowercase": False}
    return normalizers.BertNormalizer(**{**off, **steps})


def controls() -> set[str]:
    clean = bert(clean_text=True)
    # A space is missing from the result too, but only because it became U+0020.
    return {c for c in removed_by(clean, CHARACTERS) if not c.isspace() or not clean.normalize_str(c)}


def word_characters() -> set[str]:
    text = " ".join("a" + c for c in CHARACTERS if c < "\U00040000" or "\U000e0000" <= c < "\U000e0200")
    return {p[1] for p in pieces(pre_tokenizers.Whitespace(), text) if len(p) == 2}


def normalizing_characters() -> set[str]:
    """Those that decompose, that something decomposes to, or that have a combining class."""
    nfd, nfkd, found = normalizers.NFD(), normalizers.NFKD(), set()
    for c in CHARACTERS:
        if unicodedata.normalize("NFKD", c) != c and nfkd.normalize_str(c) != c:
            found |= {c, *nfd.normalize_str(c)}
        between = f"\u0345{c}\u0334"
        if unicodedata.combining(c) and nfd.normalize_str(between) != between:
            found.add(c)
    return found


def ranges(characters: Iterable[str]) -> Rows:
    found: Rows = []
    for code in sorted(map(ord, characters)):
        if found and found[-1][1] == code - 1:
            found[-1][1] = code
        else:
            found.append([code, code])
    return found


def stand_ins() -> Rows:
    """For each character that PCRE2 may class otherwise, an old one of the same class and size."""
    rows, left = [], [c for c in CHARACTERS if c < "\U00040000"]
    for category in CATEGORIES.split():
        members = removed_by(normalizers.Replace(Regex(rf"\p{{{category}}}+"), ""), left)
        left = [c for c in left if c not in members]
        for first, last in ranges(c for c in members if unicodedata.category(c) != category):
            size = len(chr(first).encode())
            old = [c for c in members if unicodedata.category(c) == category and len(c.encode()) == size]
            rows.append([first, last, ord(min(old, key=lambda c: (abs(ord(c) - first), c)))])
    # Only PCRE2 takes the Mongolian vowel separator for a space.
    return sorted([*rows, [0x180E, 0x180E, 0x2060]])


def new_lower_case() -> Rows:
    lower = normalizers.Lowercase()
    return [[ord(c), ord(c), ord(low)] for c in IN_USE if (low := lower.normalize_str(c)) != c.lower()]


def table(name: str, rows: Rows) -> str:
    cells = " ".join("{" + ",".join(f"0x{n:X}" for n in row) + "}," for row in rows)
    body = textwrap.fill(cells, 110, initial_indent="  ", subsequent_indent="  ")
    array = f"constexpr auto {name}_rows = std::to_array<Range>({{\n{body}\n}});\n"
    return f"{array}const Table {name}{{{name}_rows}};\n"


def main() -> None:
    if unicodedata.unidata_version != "14.0.0":
        sys.exit("run this with Python 3.11")
    undecomposed = [c for c in IN_USE if normalizers.NFD().normalize_str(c) == c]
    tables = {
        "controls": ranges(controls()),
        "marks": ranges(removed_by(normalizers.StripAccents(), IN_USE)),
        "nonspacing_marks": ranges(removed_by(bert(strip_accents=True), undecomposed)),
        "normalizing": ranges(normalizing_characters()),
        "numbers": ranges(isolated_by(pre_tokenizers.Digits(individual_digits=True))),
        "punctuation": ranges(isolated_by(pre_tokenizers.Punctuation())),
        "word_characters": ranges(word_characters()),
        "new_lower_case": new_lower_case(),
        "stand_ins": stand_ins(),
    }
    Path(__file__).parents[1].joinpath("src/tokenizer/unicode_tables.cpp").write_text(
        f"// Written by tools/unicode_tables.py from the behaviour of tokenizers {tokenizers.__version__}.\n"
        "// The properties come from the Unicode Character Database, (c) Unicode, Inc., Unicode License v3.\n"
        '#include <array>\n\n#include "tokenizer/unicode.hpp"\n\n// clang-format off\n'
        "namespace inferometer::tokenizer::unicode {\n\n"
        + "\n".join(table(name, rows) for name, rows in tables.items())
        + "\n}  // namespace inferometer::tokenizer::unicode\n"
    )


if __name__ == "__main__":
    main()

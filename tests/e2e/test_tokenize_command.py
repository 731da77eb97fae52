import json
from pathlib import Path

import pytest
from support.program import inferometer


@pytest.fixture(autouse=True)
def _tokenizer(_own_working_directory):
    model = {"type": "WordLevel", "unk_token": "?", "vocab": {"?": 0, "a": 1, "b": 2}}
    Path("tokenizer.json").write_text(json.dumps({"model": model, "pre_tokenizer": {"type": "Whitespace"}}))


def tokenize(content, *flags, code=0):
    Path("texts.jsonl").write_bytes(content)
    return inferometer(
        "tokenize", "--tokenizer", "tokenizer.json", "--jsonl", "texts.jsonl", *flags, code=code
    )


def test_reads_a_file_as_windows_saves_it():
    assert tokenize(b'\xef\xbb\xbf"a b"\r\n\r\n""\r\n"c"').stdout == "[1,2]\n[]\n[0]\n"


@pytest.mark.parametrize(
    "line", [b"a b", b'{"text": "a"}', b'"a" "b"', b'"\\ud800"', b'"\xff"', b"[" * 100_000], ids=range(6)
)
def test_a_bad_line_is_named_after_the_good_ones_are_printed(line):
    result = tokenize(b'"a"\n\n' + line + b'\n"b"\n', code=1)
    assert result.stdout == "[1]\n"
    assert "texts.jsonl:3: error:" in result.stderr


def test_utf16_is_refused_with_advice():
    assert "save the file as UTF-8" in tokenize('"a"\n'.encode("utf-16"), code=1).stderr


@pytest.mark.parametrize("line", [b"[3]", b"[-1]", b"[1.5]", b"[[1]]", b'"a"'])
def test_decode_refuses_what_is_not_an_id(line):
    result = tokenize(b"[2, 1]\n" + line, "--decode", code=1)
    assert result.stdout == '"b a"\n'
    assert "texts.jsonl:2: error:" in result.stderr


def test_a_damaged_tokenizer_is_named():
    Path("tokenizer.json").write_text('{"model": {"type": "BPE", "voc')
    assert "tokenizer.json: error: the tokenizer is not valid JSON" in tokenize(b'"a"', code=1).stderr

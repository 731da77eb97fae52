"""inferometer.enforcer. test_enforcer.py checks what the masks allow, and tests/real has the engines."""

import copy
import ctypes
import json
import multiprocessing
import pickle
import runpy
import shutil
import sys
import threading
from array import array
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pydantic
import pytest
from jsonschema import validate
from support.packages import call
from support.program import BINARY, PACKAGE, ROOT
from support.servers import tokenizer_folder
from tokenizers import Tokenizer, decoders, models

if BINARY.parent.name in ("build-asan", "build-tsan"):
    pytest.skip("a sanitized module needs a sanitized Python", allow_module_level=True)

from inferometer.enforcer import Constraint, Matcher, TokenIndex

END, SIZE = 2, 49152
SCHEMA = {
    "type": "object",
    "properties": {"temperature": {"type": "integer"}, "note": {"type": "string"}},
    "required": ["temperature"],
}
BYTES = TokenIndex([bytes([byte]) for byte in range(256)] + [b""], [256])
IN_PACKAGE = {"PYTHONPATH": str(PACKAGE)}


@pytest.fixture(scope="module")
def index():
    return TokenIndex.from_file(tokenizer_folder() / "tokenizer.json", end_tokens=[END])


@pytest.fixture(scope="module")
def tokenizer():
    return Tokenizer.from_file(str(tokenizer_folder() / "tokenizer.json"))


def bits(mask):
    return np.flatnonzero(np.unpackbits(np.frombuffer(mask, np.uint8), bitorder="little")).tolist()


def allowed(matcher, words=SIZE // 32):
    mask = np.full(words, -1, np.int32)
    matcher.fill_mask(mask)
    return bits(mask)


def fits(constraint, text):
    matcher = Matcher(BYTES, constraint)
    return all(map(matcher.accept, text.encode())) and matcher.may_end()


def test_a_mask_has_the_tokens_that_are_accepted(index, tokenizer):
    matcher = Matcher(index, Constraint.json_schema(SCHEMA, open_properties=True))
    assert (index.mask_words, index.vocabulary_size) == (SIZE // 32, SIZE)
    assert allowed(matcher) == [token for token in range(SIZE) if copy.copy(matcher).accept(token)]
    assert not any(map(matcher.accept, [END, -1, SIZE, 2**32 + tokenizer.token_to_id("{")]))
    for token in np.array(tokenizer.encode('{"temperature": 7, "other": null}').ids):
        assert not matcher.may_end()
        assert matcher.accept(token)
    assert matcher.may_end()
    assert not matcher.has_ended()
    assert matcher.accept(END)
    assert matcher.has_ended()


class Reading(pydantic.BaseModel):
    temperature: int


@pytest.mark.parametrize("schema", [SCHEMA, json.dumps(SCHEMA), json.dumps(SCHEMA).encode(), Reading])
def test_a_schema_has_several_forms(schema):
    assert fits(Constraint.json_schema(schema), '{"temperature": 7}')
    assert not fits(Constraint.json_schema(schema), '{"temperature": "7"}')


@pytest.mark.parametrize(
    ("option", "text"),
    [
        ({"max_whitespace": 0}, "[ 1]"),
        ({"max_array_length": 2}, "[1,2,3]"),
        ({"alphabet": "ab"}, '"c"'),
    ],
)
def test_options_narrow_the_output(option, text):
    assert fits(Constraint.any_json(), text)
    assert not fits(Constraint.any_json(**option), text)
    assert not fits(Constraint.json_schema(True, **option), text)


def test_options_of_objects():
    late, unlisted = '{"note": "", "temperature": 7}', '{"temperature": 7, "other": 1}'
    assert [fits(Constraint.json_schema(SCHEMA), text) for text in (late, unlisted)] == [True, False]
    assert not fits(Constraint.json_schema(SCHEMA, required_keys_first=True), late)
    assert fits(Constraint.json_schema(SCHEMA, open_properties=True), unlisted)


@pytest.mark.parametrize(
    "constraint",
    [Constraint.regex("é+|no"), Constraint.choice(["éé", "no"]), Constraint.grammar('root ::= "é"+ | "no"')],
)
def test_the_other_constraints(constraint):
    assert [fits(constraint, text) for text in ("éé", "no", "n", "yes")] == [True, True, False, False]


@pytest.mark.parametrize(
    ("refused", "cause"),
    [
        (lambda: Constraint.json_schema("{"), "JSON"),
        (lambda: Constraint.json_schema({"$ref": "#/missing"}), "missing"),
        (lambda: Constraint.json_schema({"minimum": float("nan")}), "JSON"),
        (lambda: Constraint.regex(r"(a)\1"), "reference"),
        (lambda: Constraint.grammar("root ::= missing"), "missing"),
        (lambda: Constraint.choice([]), "^the list of choices is empty"),
        (lambda: Constraint.load(b"other"), "constraint"),
        (lambda: TokenIndex([b"a"], [1]), "end token 1"),
        (lambda: TokenIndex.from_file(tokenizer_folder(), vocabulary_size=2**40), "limit"),
        (lambda: Matcher(BYTES, Constraint.regex("a")).rollback(1), "token"),
        (lambda: Matcher(BYTES, Constraint.regex("a")).forced_tokens(), "forced_bytes"),
    ],
)
def test_a_refusal_is_a_value_error(refused, cause):
    with pytest.raises(ValueError, match=cause):
        refused()


def test_arguments_of_a_wrong_type():
    with pytest.raises(TypeError, match="not list"):
        Constraint.json_schema([])
    with pytest.raises(TypeError, match="fast tokenizer"):
        TokenIndex.from_tokenizer("gpt2")
    with pytest.raises(TypeError):
        Constraint.choice("yes")
    with pytest.raises(TypeError):
        Matcher.fill_masks([None], np.zeros((1, 9), np.int32))


def end_tokens_of(index):
    return allowed(Matcher(index, Constraint.choice([""])), index.mask_words)


def test_end_tokens_come_from_the_models_files():
    shutil.copy(tokenizer_folder() / "tokenizer.json", ".")
    with pytest.raises(ValueError, match=r"pass end_tokens=\[ID\]"):
        TokenIndex.from_file(".")
    Path("tokenizer_config.json").write_text('\ufeff{"eos_token": {"content": "<|im_end|>"}}')
    Path("generation_config.json").write_text('{"eos_token_id": [0, 5]}')
    assert end_tokens_of(TokenIndex.from_file(Path())) == [0, END, 5]
    Path("generation_config.json").write_text("{")
    with pytest.raises(ValueError, match=r"generation_config\.json is not JSON"):
        TokenIndex.from_file("tokenizer.json")
    with pytest.raises(FileNotFoundError, match=r"org/model.*from_tokenizer"):
        TokenIndex.from_file("org/model")


def test_an_index_from_a_tokenizer_of_transformers(index):
    from transformers import AutoTokenizer

    shutil.copytree(tokenizer_folder(), "model", ignore=shutil.ignore_patterns("*.safetensors"))
    Path("model/generation_config.json").write_text('{"eos_token_id": 5}')
    tokenizer = AutoTokenizer.from_pretrained("model")
    assert end_tokens_of(TokenIndex.from_tokenizer(tokenizer)) == [END, 5]
    assert TokenIndex.from_tokenizer(tokenizer, [END]).save() == index.save()


@pytest.mark.parametrize("size", [SIZE - 100, SIZE + 100])
def test_the_models_vocabulary_may_differ_from_the_tokenizers(index, size):
    sized = TokenIndex.from_file(tokenizer_folder(), [END], vocabulary_size=size)
    assert sized.mask_words == (size + 31) // 32
    anything = Constraint.regex(".*")
    expected = [token for token in allowed(Matcher(index, anything)) if token < size]
    assert allowed(Matcher(sized, anything), sized.mask_words) == expected


@pytest.mark.parametrize(
    "mask",
    [
        np.full(9, -1, np.int32),
        np.full(20, 7, np.uint32),
        np.full((1, 9), -1, np.int32),
        np.full((3, 9), -1, np.int32)[1],
        array("i", [-1] * 9),
        memoryview(bytearray(b"x" * 36)).cast("i"),
        (ctypes.c_int32 * 9)(-1),
    ],
)
def test_any_buffer_of_int32_is_filled_in_place(mask):
    Matcher(BYTES, Constraint.regex("[ab]?")).fill_mask(mask)
    assert bits(mask) == [97, 98, 256]


@pytest.mark.parametrize(
    ("mask", "error", "cause"),
    [
        ([0] * 9, TypeError, "not list"),
        (np.zeros(9, np.int64), TypeError, "int32"),
        (np.zeros(9, np.float32), TypeError, "int32"),
        (np.zeros(9, ">i4"), TypeError, "int32"),
        (bytearray(36), TypeError, r"int32.*memoryview\(mask\).cast"),
        (np.zeros(8, np.int32), ValueError, "8 words.* needs 9"),
        (np.zeros(18, np.int32)[::2], ValueError, "contiguous"),
        (np.zeros(9, np.int32)[::-1], ValueError, "contiguous"),
        (np.zeros((2, 9), np.int32), ValueError, "1, not 2"),
        (np.zeros((), np.int32), ValueError, "0 dimensions"),
        (memoryview(bytes(36)).cast("i"), ValueError, "read-only"),
        (memoryview(bytearray(37))[1:].cast("i"), ValueError, "aligned"),
    ],
)
def test_another_buffer_is_refused(mask, error, cause):
    with pytest.raises(error, match=cause):
        Matcher(BYTES, Constraint.regex("a")).fill_mask(mask)


def test_a_buffer_is_given_back():
    matcher, mask = Matcher(BYTES, Constraint.regex("a")), array("i", [0] * 8)
    with pytest.raises(ValueError, match="needs 9"):
        matcher.fill_mask(mask)
    mask.append(0)  # An array that is still lent out cannot grow.
    matcher.fill_mask(mask)
    mask.append(0)


@pytest.mark.parametrize("threads", [0, 1, 3])
def test_a_batch_has_a_row_for_each_matcher(threads):
    matchers = [Matcher(BYTES, Constraint.choice([chr(code)])) for code in range(32, 127)]
    masks = np.full((2 * len(matchers), 12), -1, np.int32)
    Matcher.fill_masks(matchers, masks[::2, :10], threads)
    assert [bits(row[:10]) for row in masks[::2]] == [[code] for code in range(32, 127)]
    assert (masks[1::2] == -1).all()
    assert (masks[:, 10:] == -1).all()
    with pytest.raises(ValueError, match="95, not 190"):
        Matcher.fill_masks(matchers, masks)


def test_looking_ahead_and_going_back(index, tokenizer):
    matcher = Matcher(index, Constraint.json_schema(Reading, max_whitespace=0))
    at_start = allowed(matcher)
    assert matcher.forced_bytes() == b'{"temperature":'
    assert tokenizer.decode(matcher.forced_tokens()).startswith('{"temperature')
    assert matcher.bytes_to_finish() == len('{"temperature":0}')
    finish = matcher.shortest_finish()
    assert all(map(matcher.accept, [*finish, END]))
    assert matcher.token_count() == len(finish) + 1
    matcher.rollback(len(finish) + 1)
    assert allowed(matcher) == at_start


@pytest.mark.parametrize(
    ("constraint", "barred", "finishes"),
    [
        (Constraint.regex("a\x04b"), [], False),
        (Constraint.regex("[a-z]*\x04"), [], False),
        (Constraint.choice(["\x04", "longer"]), [], True),
        (Constraint.regex("a1b"), [], True),
        (Constraint.regex("a1b"), [40, 33], False),  # Tokens "8" and "1".
        (Constraint.regex("the"), [100], True),  # Without "t", longer tokens spell it.
        (Constraint.json_schema({"type": "string", "minLength": 50_000}), [], True),
        (Constraint.grammar('root ::= "(" root ")" | "x"'), [], True),
    ],
)
def test_whether_the_vocabulary_can_finish(index, constraint, barred, finishes):
    assert Matcher(index, constraint).may_finish(barred) == finishes


def test_a_vocabulary_without_braces_cannot_finish_an_object():
    index = TokenIndex([b" ", b"[", b"]", b""], [3])
    assert not Matcher(index, Constraint.json_schema({"type": "object"})).may_finish()
    assert Matcher(index, Constraint.any_json()).may_finish()


def test_a_leading_space_counts_as_in_the_text_that_vllm_streams():
    tokenizer = Tokenizer(models.BPE({"</s>": 0, "▁a": 1, "b": 2}, []))
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.Fuse(), decoders.Strip(" ", 1)]
    )
    stream = decoders.DecodeStream(ids=[2])
    text = "".join(stream.step(tokenizer, token) for token in (1, 2))
    matcher = Matcher(TokenIndex.from_tokenizer(tokenizer, [0]), Constraint.choice([text]))
    assert text == " ab"
    assert all(map(matcher.accept, [1, 2, 0]))


def pickled(protocol):
    return lambda value: pickle.loads(pickle.dumps(value, protocol))


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, pickled(0), pickled(5)])
def test_a_clone_goes_its_own_way(clone):
    matcher = Matcher(clone(BYTES), clone(Constraint.regex("abc")))
    assert matcher.accept(ord("a"))
    other = clone(matcher)
    assert other.accept(ord("b"))
    assert (allowed(matcher), allowed(other)) == ([ord("b")], [ord("c")])


def test_save_and_load():
    constraint = Constraint.regex("abc")
    matcher = Matcher(BYTES, constraint)
    assert matcher.accept(ord("a"))
    loaded = Matcher.load(TokenIndex.load(BYTES.save()), Constraint.load(constraint.save()), matcher.save())
    assert allowed(loaded) == [ord("b")]
    with pytest.raises(ValueError, match="another constraint"):
        Matcher.load(BYTES, Constraint.regex("a"), matcher.save())


def test_a_spawned_process_makes_the_same_masks(index, tokenizer):
    matcher = Matcher(index, Constraint.json_schema(SCHEMA, max_whitespace=0))
    assert all(map(matcher.accept, tokenizer.encode('{"note":"a","').ids))
    # The other process cannot import this file, so it is sent a program.
    fill = "(matcher.fill_mask(mask), mask, matcher.forced_tokens())"
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        _, mask, forced = pool.submit(
            eval, fill, {"matcher": matcher, "mask": array("i", [0] * 1536)}
        ).result()
    assert bits(mask) == allowed(matcher)
    assert forced == matcher.forced_tokens() != []


def test_threads_may_share_a_matcher():
    matcher = Matcher(BYTES, Constraint.regex("(aA)*"))

    def work(_):
        accepted, masks = 0, np.zeros((2, 9), np.int32)
        for _ in range(2000):
            accepted += matcher.accept(ord("a")) + matcher.accept(ord("A"))
            matcher.fill_mask(masks[0])
            Matcher.fill_masks([matcher], masks[1])
            assert all(bits(mask) in ([ord("A")], [ord("a"), 256]) for mask in masks)
        return accepted

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(work, range(4))) == matcher.token_count()


def test_other_threads_run_while_a_mask_is_filled(index):
    matcher, mask = Matcher(index, Constraint.any_json()), array("i", [0] * index.mask_words)
    ran, go = [], threading.Event()
    thread = threading.Thread(target=lambda: ran.append(go.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # So that nothing else gives up the GIL.
    try:
        thread.start()
        go.set()
        assert any(matcher.fill_mask(mask) or ran for _ in range(5_000_000))
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_the_example_prints_what_fits(capsys):
    example = runpy.run_path(str(ROOT / "examples/enforcer.py"))
    validate(json.loads(capsys.readouterr().out), example["SCHEMA"])


def test_the_stubs_are_the_modules():
    stubgen = (
        "-m",
        "nanobind.stubgen",
        "--module",
        "inferometer.enforcer._native",
        "--output-file",
        "made.pyi",
    )
    call(sys.executable, *stubgen, env=IN_PACKAGE)
    stubs = (PACKAGE / "inferometer/enforcer/_native.pyi").read_text()
    assert stubs == Path("made.pyi").read_text(), "run ./dev reference"


def test_the_package_and_its_plugin_load_nothing_unasked():
    program = "import sys, inferometer._vllm_plugin as plugin; plugin.register(); print(*sys.modules)"
    loaded = call(sys.executable, "-c", program, env=IN_PACKAGE | {"INFEROMETER_ENFORCER": ""}).split()
    assert not {"inferometer.enforcer", "numpy", "vllm"} & set(loaded)
    mistaken = IN_PACKAGE | {"INFEROMETER_ENFORCER": "yes"}
    assert "must be 1 or 0" in call(sys.executable, "-c", program, env=mistaken, code=1)

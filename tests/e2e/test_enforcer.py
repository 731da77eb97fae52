"""The enforcer against Python's jsonschema and re, in both directions. ENFORCER_CASES asks for more cases."""

import json
import os
import re
import subprocess
from collections import Counter
from contextlib import contextmanager
from fractions import Fraction
from random import Random

import pytest
from huggingface_hub import hf_hub_download
from jsonschema import (
    Draft6Validator,
    Draft7Validator,
    Draft201909Validator,
    Draft202012Validator,
    ValidationError,
    validators,
)
from support.drivers import driver
from support.schemas import (
    any_string,
    likely_value,
    random_regex,
    random_schema,
    small_value,
    spelled,
    tangled_schema,
)
from tokenizers import Tokenizer

CASES = int(os.environ.get("ENFORCER_CASES", "300"))
STANDARD = {"open_properties": True, "max_whitespace": 100}


class RefusalError(Exception):
    pass


@contextmanager
def enforcer_process():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(driver("enforcer_driver"), **pipes) as process:

        def ask(*words):
            print(json.dumps(words), file=process.stdin, flush=True)
            answer = json.loads(process.stdout.readline())
            if "refused" in answer:
                raise RefusalError(answer["refused"])
            return answer["value"]

        yield ask


@pytest.fixture
def ask():
    with enforcer_process() as function:
        yield function


def test_every_finished_walk_validates(ask):
    compiled = 0
    for seed in range(CASES):
        random = Random(seed)
        schema = random_schema(random, one_of=True)
        options = {
            "open_properties": seed % 2 == 0,
            "required_keys_first": seed % 3 == 0,
            "max_whitespace": 1,
        }
        try:
            ask("schema", json.dumps(schema), options)
        except RefusalError as refusal:
            if "no output can satisfy" not in str(refusal):
                raise
            continue
        compiled += 1
        validator = Draft202012Validator(schema)
        for steps in 0, 2, 4, 8, 12, 16, 30, 60, 100, 200:
            text = ask("walk", steps, random.getrandbits(32))
            assert validator.is_valid(json.loads(text)), (seed, json.dumps(schema), text)
    assert compiled > 0.7 * CASES


def test_a_document_is_accepted_under_any_tokenization_if_and_only_if_it_is_valid(ask):
    verdicts = Counter()
    for seed in range(CASES):
        random = Random(seed)
        schema = random_schema(random)
        validator = Draft202012Validator(schema)
        values = [likely_value(random, schema, schema) for _ in range(20)]
        try:
            ask("schema", json.dumps(schema), STANDARD)
        except RefusalError as refusal:
            if "no output can satisfy" not in str(refusal):
                raise
            assert not any(map(validator.is_valid, values)), (seed, json.dumps(schema))
            continue
        for value in values:
            valid = validator.is_valid(value)
            verdicts[valid] += 1
            for text in spelled(random, value), spelled(random, value):
                assert ask("accepts", text, random.getrandbits(32)) == valid, (seed, json.dumps(schema), text)
    assert min(verdicts[True], verdicts[False]) > 4 * CASES


def multiple_in_decimals(validator, step, value, _schema):
    """jsonschema divides doubles, and so denies that 0.3 is a multiple of 0.1."""
    if validator.is_type(value, "number") and (
        abs(value) == float("inf") or Fraction(str(value)) % Fraction(str(step))
    ):
        yield ValidationError("not a multiple")


DecimalValidator = validators.extend(Draft202012Validator, {"multipleOf": multiple_in_decimals})


def test_negations_counts_and_conditions_let_nothing_invalid_through_and_little_valid_is_lost(ask):
    seen = Counter()
    for seed in range(CASES):
        random = Random(seed)
        schema = tangled_schema(random, depth=2 + seed % 2)
        validator = DecimalValidator(schema)
        narrowing = {"required_keys_first": seed % 3 == 0, "max_array_length": seed % 4, "max_whitespace": 0}
        for options in narrowing, {"open_properties": True, "max_whitespace": 1}:
            try:
                ask("schema", json.dumps(schema), options)
            except RefusalError as refusal:
                if not re.search('no output can satisfy|"(uniqueItems|m..Properties)" at', str(refusal)):
                    raise
                continue
            for steps in 0, 3, 6, 12, 25, 60:
                text = ask("walk", steps, random.getrandbits(32))
                assert validator.is_valid(json.loads(text)), (seed, json.dumps(schema), text)
            for value in (small_value(random) for _ in range(20 * (options is not narrowing))):
                text = json.dumps(value)
                valid, accepted = validator.is_valid(value), ask("accepts", text, 0)
                assert valid or not accepted, (seed, json.dumps(schema), text)
                seen[valid, accepted] += 1
    assert min(seen[True, True], seen[False, False]) > 4 * CASES
    assert seen[True, False] < seen[True, True] / 100


@pytest.mark.parametrize("draft", [Draft6Validator, Draft7Validator, Draft201909Validator])
def test_the_output_is_valid_under_the_declared_draft_whatever_keywords_are_used(ask, draft):
    walks = 0
    for seed in range(CASES):
        schema = {"allOf": [tangled_schema(Random(seed), depth=2)]}
        validator = validators.extend(draft, {"multipleOf": multiple_in_decimals})(schema)
        try:
            ask("schema", json.dumps({"$schema": draft.META_SCHEMA["$id"], **schema}), {"max_whitespace": 0})
        except RefusalError:
            continue
        for steps in 0, 3, 6, 12, 25:
            text = ask("walk", steps, seed)
            assert validator.is_valid(json.loads(text)), (json.dumps(schema), text)
            walks += 1
    assert walks > 2 * CASES


def test_a_regex_means_what_it_does_in_python(ask):
    matches = 0
    for seed in range(CASES):
        random = Random(seed)
        regex = random_regex(random, depth=1)
        ask("regex", regex, {})
        for steps in 0, 3, 6, 10:
            assert re.fullmatch(regex, ask("walk", steps, seed)), regex
        for text in (any_string(random) for _ in range(20)):
            expected = bool(re.fullmatch(regex, text))
            matches += expected
            assert ask("accepts", text, seed) == expected, (regex, text)
    assert matches > CASES


FORMATS = {
    "date": "2024-02-29",
    "time": "23:59:01.5+05:30",
    "date-time": "1999-12-31T00:00:00Z",
    "duration": "P1Y2M3DT4H5M",
    "email": "first.last+tag@mail.example.org",
    "hostname": "a-1.example.org",
    "ipv4": "192.0.2.255",
    "ipv6": "2001:db8::192.0.2.1",
    "uri": "https://user@example.org:80/a%20b?q=1#top",
    "uri-reference": "../a?b",
    "uuid": "123e4567-E89B-12d3-a456-426614174000",
    "json-pointer": "/a~1b/0",
    "relative-json-pointer": "1/a",
    "idn-hostname": "a-1.example.org",
    "regex": r"^([A-Z]\d{2,4}|(x+)?)\.$",
}


@pytest.mark.filterwarnings("ignore:Possible:FutureWarning")
@pytest.mark.parametrize("name", FORMATS)
def test_a_format(ask, name):
    checker = Draft202012Validator.FORMAT_CHECKER
    assert name in checker.checkers
    ask("schema", json.dumps({"type": "string", "format": name}), {"max_whitespace": 0})
    assert ask("accepts", json.dumps(FORMATS[name]), 0)
    for seed in range(CASES // 2):
        checker.check(json.loads(ask("walk", seed % 150, seed)), name)


def test_another_process_goes_on_with_identical_masks(ask, tmp_path):
    path = hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json")
    tokenizer = Tokenizer.from_file(path)
    schema = {"properties": {"name": {"maxLength": 9}, "next": {"$ref": "#"}}, "required": ["name"]}
    tokens = tokenizer.encode('{"next": {"name": "🦜 parrot"}, "name": [1.5, null]}').ids + [2]
    inside_the_parrot = next(n for n in range(len(tokens)) if tokenizer.decode(tokens[:n]).endswith("\ufffd"))
    ask("index", path, 2)
    ask("schema", json.dumps(schema), {})
    ask("advance", tokens[:inside_the_parrot])
    ask("save", str(tmp_path))
    with enforcer_process() as other:
        other("load", str(tmp_path))
        assert other("advance", tokens[inside_the_parrot:]) == ask("advance", tokens[inside_the_parrot:])

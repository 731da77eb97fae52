"""The checker of replies against Python's jsonschema, on seeded random schemas and values."""

import json
import random
import subprocess
from collections import Counter

import pytest
from jsonschema import Draft6Validator, Draft7Validator, Draft201909Validator, Draft202012Validator
from support.drivers import driver

NAMES = ["a", "b", "ab", "é", "", "a/b"]
TEXTS = [*NAMES, "5", "true", "😀😀", "a\0b", "abc"]
# Binary fractions only: jsonschema divides floats, and so finds 0.3 no multiple of 0.1.
NUMBERS = [0, 1, 1.0, -1, 2, 2.5, 0.25, 3, 6, 1e3]
PATTERNS = ["^a", "b$", "^.{2}$", "[0-9]", "^[^a]*$", "\\u00e9"]
TYPES = ["object", "array", "string", "number", "integer", "boolean", "null"]


def value(rng, depth=2):
    kind = rng.randrange(5 if depth else 3)
    if kind == 3:
        return [value(rng, depth - 1) for _ in range(rng.randrange(4))]
    if kind == 4:
        return {name: value(rng, depth - 1) for name in rng.sample(NAMES, rng.randrange(4))}
    return rng.choice([[None, True, False], NUMBERS, TEXTS][kind])


def schema(rng, modern, depth=3, references=()):
    if rng.random() < 0.1:
        return rng.random() < 0.7

    def same():
        return schema(rng, modern, depth - 1, references)

    def inner():
        return schema(rng, modern, depth - 1, (*references, "#"))

    def some(items):
        return rng.sample(items, rng.randint(1, 3))

    bounds = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]
    counts = [end + what for end in ("min", "max") for what in ("Length", "Items", "Properties")]
    makers = {
        "type": lambda: rng.choice([rng.choice(TYPES), some(TYPES)]),
        "enum": lambda: [value(rng, 1) for _ in range(5)],
        "const": lambda: value(rng, 1),
        "multipleOf": lambda: rng.choice([0.5, 2, 3]),
        "pattern": lambda: rng.choice(PATTERNS),
        "uniqueItems": lambda: rng.random() < 0.8,
        "required": lambda: some(NAMES),
        "dependentRequired" if modern else "dependencies": lambda: {rng.choice(NAMES): some(NAMES)},
        **dict.fromkeys(bounds, lambda: rng.choice(NUMBERS)),
        **dict.fromkeys(counts, lambda: rng.randrange(4)),
    }
    if references:
        makers["$ref"] = lambda: rng.choice(references)
    nested = {
        **dict.fromkeys(["allOf", "anyOf", "oneOf"], lambda: [same(), same()]),
        **dict.fromkeys(["not", "if", "then", "else"], same),
        **dict.fromkeys(["items", "contains", "additionalProperties", "propertyNames"], inner),
        "properties": lambda: {name: inner() for name in some(NAMES)},
        "patternProperties": lambda: {pattern: inner() for pattern in some(PATTERNS)},
        "dependentSchemas" if modern else "dependencies": lambda: {rng.choice(NAMES): same()},
        "prefixItems" if modern else "items": lambda: [inner(), inner()],
    }
    if modern:
        nested |= dict.fromkeys(["minContains", "maxContains"], lambda: rng.randrange(3))
    else:
        nested["additionalItems"] = lambda: {"type": rng.choice(TYPES)}
    result = {key: makers[key]() for key in rng.sample(sorted(makers), rng.randrange(3))}
    result |= {key: nested[key]() for key in rng.sample(sorted(nested), rng.randrange(5) if depth else 0)}
    if isinstance(result.get("items"), bool):  # jsonschema fails on this pair.
        result.pop("additionalItems", None)
    return result


# The last two get keywords that their drafts lack.
@pytest.mark.parametrize(
    ("reference", "modern"),
    [
        (Draft202012Validator, True),
        (Draft7Validator, False),
        (Draft6Validator, True),
        (Draft201909Validator, True),
    ],
)
def test_every_verdict_is_that_of_jsonschema(reference, modern):
    rng = random.Random(1)
    cases = []
    for _ in range(600):
        root = {"$schema": reference.META_SCHEMA["$id"], "$defs": {"a/b c": schema(rng, modern, 1)}}
        root["allOf"] = [schema(rng, modern, references=("#/$defs/a~1b%20c",))]
        cases.append((root, [value(rng) for _ in range(20)]))
    lines = (json.dumps({"schema": json.dumps(s), "replies": list(map(json.dumps, v))}) for s, v in cases)
    output = subprocess.run(
        [driver("conformance_driver")], input="\n".join(lines), stdout=subprocess.PIPE, text=True, check=True
    ).stdout
    seen = Counter()
    for (root, values), line in zip(cases, output.splitlines(), strict=True):
        validator = reference(root)
        for item, verdict in zip(values, line.split(), strict=True):
            assert verdict == ("valid" if validator.is_valid(item) else "invalid"), json.dumps([root, item])
            seen[verdict] += 1
    assert min(seen["valid"], seen["invalid"]) > 3000

"""Random JSON Schemas and regexes, and values that have a good chance of fitting them."""

import json

KEYS = ["a", "ab", "abc", "b", "", "é", 'q"', "a/b", "😀"]
CHARACTERS = 'aaabbc01 -"\\/\t\x00é日😀'
PATTERNS = ["^a", "b", "^[a-c]*$", "^(ab|c)+", r"\d", "^[^a]{2}", r'["\\]', "é|😀", r"^\S+$", "a.?b"]
BOUNDS = [-100, -2.5, -1, 0, 0.1, 0.25, 1, 2, 7, 10, 10.5, 99, 1000]
NUMBERS = [*BOUNDS, -101, -2.75, -2, -0.5, 0.05, 0.125, 3, 6, 9, 9.99, 11, 12, 100, 999.5, 1001, 2**70]


def any_string(random):
    return "".join(random.choices(CHARACTERS, k=random.randrange(6)))


def any_value(random, depth=2):
    kind = random.randrange(6 if depth else 4)
    if kind == 4:
        return [any_value(random, depth - 1) for _ in range(random.randrange(3))]
    if kind == 5:
        return {key: any_value(random, depth - 1) for key in random.sample(KEYS, random.randrange(3))}
    return [None, random.random() < 0.5, random.choice(NUMBERS), any_string(random)][kind]


def some_of(random, share, **keywords):
    return {name: value for name, value in keywords.items() if random.random() < share}


def typed_schema(random, kind, inner):
    if kind in ("integer", "number"):
        low, high = sorted(random.choices(BOUNDS, k=2))
        bounds = some_of(random, 0.3, minimum=low, maximum=high, exclusiveMinimum=low, exclusiveMaximum=high)
        return bounds | some_of(random, 0.2, multipleOf=random.choice([1, 2, 3, 10]))
    if kind == "string":
        lengths = {"minLength": random.randrange(4), "maxLength": random.randrange(1, 9)}
        return some_of(random, 0.4, **lengths, pattern=random.choice(PATTERNS))
    if kind == "array":
        lengths = {"minItems": random.randrange(3), "maxItems": random.randrange(5)}
        first = [inner() for _ in range(random.randint(1, 2))]
        return some_of(random, 0.3, **lengths, prefixItems=first) | some_of(random, 0.8, items=inner())
    if kind == "object":
        keys = random.sample(KEYS, 4)
        listed = some_of(random, 0.9, properties={key: inner() for key in keys[:3]})
        required = random.sample(keys, random.randrange(3))
        return listed | some_of(
            random, 0.5, required=required, additionalProperties=random.choice([False, inner()])
        )
    return {}


def random_schema(random, depth=3, one_of=False, may_refer=False):
    """With `one_of`, it may have a oneOf whose branches overlap."""

    def inner():
        return random_schema(random, depth - 1, one_of, may_refer=True)

    def branches():
        return [random_schema(random, depth - 1, one_of, may_refer) for _ in range(random.randint(1, 3))]

    draw = random.random()
    if draw < 0.05:
        return random.choice([True, {}, {}, False])
    if draw < 0.12 and may_refer:
        return {"$ref": "#"}
    if draw < 0.22:
        values = [any_value(random) for _ in range(random.randint(1, 4))]
        return {"enum": values} | some_of(random, 0.2, const=values[0], maximum=5, minLength=2)
    if draw < 0.36 and depth:
        return {random.choice(["anyOf", "allOf", *["oneOf"] * 3 * one_of]): branches()}
    if draw < 0.40 and depth:
        tagged = [{"tag": {"const": tag}, "a": inner()} for tag in ("x", "xy")]
        return {"oneOf": [{"type": "object", "properties": one, "required": ["tag"]} for one in tagged]}
    kinds = [
        "null",
        "boolean",
        "integer",
        "number",
        "string",
        "string",
        *["array", "object", "object"] * depth,
    ]
    chosen = sorted(set(random.choices(kinds, k=random.choice([1, 1, 1, 2]))))
    schema = some_of(random, 0.9, type=chosen if len(chosen) > 1 else chosen[0])
    for kind in chosen:
        schema |= typed_schema(random, kind, inner)
    if depth and random.random() < 0.15:
        keyword = random.choice(["anyOf", "allOf", *["oneOf"] * 2 * one_of])
        schema[keyword] = [typed_schema(random, chosen[0], inner) for _ in range(2)]
    return schema


def tangled_schema(random, depth=3, may_refer=False):
    """With few keys and values, and the keywords that negate, count or depend, so that they meet often."""

    def same():
        return tangled_schema(random, depth - 1, may_refer)

    def inner():
        return tangled_schema(random, depth - 1, may_refer=True)

    def keys(most=2):
        return random.sample(KEYS[:4], random.randint(1, most))

    def count():
        return random.randrange(4)

    def for_keys(names, make):
        return {name: make() for name in names}

    if random.random() < 0.1:
        return random.choice([True, False, *[{"$ref": "#"}] * may_refer])
    types = ["null", "boolean", "integer", "number", "string", "array", "object", "object"]
    keywords = [
        lambda: {"type": random.choice(types)},
        lambda: {"type": sorted(set(random.sample(types, 3)))},
        lambda: {"enum": [small_value(random, 1) for _ in range(3)]},
        lambda: {random.choice(["minimum", "exclusiveMaximum"]): random.choice(BOUNDS[1:-2])},
        lambda: {"multipleOf": random.choice([2, 3, 0.5, 0.25, 0.1, 1.5])},
        lambda: {"pattern": random.choice(PATTERNS)},
        lambda: {random.choice(["min", "max"]) + random.choice(["Length", "Items", "Properties"]): count()},
        lambda: {"required": keys()},
        lambda: {"dependentRequired": for_keys(keys(), keys)},
        lambda: {"uniqueItems": True, "items": {"enum": [small_value(random, 0) for _ in range(4)]}},
        lambda: {"uniqueItems": True, "items": {"type": "string", "pattern": random.choice(["", "^[ab]*$"])}},
    ]
    nesting = [
        lambda: {"not": same()},
        lambda: {"if": same()} | some_of(random, 0.7, then=same(), **{"else": same()}),
        lambda: {
            random.choice(["anyOf", "allOf", "oneOf", "oneOf"]): [same() for _ in range(random.randint(2, 3))]
        },
        lambda: {"dependentSchemas": for_keys(keys(), same)},
        lambda: {"properties": for_keys(keys(3), inner)},
        lambda: {
            "patternProperties": for_keys(
                random.sample([*PATTERNS, "^(?!a)(?=.*b)"], random.randint(1, 2)), inner
            )
        },
        lambda: {"additionalProperties": random.choice([False, inner()])},
        lambda: {"propertyNames": inner()},
        lambda: some_of(random, 0.6, items=inner(), prefixItems=[inner()]),
        lambda: {"contains": inner()} | some_of(random, 0.3, minContains=count(), maxContains=count()),
    ]
    schema = {}
    for make in random.sample(keywords + nesting * 2 * (depth > 0), random.randint(1, 3)):
        schema |= make()
    return schema


def small_value(random, depth=2):
    kind = random.randrange(7 if depth else 3)
    if kind == 3:
        return [small_value(random, depth - 1) for _ in range(random.randrange(4))]
    if kind > 3:
        return {key: small_value(random, depth - 1) for key in random.sample(KEYS[:6], random.randrange(4))}
    return random.choice([[None, True, False], [-1, 0, 2, 3, 6, 0.3, 0.5, 4.5], [*KEYS, "0", "a\n"]][kind])


def likely_value(random, schema, root, depth=5):
    def inner(part):
        return likely_value(random, part, root, depth - 1)

    if isinstance(schema, bool) or depth == 0 or random.random() < 0.04:
        return any_value(random)
    if "$ref" in schema:
        return inner(root)
    if "enum" in schema:
        return random.choice(schema["enum"])
    if "const" in schema:
        return schema["const"]
    if branches := "type" not in schema and (
        schema.get("anyOf") or schema.get("allOf") or schema.get("oneOf")
    ):
        return inner(random.choice(branches))
    kind = schema.get("type", ["object", "array", "string", "number"])
    kind = kind if isinstance(kind, str) else random.choice(kind)
    if kind == "array":
        parts = [*schema.get("prefixItems", []), *[schema.get("items", True)] * 4]
        return [inner(part) for part in parts[: random.randrange(5)]]
    if kind == "object":
        listed = schema.get("properties", {})
        keys = [key for key in listed if random.random() < 0.6] + schema.get("required", [])
        keys += random.sample(KEYS, random.random() < 0.2)
        random.shuffle(keys)
        return {key: inner(listed.get(key, schema.get("additionalProperties", True))) for key in keys}
    scalars = {"null": None, "boolean": random.random() < 0.5, "string": any_string(random)}
    return scalars.get(kind, random.choice(NUMBERS))


def spelled(random, value):
    spacing = random.choice(
        [{}, {"separators": (",", ":")}, {"indent": "\t"}, {"separators": (" ,\r\n", " : ")}]
    )
    return json.dumps(value, ensure_ascii=random.random() < 0.5, **spacing)


def random_regex(random, depth=3):
    atoms = [
        "a",
        "a",
        "b",
        "c",
        "é",
        "😀",
        ".",
        r"\d",
        r"\s",
        r"\W",
        "[a-c]",
        "[^a]",
        r"[\d-]",
        r"\\",
        "(?i:A)",
    ]
    parts = []
    for _ in range(random.randint(1, 3)):
        grouped = depth and random.random() < 0.3
        atom = f"({random_regex(random, depth - 1)})" if grouped else random.choice(atoms)
        parts.append(atom + random.choice(["", "", "", "?", "*", "+", "{2}", "{,2}", "{1,3}", "*?"]))
    return "".join(parts) + ("|" + random_regex(random, depth - 1) if depth and random.random() < 0.3 else "")

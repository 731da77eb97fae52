"""Seeded JMESPath expressions and documents."""

import json

KEYS = ["a", "b", "c"]
NUMBERS = [0, 1, 2, -3, 17, 0.5, -2.25, 3.0, 1e16]
STRINGS = ["", "a", "ab", "b", "12", "-0.5", "é😀", "it's", 'q"\\\n`']
COMPARISONS = ["==", "!=", "<", "<=", ">", ">="]

# The arguments that each function should get. A wrong one is drawn often enough anyway.
FUNCTIONS = {
    **dict.fromkeys(["abs", "ceil", "floor"], ("number",)),
    **dict.fromkeys(["avg", "sum"], ("numbers",)),
    **dict.fromkeys(["max", "min", "sort", "length", "reverse"], ("sequence",)),
    **dict.fromkeys(["contains", "starts_with", "ends_with"], ("string", "string")),
    **dict.fromkeys(["keys", "values"], ("object",)),
    **dict.fromkeys(["max_by", "min_by", "sort_by"], ("rows", "&")),
    **dict.fromkeys(["to_array", "to_number", "to_string", "type"], ("any",)),
    "join": ("string", "strings"),
    "map": ("&", "rows"),
    "merge": ("object", "object"),
    "not_null": ("any", "any"),
}


def value(rng, kind="any", depth=3):
    size = range(rng.randrange(5))
    if kind == "sequence":
        kind = rng.choice(["numbers", "strings", "string"])
    if kind == "any":
        nested = ["numbers", "strings", "rows", "rows", "array", "object", "object", "object"]
        kind = rng.choice(["constant", "number", "string", *(nested if depth > 0 else [])])
    makers = {
        "constant": lambda: rng.choice([None, True, False]),
        "number": lambda: rng.choice(NUMBERS),
        "string": lambda: rng.choice(STRINGS),
        "numbers": lambda: [rng.choice(NUMBERS[:-1]) for _ in size],
        "strings": lambda: [rng.choice(STRINGS) for _ in size],
        "rows": lambda: [{**value(rng, "object", depth - 1), "a": value(rng, "number")} for _ in size],
        "array": lambda: [value(rng, "any", depth - 1) for _ in size],
        "object": lambda: {key: value(rng, "any", depth - 1) for key in rng.sample(KEYS, rng.choice([2, 3]))},
    }
    return makers[kind]()


def literal(rng, kind):
    return "`" + json.dumps(value(rng, kind, 2), ensure_ascii=rng.random() < 0.5).replace("`", "\\`") + "`"


def call(rng, depth):
    name = rng.choice(list(FUNCTIONS))

    def argument(kind):
        if kind == "&":
            return "&" + rng.choice(["a", expression(rng, depth - 1)])
        # Python's merge() does not check the types of its later arguments.
        return literal(rng, kind) if name == "merge" or rng.random() < 0.6 else expression(rng, depth - 1)

    return f"{name}({', '.join(map(argument, FUNCTIONS[name]))})"


def step(rng, depth):
    def bound():
        return rng.choice(["", str(rng.randint(-5, 5))])

    makers = [
        *[lambda: "." + rng.choice(KEYS)] * 3,
        lambda: rng.choice(["[*]", "[]", ".*", '."b"']),
        lambda: rng.choice(["[*]", "[]", ".*"]),
        # Python does not project over a slice that directly follows an index.
        lambda: f"[{rng.randint(-2, 2)}]" + rng.choice([".a", "[]", "[*]", " | @"]),
        lambda: f"[{bound()}:{bound()}{rng.choice(['', ':', ':2', ':-1', ':-2'])}]",
        lambda: f"[?{expression(rng, depth - 1)}]",
        lambda: "." + selection(rng, depth - 1),
    ]
    return rng.choice(makers if depth > 0 else makers[:-2])()


def selection(rng, depth):
    first, second = expression(rng, depth), expression(rng, depth)
    return rng.choice([f"[{first}, {second}]", f"{{a: {first}, {rng.choice(KEYS)}: {second}}}"])


def expression(rng, depth=3):
    def inner():
        return expression(rng, depth - 1)

    makers = [
        *[lambda: rng.choice(KEYS)] * 5,
        lambda: rng.choice(["@", "*", "[*]", "[]", "'ab'", r"'it\'s'", literal(rng, "any")]),
        lambda: f"{inner()} {rng.choice(['|', '||', '&&'])} {inner()}",
        lambda: f"{inner()} {rng.choice(COMPARISONS)} {rng.choice([inner(), literal(rng, 'number')])}",
        lambda: rng.choice(["!{}", "({})", "!({})"]).format(inner()),
        lambda: selection(rng, depth - 1),
        *[lambda: call(rng, depth)] * 3,
    ]
    start = rng.choice(makers if depth > 0 else makers[:6])()
    return start + "".join(step(rng, depth) for _ in range(rng.choice([0, 0, 0, 1, 1, 2, 3])))

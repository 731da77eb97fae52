"""The `filter` language against Python itself, on filters that this file writes."""

import json
import random
import subprocess
import warnings

from support.drivers import driver

RECORD = {
    "benchmark": "demo",
    "max_tokens": 8000,
    "score": 0.5,
    "passed": True,
    "note": None,
    "models": ["org/Large", "smäll"],
    "spans": [{"attributes": {"n": 3}}, {"attributes": {"n": 0}}, {}],
}
NUMBERS = ["0", "3", "8_000", "1e3", ".5", "True", "x['max_tokens']", "x['score']", "x.get('absent', 2)"]
TEXTS = ["''", "'demo'", '"ä"', r"'\u00e4'", "'org'", "x['benchmark']", "x['models'][-1]", "' A '"]
LISTS = ["[]", "x['models']", "['demo', 3,]", "[s.get('attributes', {}).get('n') for s in x['spans'] if s]"]
OTHERS = ["None", "x['note']", "x['absent']", "x.get('absent')", "x['spans'][3]", "x['passed']"]
FORMS = {
    "N": ["N + N", "N - N", "N * N", "N / N", "N // N", "N % N", "-N", "(N)", "len(L)", "len(T)", "len(x)"],
    "T": ["(T + T)", "T.lower()", "T.upper()", "T.strip()", "T[0]", "(T if B else T)"],
    "L": ["(L + L)", "[N, T]", "[m for m in L if m != T]", "[x for x in L]"],
    "B": [
        *["N < N", "N <= N < N", "N >= N", "T > T", "N == N", "T != T", "L == L", "N < T", "O < N", "O == N"],
        *["B and B", "B or B", "not B", "(B)", "(B) == (B)", "(B if B else B)", "N", "T", "L", "O"],
        *["T in L", "T not in T", "T in x", "T in (T,)", "N in {N, N}", "O is None", "O is not True"],
        *["T.startswith(T)", "T.endswith((T, T))", "any(m == T for m in L)", "all(m < T for m in L)"],
        *["any(L)", "sum(len(s) for s in x['spans']) > N"],
    ],
}
LEAVES = {"N": NUMBERS, "T": TEXTS, "L": LISTS, "O": OTHERS, "B": ["False", "x['passed']"]}


def generate(kind, depth, rng):
    if depth == 0 or kind not in FORMS or (kind != "B" and rng.random() < 0.5):
        return rng.choice(LEAVES[kind])
    form = rng.choice(FORMS[kind])
    return "".join(
        generate(c, depth - 1, rng) if c in LEAVES and not form[i + 1 : i + 2].isalpha() else c
        for i, c in enumerate(form)
    )


def ours(filters):
    lines = "\n".join([json.dumps(RECORD), *filters]) + "\n"
    run = subprocess.run([driver("filter_driver")], input=lines, capture_output=True, text=True, check=True)
    return dict(zip(filters, run.stdout.splitlines(), strict=True))


def pythons(source):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SyntaxWarning)
        function = eval(source)
    try:
        return str(bool(function(RECORD)))
    except (TypeError, LookupError, ZeroDivisionError):
        return "failed"


def test_generated_filters_agree_with_python():
    rng = random.Random(1)
    filters = sorted({f"lambda x: {generate('B', 4, rng)}" for _ in range(8000)})
    expected = {source: pythons(source) for source in filters}
    assert min(list(expected.values()).count(answer) for answer in ("True", "False", "failed")) > 300
    assert {source: answer for source, answer in ours(filters).items() if answer != expected[source]} == {}


def test_the_documented_forms_work_and_len_too():
    filters = [
        "lambda x: x.get('max_tokens', 0) < 9000 and x['benchmark'] == 'demo'",
        "lambda row: 'spans' in row and len(row['spans']) > 2",
    ]
    assert set(ours(filters).values()) == {"True"}


def test_anything_but_an_expression_over_the_record_is_refused():
    filters = [
        "x['benchmark'] == 'demo'",
        "lambda x: open('notes.txt')",
        "lambda x: x.__class__",
        "lambda x: x.benchmark",
        "lambda x: (lambda: 1)()",
        "lambda x: x['a'] = 1",
        "lambda x: 'open",
        "lambda x, y: 1",
        "lambda x: " + "(" * 200 + "1" + ")" * 200,
        "lambda x: " + "not " * 200 + "1",
        "lambda x: " + "+".join("1" * 200),
    ]
    assert set(ours(filters).values()) == {"refused"}


def test_work_is_bounded():
    loops = "lambda x: any(any(any(0 for c in [0] * 9999) for b in [0] * 9999) for a in [0] * 9999)"
    assert set(ours([loops, "lambda x: 'a' * 10000000000"]).values()) == {"failed"}

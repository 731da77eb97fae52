"""Our JMESPath against the Python library, which inference-perf's breakers use."""

import json
import os
import random
import subprocess

import jmespath
import pytest
from support import jmespath_cases
from support.drivers import driver

GENERATED = int(os.environ.get("JMESPATH_CASES", "3000"))

DOCUMENT = {
    "n": [3, -1.5, 2, 0],
    "s": "Grüße 😀",
    "rows": [{"k": "b", "v": 2, "t": [1, [2]]}, {"k": "a", "v": 2, "t": []}, {"k": "c", "v": 1}],
    "o": {"z": {"x": 1}, "y": {"x": None}, "a b": 0},
}

WRITTEN = r"""
o."a b" ; o.z.x.missing ; n[-1] ; n[4] ; n[-5] ; s[0] ; s[:1] ; n[99999999999999999999] ; o[0] ; n.z
n[::-1] ; n[-99:99] ; n[3:0:-2] ; n[::99999999999999999999] ; n[:] ; rows[1:].k ; rows[:2].t[0]
rows[*].t[] ; rows[].t[][] ; rows[*].t[*][0] ; rows[*].k | [0] ; (rows[*].k)[0] ; o.*.x ; *.z.x ; o.*.x.y
rows[?v == `2`].k ; rows[?t].k ; rows[?!t][] ; rows[?k > 'a' && v < `2` || k == 'a'].k ; n[?@] ; rows[?v][?k]
!o.z ; !(o.z) ; !`0` ; `0` || 'x' ; '' || `[]` || `{}` ; `[]` && s ; `1` == `1.0` ; `1` == `true` ; n < n
`{"a": 1, "b": 2}` == `{"b": 2, "a": 1}` ; s < `1` ; missing < `1` ; 'é' > 'z' ; n[0] == n[0] == `true`
[s, missing] ; missing.[s] ; missing.{a: s} ; {a: s, "b c": n[0], a: `1`} ; [*] ; [*.z] ; missing.type(@)
'a\'b' ; 'a\\' ; '\z' ; `"\u00e9\ud83d\ude00\``"` ; `"a\`b"` ; `bare word` ; ` 1 ` ; "\u0073"
`{"a":1,"a":2}`
abs(n[1]) ; abs(s) ; avg(n) ; avg(`[]`) ; sum(n) ; sum(`[]`) ; sum(rows) ; ceil(n[1]) ; floor(n[1])
contains(s, 'ß') ; contains(s, '') ; contains(n, `2.0`) ; contains(s, `1`) ; contains(o, 'z')
starts_with(s, 'Grü') ; ends_with(s, '😀') ; join(s, rows[*].k) ; join('', n) ; keys(o) ; values(o)
length(s) ; length(o) ; length(`1`) ; reverse(s) ; reverse(n) ; map(&t, rows) ; merge(o, {z: s}, `{}`)
max(n) ; min(rows[*].k) ; max(`[]`) ; max(`[1, "a"]`) ; max_by(rows, &v) ; min_by(rows, &k) ; max_by(rows, &t)
sort(n) ; sort_by(rows, &v)[*].k ; sort_by(rows, &t) ; sort_by(`[]`, &t) ; not_null(missing, `false`, s)
to_array(s) ; to_array(n) ; to_string(@) ; to_string(`[1.0, 1e15, 1e16, 1e-4, 1e-5, -0.0, "\u007f\b\u0001"]`)
map(&to_string(to_number(@)), `["1", " +2 ", "1e3", ".5", "1.", "0x1", "", "+-1", true, null, [], 2.5]`)
map(&type(@), `[null, true, 1, "", [], {}]`) ; rows[*].length(k) ; rows[*].[k, v][]
a. ; .a ; a[ ; a[1 ; a[b] ; a[1:2:3:4] ; a.1 ; a b ; a = b ; (a ; a) ; [a,] ; {} ; {a} ; {1: a} ; 'a ; `a ; "a
a || ; ! ; a.`1` ; a[*]b ; "length"(s) ; - ; é ; a[?b ; nothing(a) ; abs() ; abs(a, b) ; map(a, n)
n[::0] ; 1
"""


def ask(cases):
    lines = "".join(json.dumps(case) + "\n" for case in cases)
    result = subprocess.run(
        [driver("jmespath_driver")], input=lines, capture_output=True, text=True, check=True, timeout=600
    )
    return [json.loads(line) for line in result.stdout.splitlines()]


def reference(expression, document):
    """As text, in which 1, 1.0 and true differ, and so do two orders of keys."""
    try:
        return json.dumps(jmespath.search(expression, document))
    except (jmespath.exceptions.JMESPathError, TypeError, ValueError):
        return "an error"


def differences(cases, answers):
    for case, answer in zip(cases, answers, strict=True):
        if (json.dumps(answer["value"]) if "value" in answer else "an error") != reference(*case):
            yield case, answer, reference(*case)


@pytest.fixture(scope="module")
def generated():
    rng = random.Random(1)
    cases = [(jmespath_cases.expression(rng), jmespath_cases.value(rng, "object")) for _ in range(GENERATED)]
    return cases, ask(cases)


@pytest.mark.filterwarnings("ignore:deprecated string literal")
def test_written_expressions_agree_with_python():
    cases = [(text, DOCUMENT) for line in WRITTEN.strip().splitlines() for text in line.split(" ; ")]
    assert list(differences(cases, ask(cases))) == []


def test_generated_expressions_agree_with_python(generated):
    cases, answers = generated
    assert list(differences(cases, answers))[:3] == []
    assert sum(bool(answer.get("value")) for answer in answers) > GENERATED / 5


def pruned(value, reach):
    """Only the parts of `value` that are reached."""
    if not isinstance(value, dict) or [[], True] in reach:
        return value
    below = {key: [[path[1:], whole] for path, whole in reach if path[:1] == [key]] for key in value}
    return {key: pruned(value[key], below[key]) for key in value if below[key]}


def test_an_expression_needs_only_what_it_says_it_reaches(generated):
    smaller = 0
    for (expression, document), answer in zip(*generated, strict=True):
        if "value" in answer and answer["value"] != document:
            part = pruned(document, answer["reach"])
            smaller += part != document
            assert reference(expression, part) == json.dumps(answer["value"]), expression
    assert smaller > GENERATED / 3


@pytest.mark.parametrize(
    ("expression", "stage", "message"),
    [
        ("'é' == s s", "refused", "column 10: expected an operator or the end but found s"),
        ("n | abs(@)", "failed", "column 5: abs() got array in place of number"),
        ("`false` && sort_by(rows, k)", "refused", "column 12: argument 2 of sort_by() must start with &"),
        ("(" * 4000 + "s" + ")" * 4000, "refused", "more than 200 deep"),
        ("s" + ".s" * 4000, "refused", "more than 200 deep"),
        ("`" + "[" * 4000 + "]" * 4000 + "`", "refused", "more than 100 deep"),
        ("s" * 8193, "refused", "longer than 8,192 bytes"),
        ("[@, @] | " * 60 + "to_string(@)", "failed", "too many steps"),
        ("[@, @] | " * 60 + "@ == @", "failed", "too many steps"),
        ("[@, @, @, @][] | " * 40 + "@", "failed", "too many steps"),
        ("s" + " | join(@, [@, @, @])" * 40, "failed", "too many steps"),
        ("sum(`[1e308, 1e308]`)", "failed", "too large"),
    ],
    ids=lambda text: text[:24],
)
def test_a_mistake_or_a_limit_is_named(expression, stage, message):
    [answer] = ask([(expression, DOCUMENT)])
    assert message in answer[stage]

"""Our Jinja against the one that transformers sets up."""

import json
import random
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download
from support.chat_templates import Case, compare, conversation_cases
from support.program import ROOT

VARIABLES = {
    "s": "  Grüße, wörld-it's\u00a0ok\n",
    "d": {"b": 1, "A": [1.0, None, True], "items": "é\"'\x7f\u200b😀"},
    "rows": [{"n": "b", "v": 2, "o": {"k": 1}}, {"n": "A", "v": 0, "o": {"k": 1}}, {"n": "a", "v": 2}],
}

EXPRESSIONS = r"""
1 + 2 * 3 ~ 4 if false else 2 ** 3 ** 2, -2 ** 2, -7 // 2, -7 % 3, 7 / 2, 7.5 // 2, 1_000, 1e3
0.1 + 0.2, 1e15, 1e16, 1e-4, 1e-5, 2 ** -1, 2.675 | round(2), 2.5 | round, -3 | abs
1 < 2 < 3, 3 > 2 > 2, 1 == 1.0 == true, [1] == (1,), {1: 2, 3: 4} == {3: 4, 1: 2}, "a" not in "b"
none or 0 or "x", 1 and [], not none is none, "a" if false, nothing == nothing
"a\n\t\x41\u00e9\101\q\'" 'b', "}}", {"a": {"b": 1}}, (), (1,), [[1]].0.0
d, d | tojson, d | tojson(indent=2, sort_keys=true)
d | tojson(true, separators=(",", ":")), [{}] | tojson(indent=1)
d["items"], d.items is callable, rows[0]["items"] is defined, d.get("z"), d.get("z", 4)
d.keys() | list, d.values() | list
d | dictsort, d | items | list, dict(d, b=5), dict(**d), range(*[5, 0, -2]) | list, d | length
s[3:7], s[::-2], s[-3:], s[4], s[99], s | length, s | first, s | last, s | reverse, s[-99:99]
s.split(), s.split(none, 1), s.rsplit(none, 1), s.split("ö"), "aaa".rsplit("aa"), "a,b,".split(",", 1)
s.strip(), s.lstrip(" Grü"), s.rstrip("\nko"), s | trim, "xax" | trim("x"), "a\r\n\nb".splitlines()
s | upper, s | lower, s | title, s.title(), "hELLO" | capitalize, s.find("w"), s.rfind("ö"), s.count("r")
s.replace("ö", "o"), "ab".replace("", "-"), "aaa" | replace("a", 1, 2), "-".join("ab")
"{} {x} {{".format(1, x=none)
s.startswith(("x", " ")), s.endswith("k"), "ab".removeprefix("a"), "12".isdigit(), " ".isspace()
"a\n\nb\n" | indent, "a\n\nb" | indent(">", true, true), ("<" + "<b>" | safe + "&") ~ "<", ("<" | e) ~ ""
"12" | int, " 1.9" | int, "x" | int(7), "1.5" | float, none | float, 3.9 | int, none | string
nothing | default("a"), "" | default("a"), "" | d("a", true), nothing | length, nothing | list, nothing | trim
rows | sort(attribute="n"), rows | sort(true, attribute="v"), rows | map(attribute="n") | unique | list
rows | selectattr("v") | list, rows | rejectattr("n", "in", ["a"]) | list
rows | selectattr("o", "defined") | list
rows | map(attribute="o", default=0) | list, rows[:2] | map(attribute="o.k") | list
none | map("upper") | list
rows | sum("v"), rows | max(attribute="v"), [3, 1] | min, rows | join("/", "n")
[1, 2, 3] | select("odd") | list
"yes" if [] | select else "no", [1, 2] | reverse | list, [1, 2].index(2), [0] * 2 + [1], [] | first
nothing is iterable, nothing is sequence, d is sequence, true is number, true is integer
1 is true, none is iterable
6 is divisibleby 3, 1 is in [1], none is sameas none, "a" is lower, 1 is ge 1, 1.0 is float, d is mapping
"%s: %5s|%-4s|%.2s %%" | format(none, "é", [1], "Grüße"), "%(b)d %(x)s" | format(b=1, x=d), 5 | format
"%03d %+d % d %.3d %i %x %X %o" % (-7, 1, 2, 3, -2.9, 255, -255, 8), "%s" % d, "%s" % [1, 2], "%s." % nothing
"%f %.1f %08.2f %-7.0f| %e %.3g %G %d" % (1, 0.25, -3.14159, 2.5, 12345.678, 1e-7, 1e20, true), "%(b)s" % d
strftime_now("%Y") | length, strftime_now is defined, tools, documents, add_generation_prompt
""".strip().splitlines()

STATEMENTS = [
    "{% set x = 0 %}{% for i in 'ab' %}{{ x }}{% set x = i %}{{ x }}{% endfor %}{{ x }}{{ i }}",
    "{% for a, (b, c) in [(1, 'xy')] %}{{ a, b, c }}{% endfor %}{% set p, q = 1, 2 %}{{ q }}",
    "{% for i in range(6) if i is odd %}{{ loop.length, loop.revindex0, loop.previtem, loop.nextitem }}"
    "{{ loop.cycle('a', 'b') }}{% for j in [1] %}{{ loop.first }}{% endfor %}{% endfor %}",
    "{% for i in [] %}{% else %}a{% endfor %}{% for i in [1] %}{% break %}{% else %}b{% endfor %}",
    "{% macro m(a, b=a) %}{{ a }}{{ b }}{{ late }}{{ i }}{% endmacro %}{% set late = 5 %}"
    "{% for i in [1] %}{{ m(1) + m(b=2) }}{% endfor %}",
    "{% set x | upper %}a{{ 1 }}{% endset %}{{ x }}{% filter trim %} b {% endfilter %}",
    "{% with a = 1, s = s | length %}{{ a, s }}{% endwith %}{{ a }}",
    "{% if false %}{{ 1 | unheard_of }}{% elif 0 %}a{% else %}b{% endif %}",
    "a\r\n  {% raw %}\n {{ x }} {% if %}\n  {% endraw %}\r\nb\n\n",
]

FAULTS = [
    *(
        "{{ " + text + " }}"
        for text in ["nothing.a", "1 + 'a'", "1 / 0", "[].append(1)", "1 < none", "1 +", "'a"]
    ),
    *("{{ " + text + " }}" for text in ["1 in 's'", "none | length", "nothing | tojson", "s.split('')"]),
    *("{{ " + text + " }}" for text in ["'%s %s' % 1", "'a' % 1", "'%d' % 'a'", "'%' % ()", "'%(z)s' % d"]),
    *[
        "{% for i in none %}{% endfor %}",
        "{% set d.b = 1 %}",
        "{% break %}",
        "{% if 1 %}",
        "{% set a, b = [1] %}",
    ],
]


def assert_same(cases, rendered_at_least):
    different, rendered = compare(cases)
    assert [(case.template, ours, theirs) for case, ours, theirs in different] == []
    assert rendered >= rendered_at_least


@pytest.mark.filterwarnings("ignore:invalid escape sequence")
def test_expressions_and_statements():
    templates = ["{{ " + text + " }}" for text in EXPRESSIONS] + STATEMENTS
    assert_same([Case(template, variables=VARIABLES) for template in templates + FAULTS], len(templates))


def test_generated_white_space_control():
    rng = random.Random(1)

    def piece():
        left, right = rng.choices(["", "", "-", "+"], k=2)
        tags = [
            f"{{%{left} set a = 1 {right}%}}",
            f"{{#{left} c {right}#}}",
            f"{{{{{left} 1 {right.strip('+')}}}}}",
        ]
        return rng.choice([*tags, " ", "\t", "\n", "\n", "\r\n", "x"])

    assert_same([Case("".join(piece() for _ in range(10))) for _ in range(400)], 400)


def test_generated_expressions():
    rng = random.Random(2)
    values = [
        "0",
        "1",
        "3",
        "(-2)",
        "0.5",
        "true",
        "none",
        "'ab'",
        "''",
        "[1, 2, 3]",
        "[]",
        "{'ab': 1}",
        "nothing",
    ]
    operators = ["+", "-", "*", "//", "~", "==", "!=", "<", "and", "or"]

    def expression(depth):
        if depth == 0:
            return rng.choice(values)
        a, b, c = (expression(rng.randrange(depth)) for _ in range(3))
        forms = [
            f"{a} {rng.choice(operators)} {b}",
            f"({a} if {b} else {c})",
            f"(not {a})",
            f"({a}) | string",
        ]
        return rng.choice([forms[0], *forms])

    assert_same([Case("{{ " + expression(3) + " }}") for _ in range(600)], 300)


def test_generated_percent_fields():
    rng = random.Random(3)

    def case():
        parts = [["", "-", "+", "0", " ", "+0", "-0"], ["", "1", "9"], ["", ".", ".0", ".3"], "sdixfeg"]
        value = rng.choice([0, 7, -120, 0.5, -0.5, 1234.5678, 1e-9, True, "wörld", None])
        return Case(
            "{{ '<%" + "".join(map(rng.choice, parts)) + ">' | format(v[0]) }}", variables={"v": [value]}
        )

    assert_same([case() for _ in range(600)], 400)


def test_a_template_for_tools_and_reasoning():
    assert_same(conversation_cases((ROOT / "tests/fixtures/fuzz/jinja/tools.jinja").read_text()), 15)


def test_a_real_template():
    config = Path(hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer_config.json"))
    assert_same(conversation_cases(json.loads(config.read_text())["chat_template"]), 15)

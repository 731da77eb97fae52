"""The enforcer and the checker read grammars as vLLM's xgrammar does."""

import json
import os
import subprocess

from support.drivers import driver
from support.grammars import LARK, QUERY, SUM
from support.program import PACKAGE, ROOT
from support.servers import QUIET, installed

COMMON = """DIGIT HEXDIGIT INT SIGNED_INT DECIMAL _EXP FLOAT SIGNED_FLOAT NUMBER SIGNED_NUMBER ESCAPED_STRING
LCASE_LETTER UCASE_LETTER LETTER WORD CNAME WS_INLINE WS LF SH_COMMENT CPP_COMMENT C_COMMENT SQL_COMMENT"""
GRAMMARS = [
    QUERY,
    SUM,
    LARK,
    r'root ::= "\x41\u00e9\U0001F600\t\'\?" [\]\-^a-c]{2} [^] [^\x00-\u4dff]{1,} ()',
    'root ::= a.b-c "x" | "y"\na.b-c[capture] ::= e root "z" (= "x")\ne ::= "" | "e"',
    r'root ::= Regex("\\d{2}(a|b.)*", flags="i") Regex(".?")',
    '%grammar_options {"allow_initial_skip": true}\n%ignore /[ ;]/\nstart: A{,2} "" /x+?\\/./s\nA: "a" "b"',
    *(f'%import common.{name}\nstart: {name} "!"' for name in COMMON.split()),
]


def test_masks_and_verdicts_agree_along_random_walks():
    command = [
        installed("vllm/bin/python"),
        ROOT / "tests/real/with_xgrammar.py",
        driver("conformance_driver"),
    ]
    env = os.environ | QUIET | {"PYTHONPATH": str(PACKAGE)}
    printed = subprocess.check_output(command, input=json.dumps(GRAMMARS), env=env, text=True, timeout=600)
    results = json.loads(printed)
    assert len(results) > len(GRAMMARS)
    assert [result for result in results if len(result) > 1] == []

"""Grammars in each notation."""

QUERY = r"""
# Both llama.cpp and xgrammar read this one.
root ::= "SELECT " columns " FROM " ("users" | "café") (" WHERE " test)? ";"
columns ::= name (", " name){0,2}
test ::= name " = " ([1-9] [0-9]{0,2} | "'" [^'\x00-\x1F]{1,8} "'") | "(" test " OR " test ")"
name ::= [a-z] [a-z_]{0,7}
"""

SUM = r"""
root ::= root [-+] term
       | term
term ::= "(" root ")" | [0-9]+ | "\u03c0"
"""

LARK = r"""
%import common (SIGNED_NUMBER, ESCAPED_STRING)
%ignore " "
?start: "set"i pair ("," pair)~0..2
pair: KEY "=" value  // A comment.
value: SIGNED_NUMBER | ESCAPED_STRING | "[" [value ("," value)*] "]"
KEY: ("a".."z" | "_") /\w{0,5}/
"""

"""with_xgrammar.py CONFORMANCE_DRIVER: see test_xgrammar.py. Reads a JSON list of grammars, and prints the
disagreements."""

import copy
import json
import random
import subprocess
import sys
from array import array

import xgrammar
from inferometer.enforcer import Constraint, Matcher, TokenIndex

ALPHABET = [*map(chr, range(32, 127)), *"\t\néπ日😀"]
END = len(ALPHABET)
TOKENS = [*(character.encode() for character in ALPHABET), b"\xff"]
INDEX = TokenIndex(TOKENS, [END])
COMPILER = xgrammar.GrammarCompiler(xgrammar.TokenizerInfo(TOKENS, stop_token_ids=[END]), max_threads=1)


def members(mask):
    return {token for token in range(END + 1) if int(mask[token // 32]) >> token % 32 & 1}


def compare(grammar, walks=10):
    """Walks at random. Yields where the masks differ, and where the checker differs from xgrammar."""
    is_lark = "::=" not in grammar
    compiled = COMPILER.compile_lark(grammar) if is_lark else COMPILER.compile_grammar(grammar)
    start = Matcher(INDEX, Constraint.grammar(grammar))
    our_mask, their_mask = array("i", [0] * INDEX.mask_words), xgrammar.allocate_token_bitmask(1, END + 1)
    rng, verdicts = random.Random(1), {}
    for _ in range(walks):
        ours, theirs, text = copy.copy(start), xgrammar.GrammarMatcher(compiled), ""
        for _ in range(40):
            ours.fill_mask(our_mask)
            theirs.fill_next_token_bitmask(their_mask)
            allowed = members(their_mask[0].tolist())
            if differing := allowed ^ members(our_mask):
                yield f"after {text!r}, the masks differ on {[TOKENS[token] for token in sorted(differing)]}"
                return
            verdicts[text] = "valid" if END in allowed else "invalid"
            if refused := sorted(set(range(END)) - allowed):
                verdicts[text + ALPHABET[rng.choice(refused)]] = "invalid"
            if not (choices := sorted(allowed - {END})):
                break
            # Punctuation leads to more of a grammar than letters do.
            token = rng.choices(choices, [1 if ALPHABET[choice].isalnum() else 8 for choice in choices])[0]
            assert ours.accept(token)
            assert theirs.accept_token(token)
            text += ALPHABET[token]
    line = json.dumps({"grammar": grammar, "replies": list(verdicts)})
    judged = subprocess.run(sys.argv[1], input=line, stdout=subprocess.PIPE, text=True, check=True).stdout
    for (text, expected), found in zip(verdicts.items(), judged.split(), strict=True):
        if found != expected:
            yield f"the checker calls {text!r} {found}"


if __name__ == "__main__":
    grammars = [*json.load(sys.stdin), str(xgrammar.Grammar.builtin_json_grammar())]
    print(json.dumps([[grammar, *list(compare(grammar))[:3]] for grammar in grammars]))

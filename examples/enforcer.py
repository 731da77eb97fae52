"""Prints JSON that fits a schema, though the "model" picks its tokens at random."""

import random
from array import array

from inferometer.enforcer import Constraint, Matcher, TokenIndex

SCHEMA = {
    "type": "object",
    "properties": {
        "city": {"enum": ["Lagos", "Lima", "Oslo"]},
        "day": {"type": "string", "format": "date"},
        "celsius": {"type": "integer", "minimum": -40, "maximum": 50},
    },
    "required": ["city", "day", "celsius"],
}

# For a real model, use TokenIndex.from_file(FOLDER) or TokenIndex.from_tokenizer(tokenizer).
tokens = [bytes([byte]) for byte in range(32, 127) if byte != ord("\\")] + [b'{"', b'":', b"city", b""]
index = TokenIndex(tokens, end_tokens=[len(tokens) - 1])

matcher = Matcher(index, Constraint.json_schema(SCHEMA, max_whitespace=0))
mask = array("i", [0] * index.mask_words)
output = b""
while not matcher.has_ended():
    matcher.fill_mask(mask)
    token = random.choice([token for token in range(len(tokens)) if mask[token // 32] >> token % 32 & 1])
    matcher.accept(token)
    output += tokens[token]
print(output.decode())

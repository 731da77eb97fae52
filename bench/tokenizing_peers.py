"""Runs in the peers' own environment: tokenizing_peers.py LIBRARY TOKENIZER_JSON TEXTS_JSONL.

Prints the CPU seconds that encoding took, then each text's ids.
"""

import array
import importlib
import itertools
import json
import sys
import time
from pathlib import Path


def main(library: str, tokenizer_file: str, texts_file: str) -> None:
    tokenizer = importlib.import_module(library).Tokenizer.from_file(tokenizer_file)
    texts = [json.loads(line) for line in Path(texts_file).read_text().splitlines()]
    # Each library's fastest call. Neither is charged for turning its ids into Python's lists.
    encode = tokenizer.encode_batch_flat if library == "fastokens" else tokenizer.encode_batch_fast
    encode(["Whatever is set up at first use counts as loading."])
    started = time.process_time()
    encoded = encode(texts, add_special_tokens=True)
    print(time.process_time() - started)
    if library == "fastokens":
        ids, offsets = array.array("I", encoded[0]), array.array("Q", encoded[1])
        lists = [ids[start:end].tolist() for start, end in itertools.pairwise(offsets)]
    else:
        lists = [encoding.ids for encoding in encoded]
    print("\n".join(map(json.dumps, lists)))


if __name__ == "__main__":
    main(*sys.argv[1:])

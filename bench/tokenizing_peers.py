"""Runs in the peers' own environment: tokenizing_peers.py LIBRARY TOKENIZER_JSON TEXTS IDS.

TEXTS has a NUL between texts. Prints the CPU seconds of loading and of encoding, and writes all the ids
to IDS as 32-bit numbers.
"""

import array
import ctypes
import importlib
import sys
import time
from pathlib import Path


def main(library: str, tokenizer_file: str, texts_file: str, ids_file: str) -> None:
    module = importlib.import_module(library)
    texts = Path(texts_file).read_bytes().decode().split("\0")
    # Neither is charged for Python: each string keeps this UTF-8 copy, and the ids become lists afterwards.
    for text in texts:
        ctypes.pythonapi.PyUnicode_AsUTF8(ctypes.py_object(text))

    started = time.process_time()
    tokenizer = module.Tokenizer.from_file(tokenizer_file)
    # Each library's fastest call.
    encode = tokenizer.encode_batch_flat if library == "fastokens" else tokenizer.encode_batch_fast
    encode(["Whatever is set up at first use counts as loading."])
    loaded = time.process_time()
    encoded = encode(texts, add_special_tokens=True)
    print(loaded - started, time.process_time() - loaded)

    ids = encoded[0] if library == "fastokens" else [n for encoding in encoded for n in encoding.ids]
    Path(ids_file).write_bytes(array.array("I", ids))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Times one peer of the enforcer. It runs in the peers' environment, and answers as enforcer_driver does."""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol
from unittest.mock import MagicMock

import numpy

Step = Callable[[int], bool]  # Makes the mask, then takes the token.


class Peer(Protocol):
    def index(self) -> None: ...
    def compile(self, schema: str) -> None: ...
    def start(self) -> Step: ...


class Vocabulary:
    def __init__(self, path: str, end: int) -> None:
        self.json = Path(path).read_text()
        self.tokenizer = import_module("tokenizers").Tokenizer.from_str(self.json)
        self.size = self.tokenizer.get_vocab_size()
        self.end = end
        self.mask = numpy.zeros((1, (self.size + 31) // 32), numpy.int32)


class Llguidance:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.library = import_module("llguidance")
        self.vocabulary = vocabulary

    def index(self) -> None:
        self.tokens = self.library.LLTokenizer(self.vocabulary.json, eos_token=self.vocabulary.end)

    def compile(self, schema: str) -> None:
        grammar = self.library.LLMatcher.grammar_from_json_schema(schema)
        self.matcher = self.library.LLMatcher(self.tokens, grammar)

    def start(self) -> Step:
        self.matcher.reset()  # Keeps the lexer states that it has built.
        fill, consume = self.matcher.unsafe_compute_mask_ptr, self.matcher.consume_token
        address, size = self.vocabulary.mask.ctypes.data, self.vocabulary.mask.nbytes

        def step(token: int) -> bool:
            fill(address, size)
            return bool(consume(token))

        return step


class Xgrammar:
    def __init__(self, vocabulary: Vocabulary) -> None:
        # It imports these two for helpers that are not used here: it makes masks in C++, into any array.
        import_module("tvm_ffi")
        sys.modules.update(torch=MagicMock(), transformers=MagicMock())
        self.library = import_module("xgrammar")
        self.vocabulary = vocabulary
        self.spellings = [vocabulary.tokenizer.id_to_token(token) for token in range(vocabulary.size)]

    def index(self) -> None:
        kind = self.library.VocabType.BYTE_LEVEL
        info = self.library.TokenizerInfo(self.spellings, kind, stop_token_ids=[self.vocabulary.end])
        self.compiler = self.library.GrammarCompiler(info, max_threads=1)

    def compile(self, schema: str) -> None:
        self.grammar = self.compiler.compile_json_schema(schema)

    def start(self) -> Step:
        matcher = self.library.GrammarMatcher(self.grammar)
        mask = import_module("tvm_ffi").from_dlpack(self.vocabulary.mask)

        def step(token: int) -> bool:
            matcher.fill_next_token_bitmask(mask)
            return bool(matcher.accept_token(token))

        return step


class LmFormatEnforcer:
    """It gives lists of ids, its default; its bitmasks need PyTorch."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.library = import_module("lmformatenforcer")
        self.vocabulary = vocabulary

    def index(self) -> None:
        tokenizer, size = self.vocabulary.tokenizer, self.vocabulary.size
        zero = tokenizer.token_to_id("0")
        ordinary = sorted(set(range(size)) - set(tokenizer.get_added_tokens_decoder()))
        texts = {token: tokenizer.decode([zero, token])[1:] for token in ordinary}
        tokens = [(token, text, len(text) > len(tokenizer.decode([token]))) for token, text in texts.items()]
        self.data = self.library.TokenEnforcerTokenizerData(
            tokens, lambda ids: tokenizer.decode(ids).rstrip("\ufffd"), self.vocabulary.end, False, size
        )

    def compile(self, schema: str) -> None:
        self.enforcer = self.library.TokenEnforcer(
            self.data, self.library.JsonSchemaParser(json.loads(schema))
        )

    def start(self) -> Step:
        self.enforcer.prefix_states.clear()
        so_far: list[int] = []

        def step(token: int) -> bool:
            self.enforcer.get_allowed_tokens(so_far)
            so_far.append(token)
            return True

        return step

    def allowed_all(self, tokens: list[int]) -> bool:
        """Apart from the steps, as searching a list is slow."""
        return all(
            self.enforcer.get_allowed_tokens(tokens[:n]).is_token_allowed(t) for n, t in enumerate(tokens)
        )


PEERS: dict[str, Callable[[Vocabulary], Peer]] = {
    "lm-format-enforcer": LmFormatEnforcer,
    "llguidance": Llguidance,
    "xgrammar": Xgrammar,
}


def timed(action: Callable[[], Any]) -> tuple[int, Any]:
    start = time.thread_time_ns()
    result = action()
    return time.thread_time_ns() - start, result


def time_masks(peer: Peer, tokens: list[int]) -> list[int]:
    step = peer.start()
    times, taken = zip(*(timed(partial(step, token)) for token in tokens), strict=True)
    if not all(taken) or (isinstance(peer, LmFormatEnforcer) and not peer.allowed_all(tokens)):
        sys.exit(f"bench: {sys.argv[1]} refused a valid document")
    return list(times)


def main() -> None:
    for line in sys.stdin:
        command, *arguments = json.loads(line)
        value: int | list[int]
        if command == "index":
            peer = PEERS[sys.argv[1]](Vocabulary(*arguments))
            value = timed(peer.index)[0]
        elif command == "schema":
            value = timed(partial(peer.compile, arguments[0]))[0]
        elif command == "time":
            value = time_masks(peer, arguments[0])
        else:
            value = timed(partial(lambda _: True, 0))[0]
        print(json.dumps({"value": value}), flush=True)


if __name__ == "__main__":
    main()

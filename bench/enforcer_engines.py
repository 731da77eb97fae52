"""Runs one enforcer in the peers' environment, on a case for each line of input."""

import copy
import gc
import json
import resource
import signal
import statistics
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from time import thread_time_ns
from typing import Any
from unittest.mock import MagicMock

import numpy

MEMORY_LIMIT = 8 << 30
STALL_LIMIT_S = 120  # For an engine that hangs without using the CPU.

Steps = tuple[Callable[[], Any], Callable[[int], bool]]  # Make the mask; take a token.


class Engine:
    def __init__(self, path: str, end: int) -> None:
        self.path, self.end = path, end
        self.tokenizer = import_module("tokenizers").Tokenizer.from_file(path)
        self.size = self.tokenizer.get_vocab_size()
        self.mask = numpy.zeros((1, (self.size + 31) // 32), numpy.int32)

    def index(self) -> None:
        raise NotImplementedError

    def compile(self, schema: str) -> None:
        """Raises ValueError or RuntimeError to refuse it."""
        raise NotImplementedError

    def start(self) -> Steps:
        raise NotImplementedError

    def allows(self, token: int) -> bool:
        return bool(self.mask.item(token // 32) >> token % 32 & 1)

    def forget(self) -> None:
        """Frees the last schema, which is no part of compiling the next."""
        self.compiled: Any = None


class Inferometer(Engine):
    def __init__(self, path: str, end: int, **options: bool) -> None:
        super().__init__(path, end)
        self.library = import_module("inferometer.enforcer")
        self.options = options

    def index(self) -> None:
        self.tokens = self.library.TokenIndex.from_file(self.path, [self.end])

    def compile(self, schema: str) -> None:
        constraint = self.library.Constraint.json_schema(schema, **self.options)
        self.compiled = self.library.Matcher(self.tokens, constraint)

    def start(self) -> Steps:
        matcher = copy.copy(self.compiled)
        return partial(matcher.fill_mask, self.mask[0]), matcher.accept


class Llguidance(Engine):
    def __init__(self, path: str, end: int) -> None:
        super().__init__(path, end)
        self.library = import_module("llguidance")

    def index(self) -> None:
        self.tokens = self.library.LLTokenizer(Path(self.path).read_text(), eos_token=self.end)

    def compile(self, schema: str) -> None:
        self.schema = schema
        grammar = self.library.LLMatcher.grammar_from_json_schema(schema)
        self.compiled = self.library.LLMatcher(self.tokens, grammar, log_level=0)
        if self.compiled.is_error():
            raise ValueError(self.compiled.get_error())

    def start(self) -> Steps:
        self.compiled.reset()  # Keeps the lexer states that it has built.
        if self.compiled.is_error():
            self.compile(self.schema)
        fill = partial(self.compiled.unsafe_compute_mask_ptr, self.mask.ctypes.data, self.mask.nbytes)
        return fill, self.compiled.consume_token


class Xgrammar(Engine):
    def __init__(self, path: str, end: int) -> None:
        super().__init__(path, end)
        # It imports these two for helpers that are not used here: it makes masks in C++, into any array.
        self.tensor = import_module("tvm_ffi").from_dlpack(self.mask)
        sys.modules.update(torch=MagicMock(), transformers=MagicMock())
        self.library = import_module("xgrammar")
        self.spellings = [self.tokenizer.id_to_token(token) for token in range(self.size)]

    def index(self) -> None:
        kind = self.library.VocabType.BYTE_LEVEL
        info = self.library.TokenizerInfo(self.spellings, kind, stop_token_ids=[self.end])
        self.compiler = self.library.GrammarCompiler(info, max_threads=1, cache_limit_bytes=1 << 30)

    def compile(self, schema: str) -> None:
        self.compiled = self.compiler.compile_json_schema(schema, strict_mode=False)

    def start(self) -> Steps:
        matcher = self.library.GrammarMatcher(self.compiled)
        return partial(matcher.fill_next_token_bitmask, self.tensor), matcher.accept_token


class LmFormatEnforcer(Engine):
    """It gives lists of ids, its default; its bitmasks need PyTorch."""

    def __init__(self, path: str, end: int) -> None:
        super().__init__(path, end)
        self.library = import_module("lmformatenforcer")

    def index(self) -> None:
        tokenizer = self.tokenizer
        zero = tokenizer.token_to_id("0")
        ordinary = sorted(set(range(self.size)) - set(tokenizer.get_added_tokens_decoder()))
        texts = {token: tokenizer.decode([zero, token])[1:] for token in ordinary}
        tokens = [(token, text, len(text) > len(tokenizer.decode([token]))) for token, text in texts.items()]
        self.data = self.library.TokenEnforcerTokenizerData(
            tokens, lambda ids: tokenizer.decode(ids).rstrip("\ufffd"), self.end, False, self.size
        )

    def compile(self, schema: str) -> None:
        parser = self.library.JsonSchemaParser(json.loads(schema))
        self.compiled = self.library.TokenEnforcer(self.data, parser)

    def start(self) -> Steps:
        self.compiled.prefix_states.clear()
        self.so_far: list[int] = []

        def accept(token: int) -> bool:
            self.so_far.append(token)
            return True

        return partial(self.compiled.get_allowed_tokens, self.so_far), accept

    def allows(self, token: int) -> bool:
        return bool(self.compiled.get_allowed_tokens(self.so_far).is_token_allowed(token))


ENGINES: dict[str, Callable[[str, int], Engine]] = {
    "inferometer": partial(Inferometer, open_properties=True),
    "by default": Inferometer,
    "lm-format-enforcer": LmFormatEnforcer,
    "llguidance": Llguidance,
    "xgrammar": Xgrammar,
}


def timed(action: Callable[..., Any], *arguments: Any) -> tuple[int, Any]:
    start = thread_time_ns()
    result = action(*arguments)
    return thread_time_ns() - start, result


def follow(engine: Engine, tokens: list[int], clock: int) -> tuple[bool, list[int]]:
    """Whether the masks allow the tokens and then the end, and the time of each step up to a refusal."""
    fill, accept = engine.start()
    times = []
    for token in [*tokens, engine.end]:
        filling = max(0, timed(fill)[0] - clock)
        accepting, taken = timed(accept, token) if engine.allows(token) else (0, False)
        times.append(filling + max(0, accepting - clock))
        if not taken:
            return False, times
    return True, times


def run_case(engine: Engine, schema: str, documents: list[list[int]], clock: int) -> dict[str, Any]:
    engine.forget()
    try:
        compiling = timed(engine.compile, schema)[0]
    except (ValueError, RuntimeError):
        return {}
    followed = [follow(engine, tokens, clock) for tokens in documents]
    return {
        "compiling": compiling,
        "accepted": [accepted for accepted, _ in followed],
        "steps": [times for _, times in followed],
    }


def main() -> None:
    name, path, end = sys.argv[1:]
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, MEMORY_LIMIT))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    engine = ENGINES[name](path, int(end))
    print(timed(engine.index)[0], flush=True)
    gc.disable()
    for line in sys.stdin:
        schema, documents, cpu_limit_s = json.loads(line)
        # Either signal ends the process, even inside native code.
        signal.setitimer(signal.ITIMER_PROF, cpu_limit_s)
        signal.alarm(STALL_LIMIT_S)
        clock = statistics.median_low(timed(int)[0] for _ in range(51))
        print(json.dumps(run_case(engine, schema, documents, clock)), flush=True)


if __name__ == "__main__":
    main()

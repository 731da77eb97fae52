"""The enforcer as vLLM's back end for structured outputs: `INFEROMETER_ENFORCER=1 vllm serve MODEL`."""

from __future__ import annotations

import json
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from vllm.exceptions import VLLMValidationError
from vllm.logger import init_logger
from vllm.sampling_params import SamplingParams
from vllm.v1.structured_output import StructuredOutputManager
from vllm.v1.structured_output.backend_guidance import process_for_additional_properties
from vllm.v1.structured_output.backend_types import (
    StructuredOutputBackend,
    StructuredOutputGrammar,
    StructuredOutputOptions,
)
from vllm.v1.structured_output.request import get_structured_output_key

from inferometer.enforcer import Constraint, Matcher, TokenIndex

NAME = "inferometer"
# A back end is not told a request's options, so JSON without whitespace has one of its own.
COMPACT = f"{NAME}-compact"
# Each keeps the masks that it has worked out.
CACHED_CONSTRAINTS = 32
# vLLM shows only the loggers under its own.
logger = init_logger(f"vllm.{NAME}")


class Grammar(StructuredOutputGrammar):
    """One request's place. Its stop tokens are its own, so they are handled here and not by the index."""

    def __init__(self, start: Matcher, stops: set[int]) -> None:
        self._start = start
        self._stops = stops
        self.reset()

    def reset(self) -> None:
        self._matcher = copy(self._start)
        self._stopped = False
        self._failed = False

    def is_terminated(self) -> bool:
        return self._stopped

    def accept_tokens(self, request_id: str, tokens: list[int]) -> bool:
        if self._stopped:
            return True
        matcher, count, stopped = self._advanced(tokens)
        if count < len(tokens) and not stopped:
            return False
        self._matcher, self._stopped = matcher, stopped
        return True

    def validate_tokens(self, tokens: list[int]) -> list[int]:
        return [] if self._stopped else tokens[: self._advanced(tokens)[1]]

    def rollback(self, num_tokens: int) -> None:
        if num_tokens > 0:
            self._matcher.rollback(num_tokens - self._stopped)
            self._stopped = False

    def fill_bitmask(self, bitmask: Any, batch_index: int) -> None:
        row = bitmask.numpy()[batch_index].view(np.uint32)
        try:
            self._matcher.fill_mask(row)
            may_end = self._matcher.may_end()
        except ValueError as error:
            self._fail(error)
            row.fill(0)
            may_end = False
        self._set_stops(row, may_end)
        self._never_empty(row)

    def _set_stops(self, row: Any, allowed: bool) -> None:
        for stop in self._stops:
            word, bit = divmod(stop, 32)
            row[word] = int(row[word]) & ~(1 << bit) | allowed << bit

    def _never_empty(self, row: Any) -> None:
        """An empty row could end the engine. What is sampled instead is refused, failing the request."""
        if np.count_nonzero(row):
            return
        logger.warning("A request has no token for what its structured output needs next.")
        if self._stops:
            self._set_stops(row, True)
        else:
            row.fill(0xFFFFFFFF)

    def _advanced(self, tokens: list[int]) -> tuple[Matcher, int, bool]:
        """A copy that has taken as many as it can, how many, and whether the last was a stop."""
        matcher, count = copy(self._matcher), 0
        try:
            for token in () if self._failed else tokens:
                is_stop = token in self._stops
                if not (matcher.may_end() if is_stop else matcher.accept(token)):
                    break
                count += 1
                if is_stop:
                    return matcher, count, True
        except ValueError as error:
            self._fail(error)
        return matcher, count, False

    def _fail(self, error: ValueError) -> None:
        """An exception would end the engine. A token that is not accepted ends only its request."""
        logger.error("A request passed a limit of the enforcer: %s", error)
        self._failed = True


@dataclass
class Backend(StructuredOutputBackend):
    compact: bool

    def compile_grammar(
        self, request_type: Any, grammar_spec: str, stop_token_ids: set[int] | None = None
    ) -> Grammar:
        start = _matcher(_index(self.tokenizer, self.vocab_size), request_type, grammar_spec, self.compact)
        stops = stop_token_ids or {self.tokenizer.eos_token_id}
        return Grammar(start, {stop for stop in stops if stop is not None and 0 <= stop < self.vocab_size})

    def destroy(self) -> None:
        _matcher.cache_clear()


@lru_cache(maxsize=4)
def _index(tokenizer: Any, vocabulary_size: int) -> TokenIndex:
    return TokenIndex.from_tokenizer(tokenizer, end_tokens=[], vocabulary_size=vocabulary_size)


@lru_cache(maxsize=CACHED_CONSTRAINTS)
def _matcher(index: TokenIndex, kind: Any, text: str, compact: bool) -> Matcher:
    options: dict[str, Any] = {"max_whitespace": 0} if compact else {}
    compilers: dict[Any, Callable[[], Constraint]] = {
        StructuredOutputOptions.JSON: lambda: Constraint.json_schema(text, **options),
        StructuredOutputOptions.JSON_OBJECT: lambda: Constraint.json_schema({"type": "object"}, **options),
        StructuredOutputOptions.REGEX: lambda: Constraint.regex(text),
        StructuredOutputOptions.CHOICE: lambda: Constraint.choice(json.loads(text)),
        StructuredOutputOptions.GRAMMAR: lambda: Constraint.grammar(text),
    }
    return Matcher(index, compilers[kind]())


_vllm_validate = SamplingParams._validate_structured_outputs
_vllm_backend = StructuredOutputManager._get_backend


def _validate(self: Any, model_config: Any, settings: Any, tokenizer: Any) -> None:
    """In the API server, where an error is the request's 400."""
    asked = self.structured_outputs
    # vLLM enforces structural tags itself, and refuses the rest of these.
    if (
        None in (asked, settings, tokenizer)
        or asked.structural_tag is not None
        or asked.json_object is False
        or model_config.is_diffusion
    ):
        _vllm_validate(self, model_config, settings, tokenizer)
        return
    try:
        asked._backend = _prepare(self, settings, _index(tokenizer, model_config.get_vocab_size()))
    except (ValueError, TypeError, RecursionError) as error:
        raise VLLMValidationError(f"{NAME} cannot enforce this structured output: {error}") from error


def _prepare(request: Any, settings: Any, index: TokenIndex) -> str:
    """Applies the request's options and the server's, and gives the name of the back end."""
    asked = request.structured_outputs
    if asked.whitespace_pattern:
        raise ValueError("whitespace_pattern is not supported; for no whitespace, use disable_any_whitespace")
    compact = (
        asked.disable_any_whitespace or settings.disable_any_whitespace or asked.whitespace_pattern == ""
    )
    closed = asked.disable_additional_properties or settings.disable_additional_properties
    if closed and asked.json is not None:
        asked.json = json.dumps(process_for_additional_properties(asked.json))
    start = _matcher(index, *get_structured_output_key(asked), compact)
    if not start.may_finish(
        [stop for stop in request.stop_token_ids or [] if 0 <= stop < index.vocabulary_size]
    ):
        if start.may_finish():
            raise ValueError("every output that fits needs one of the stop_token_ids before its end")
        raise ValueError("the tokenizer cannot spell any output that fits")
    return COMPACT if compact else NAME


def _get_backend(self: Any, backend_name: str) -> Any:
    """In the engine."""
    if backend_name in (NAME, COMPACT) and backend_name not in self.backends:
        size = self.vllm_config.model_config.get_vocab_size()
        self.backends[backend_name] = Backend(self.vllm_config, self.tokenizer, size, backend_name == COMPACT)
    return _vllm_backend(self, backend_name)


def install() -> None:
    """vLLM has no registry of back ends, so this wraps the two methods that choose one."""
    SamplingParams._validate_structured_outputs = _validate
    StructuredOutputManager._get_backend = _get_backend
    logger.info("Structured outputs are enforced by %s.", NAME)

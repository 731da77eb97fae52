"""The enforcer in `transformers`: `model.generate(..., logits_processor=[ConstraintProcessor(...)])`."""

from __future__ import annotations

import inspect
from copy import copy
from hashlib import blake2b
from typing import Any

import numpy as np
import torch
from transformers import GenerationMixin, LogitsProcessor

from inferometer.enforcer import Constraint, Matcher, TokenIndex

_GENERATE = inspect.unwrap(GenerationMixin.generate).__code__


class ConstraintProcessor(LogitsProcessor):
    """Keeps every sequence of a batch within one constraint, in any number of calls of `generate`.

    In a decoding loop of your own, where nothing marks a new prompt, use a new processor for each batch.
    """

    def __init__(self, tokenizer: Any, constraint: Constraint) -> None:
        """`tokenizer` is one of transformers, or a TokenIndex, which many processors can share."""
        index = tokenizer if isinstance(tokenizer, TokenIndex) else TokenIndex.from_tokenizer(tokenizer)
        self._words = index.mask_words
        self._start = Matcher(index, constraint)
        self._only_end = Matcher(index, Constraint.choice([""]))
        self._own_loop: dict[str, Any] = {}
        if not self._start.may_finish():
            raise ValueError("the tokenizer cannot spell any output that fits the constraint")

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        rows = input_ids.cpu().numpy()
        replies = self._replies(rows)
        height, width = scores.shape
        masks = np.empty((height, max(self._words, (width + 31) // 32)), np.int32)
        Matcher.fill_masks([replies.matcher(row) or self._only_end for row in rows], masks)
        bits = np.unpackbits(masks.view(np.uint8), axis=1, count=width, bitorder="little")
        if not (goes_on := bits.any(axis=1)).all():
            raise ValueError(f"the model has no token for what must come next in sequence {goes_on.argmin()}")
        allowed = torch.from_numpy(bits.view(bool)).to(scores.device)
        masked = scores.masked_fill(~allowed, -torch.inf)
        # The constraint wins where another setting, such as `min_new_tokens`, rules out all that it allows.
        return masked.masked_fill(allowed & masked.isneginf().all(dim=1, keepdim=True), 0)

    def _replies(self, rows: Any) -> _Replies:
        """Tokens cannot tell a new prompt from the next step, so each call of `generate` holds its own.

        They are kept among the variables of the outermost call, since an assistant model makes inner ones.
        """
        call, frame = None, inspect.currentframe()
        while frame:
            call = frame if frame.f_code is _GENERATE else call
            frame = frame.f_back
        variables, name = call.f_locals if call else self._own_loop, f"replies of {id(self)}"
        if name not in variables:
            variables[name] = _Replies(self._start, rows)
        replies: _Replies = variables[name]
        return replies


class _Replies:
    """To one batch of prompts. Beams move and drafts are dropped, so a row is known by its tokens."""

    def __init__(self, start: Matcher, prompts: Any) -> None:
        self._prompt_length = prompts.shape[1]
        self._matchers: dict[bytes, Matcher | None] = {_digest(prompt): start for prompt in prompts}

    def matcher(self, row: Any) -> Matcher | None:
        """None if the row has left the constraint, as a draft or a beam without hope may."""
        for known in range(len(row), self._prompt_length - 1, -1):
            if (key := _digest(row[:known])) in self._matchers:
                break
        else:
            raise ValueError(
                "a sequence does not continue its prompt: outside `generate`, use a new ConstraintProcessor "
                "for each batch, and give an assistant model the same tokenizer"
            )
        matcher = copy(self._matchers[key])
        for token in row[known:]:
            # Padding follows the end.
            if matcher and not matcher.has_ended() and not matcher.accept(token):
                matcher = None
        self._matchers[_digest(row)] = matcher
        return matcher


def _digest(tokens: Any) -> bytes:
    return blake2b(tokens.tobytes(), digest_size=16).digest()

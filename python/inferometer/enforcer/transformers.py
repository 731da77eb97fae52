"""The enforcer in `transformers`: `model.generate(..., logits_processor=[ConstraintProcessor(...)])`."""

from __future__ import annotations

from copy import copy
from hashlib import blake2b
from typing import Any

import numpy as np
import torch
from transformers import LogitsProcessor

from inferometer.enforcer import Constraint, Matcher, TokenIndex


class ConstraintProcessor(LogitsProcessor):
    """Keeps every sequence of a batch within one constraint, for one call of `generate` at a time.

    `generate` does not say where a call begins, or how it has reordered beams, so a row is known by its
    tokens. A prompt that is an earlier prompt and the start of its reply goes on with that reply, unless
    `reset` was called.
    """

    def __init__(self, tokenizer: Any, constraint: Constraint) -> None:
        """`tokenizer` is one of transformers, or a TokenIndex, which many processors can share."""
        index = tokenizer if isinstance(tokenizer, TokenIndex) else TokenIndex.from_tokenizer(tokenizer)
        self._words = index.mask_words
        self._start = Matcher(index, constraint)
        self.reset()

    def reset(self) -> None:
        # By a digest of the row. None for a row that has left the constraint, as a beam without hope may.
        self._seen: dict[bytes, Matcher | None] = {}
        self._may_have_beams = False

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        matchers = self._matchers(input_ids.cpu().numpy())
        height, width = scores.shape
        masks = np.empty((height, max(self._words, (width + 31) // 32)), np.int32)
        Matcher.fill_masks([matcher or self._start for matcher in matchers], masks)
        bits = np.unpackbits(masks.view(np.uint8), axis=1, count=width, bitorder="little")
        allowed = torch.from_numpy(bits.view(bool)).to(scores.device)
        masked = scores.masked_fill(~allowed, -torch.inf)
        # The constraint wins where another setting, such as `min_new_tokens`, rules out all that it allows.
        return masked.masked_fill(allowed & masked.isneginf().all(dim=1, keepdim=True), 0)

    def _matchers(self, rows: Any) -> list[Matcher | None]:
        parents, keys = zip(*map(_digests, rows))
        # With `inputs_embeds`, rows start empty.
        if rows.size and all(parent in self._seen for parent in parents):
            matchers = [_after(self._seen[parent], int(row[-1])) for parent, row in zip(parents, rows)]
            # Only beam search goes on when every row has ended.
            if not self._may_have_beams and all(not each or each.has_ended() for each in matchers):
                matchers = [self._start] * len(rows)
        else:
            self.reset()
            self._may_have_beams = len(set(keys)) < len(keys)
            matchers = [self._start] * len(rows)
        self._seen.update(zip(keys, matchers))
        return matchers


def _digests(row: Any) -> tuple[bytes, bytes]:
    """Of the row without its last token, and with it."""
    digest = blake2b(row[:-1].tobytes(), digest_size=16)
    parent = digest.digest()
    digest.update(row[-1:].tobytes())
    return parent, digest.digest()


def _after(matcher: Matcher | None, token: int) -> Matcher | None:
    if not matcher or matcher.has_ended():  # Padding follows the end.
        return matcher
    advanced = copy(matcher)
    return advanced if advanced.accept(token) else None

from collections.abc import Sequence
import os
from typing import Any, SupportsIndex


class TokenIndex:
    """A vocabulary, arranged for making masks. Build it once for each model."""

    def __init__(self, tokens: Sequence[bytes], end_tokens: Sequence[int]) -> None:
        """From the bytes of each id. An empty token is never allowed."""

    def __copy__(self) -> TokenIndex: ...

    def __deepcopy__(self, memo: object) -> TokenIndex: ...

    @staticmethod
    def from_file(path: str | os.PathLike[str], end_tokens: Sequence[int] | None = None, *, vocabulary_size: int | None = None) -> TokenIndex:
        """
        From a tokenizer.json or its folder.

        End tokens are allowed where the output may end; by default, those of the configs beside the file.
        `vocabulary_size` is the width of the model's logits, where that is not the tokenizer's size.
        """

    @staticmethod
    def from_tokenizer(tokenizer: object, end_tokens: Sequence[int] | None = None, *, vocabulary_size: int | None = None) -> TokenIndex:
        """Like `from_file`, from a fast tokenizer of transformers."""

    @property
    def mask_words(self) -> int:
        """How many int32 a mask has."""

    @property
    def vocabulary_size(self) -> int: ...

    def save(self) -> bytes: ...

    @staticmethod
    def load(saved: bytes) -> TokenIndex:
        """
        Unlike a pickle, what is saved has no tokenizer, which `forced_tokens` needs.
        """

    def __reduce__(self) -> tuple[object, object, object]: ...

    def __setstate__(self, arg: tuple[bytes, bytes | None], /) -> None: ...

class Constraint:
    """
    Compiled, for any vocabulary. What cannot be enforced raises ValueError.
    """

    def __copy__(self) -> Constraint: ...

    def __deepcopy__(self, memo: object) -> Constraint: ...

    @staticmethod
    def json_schema(schema: str | bytes | dict[str, Any] | bool | type, *, max_whitespace: int = 12, max_array_length: int = 0, required_keys_first: bool = False, open_properties: bool = False, alphabet: str = '') -> Constraint:
        """From JSON text, a dict or a pydantic class."""

    @staticmethod
    def any_json(*, max_whitespace: int = 12, max_array_length: int = 0, required_keys_first: bool = False, open_properties: bool = False, alphabet: str = '') -> Constraint:
        """Any JSON value."""

    @staticmethod
    def regex(pattern: str, alphabet: str = '') -> Constraint:
        """The pattern must match the whole output."""

    @staticmethod
    def grammar(text: str) -> Constraint:
        """GBNF or EBNF with the rule `root`, or Lark with the rule `start`."""

    @staticmethod
    def choice(choices: Sequence[str]) -> Constraint: ...

    def save(self) -> bytes: ...

    @staticmethod
    def load(saved: bytes) -> Constraint: ...

    def __reduce__(self) -> tuple[object, object, object]: ...

    def __setstate__(self, arg: bytes, /) -> None: ...

class Matcher:
    """
    A position in one output.

    Copies take constant time and share the masks that they work out, so to serve many requests, copy an
    unused matcher.
    """

    def __init__(self, index: TokenIndex, constraint: Constraint) -> None: ...

    def __copy__(self) -> Matcher: ...

    def __deepcopy__(self, memo: object) -> Matcher: ...

    def fill_mask(self, mask: object) -> None:
        """
        Sets bit `id % 32` of word `id // 32` for each token that may come next, and clears the others.

        `mask` is a writable int32 buffer or CPU tensor, of `index.mask_words` or more.
        No bit is set if the vocabulary cannot spell what must come next.
        """

    @staticmethod
    def fill_masks(matchers: Sequence[Matcher], masks: object, threads: int = 0) -> None:
        """
        Fills a row of `masks` for each matcher; by default, on as many threads as help.
        """

    def accept(self, token: SupportsIndex) -> bool:
        """If the token is not allowed, returns False and changes nothing."""

    def rollback(self, count: SupportsIndex) -> None:
        """Takes back the last tokens that were accepted."""

    def may_end(self) -> bool: ...

    def has_ended(self) -> bool:
        """Whether an end token was accepted."""

    def token_count(self) -> int:
        """How many tokens were accepted."""

    def forced_bytes(self) -> bytes:
        """What must come next. It may stop inside a character."""

    def forced_tokens(self) -> list[int]:
        """Tokens that may be accepted next without asking the model."""

    def may_finish(self, barred: Sequence[int] = ()) -> bool:
        """
        Whether tokens other than `barred` can complete the output. True if a short search cannot tell.
        """

    def bytes_to_finish(self) -> int:
        """The output can be completed in this many."""

    def shortest_finish(self) -> list[int] | None:
        """
        Few tokens that complete the output, without an end token. None if the vocabulary has none.
        """

    def save(self) -> bytes: ...

    @staticmethod
    def load(index: TokenIndex, constraint: Constraint, saved: bytes) -> Matcher:
        """Refuses what was saved with another index or constraint."""

    def __reduce__(self) -> tuple[object, object, object]: ...

    def __setstate__(self, arg: tuple[object, object, object], /) -> None: ...

"""Turns what Python programs hold into the text and ids that the native module takes."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any


def schema_text(schema: Any) -> bytes:
    if isinstance(schema, str):
        return schema.encode()
    if isinstance(schema, bytes):
        return schema
    if isinstance(schema, (dict, bool)):
        return json.dumps(schema, allow_nan=False).encode()
    if isinstance(schema, type) and hasattr(schema, "model_json_schema"):
        return schema_text(schema.model_json_schema())
    raise TypeError(f"a schema is a str, a dict or a pydantic class, not {type(schema).__name__}")


def from_file(path: str | os.PathLike[str], end_tokens: Sequence[int] | None) -> tuple[bytes, Sequence[int]]:
    """A tokenizer.json's content, and the end tokens."""
    file = Path(path)
    if file.is_dir():
        file /= "tokenizer.json"
    if not file.exists():
        hint = "from_file takes a local tokenizer.json or its folder; for any other model, use from_tokenizer"
        raise FileNotFoundError(f"{file} does not exist: {hint}(AutoTokenizer.from_pretrained(MODEL))")
    content = file.read_bytes()
    if end_tokens is None:
        ids = _stop_ids(file.with_name("generation_config.json")) or _stop_ids(file.with_name("config.json"))
        name = _settings(file.with_name("tokenizer_config.json")).get("eos_token")
        name = name.get("content") if isinstance(name, dict) else name
        added = _settings(file).get("added_tokens") or []
        ids += [token["id"] for token in added if token["content"] == name]
        end_tokens = _found(ids, f"no config beside {file}")
    return content, end_tokens


def from_tokenizer(tokenizer: Any, end_tokens: Sequence[int] | None) -> tuple[bytes, Sequence[int]]:
    """The same, of a tokenizer of `transformers` or of `tokenizers`."""
    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if not hasattr(backend, "to_str"):
        raise TypeError(f"expected a fast tokenizer of transformers, not {type(tokenizer).__name__}")
    if end_tokens is None:
        # A chat model often ends its turn with a token that only its generation config names.
        ids = _stop_ids(_generation_config(getattr(tokenizer, "name_or_path", "")))
        end_tokens = _found(
            ids + listed(getattr(tokenizer, "eos_token_id", None)), "nothing in the tokenizer"
        )
    return backend.to_str().encode(), end_tokens


def listed(ids: int | Sequence[int] | None) -> list[int]:
    """Configs give one id, several or none."""
    return [ids] if isinstance(ids, int) else list(ids or [])


def _found(ids: list[int], searched: str) -> list[int]:
    if not ids:
        raise ValueError(f"{searched} names an end token; pass end_tokens=[ID]")
    return ids


def _generation_config(model: str) -> Path | None:
    """Looks only on this machine."""
    if not model:
        return None
    if Path(model).is_dir():
        return Path(model, "generation_config.json")
    from huggingface_hub import try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(model, "generation_config.json")
    except ValueError:  # It is no hub id.
        return None
    return Path(cached) if isinstance(cached, str) else None


def _stop_ids(config: Path | None) -> list[int]:
    return listed(_settings(config).get("eos_token_id")) if config else []


def _settings(file: Path) -> dict[str, Any]:
    try:
        settings = json.loads(file.read_bytes())
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise ValueError(f"{file} is not JSON: {error}") from None
    if not isinstance(settings, dict):
        raise ValueError(f"{file} does not hold a JSON object")
    return settings

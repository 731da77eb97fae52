"""Spells Python's values as the program's flags and config."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from datetime import timedelta
from enum import Enum
from typing import Any, Union

Config = Union[Mapping[str, Any], str, "os.PathLike[str]", None]

CONFIG_FROM_INPUT = "/dev/stdin"

REPEATED = {"header", "label", "slo", "split-by", "scrape", "dcgm", "vary"}
REPEATED_FOR_SIZE = {"profile", "hourly-price"}
KEEP_UNDERSCORES = {"circuit_breakers", "config_file"}
PATHS = {"config_file", "dataset", "out", "profile", "replay", "tokenizer", "trace"}
NAMES = {*PATHS, "api-key", "model", "storage.local_storage.path", "title", "url"}
WITHOUT_RESULT = {"analyze", "dry-run", "help", "help-all", "points"}


def _numpy_time(value: Any) -> str:
    import numpy as np

    if (
        value.dtype.kind == "M"
        or np.isnat(value)
        or np.datetime_data(value.dtype)[0] in ("generic", "Y", "M")
    ):
        raise TypeError(f"{value!r} is no length of time")
    return f"{value / np.timedelta64(1, 's'):.9f}s"


def _plain(value: Any) -> Any:
    """Of JSON's types alone."""
    if isinstance(value, Enum):
        return _plain(value.value)
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, os.PathLike):
        return os.path.expanduser(os.fsdecode(value))
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}s"
    if isinstance(value, Mapping):
        return {_text(_plain(key)): _plain(each) for key, each in value.items()}
    if getattr(getattr(value, "dtype", None), "kind", "") in (
        "m",
        "M",
    ):  # `tolist` drops NumPy's unit of time.
        return [_plain(each) for each in value] if value.ndim else _numpy_time(value)
    if hasattr(value, "tolist"):  # NumPy's and pandas' numbers and arrays.
        return _plain(value.tolist())
    if isinstance(value, Iterable) and not isinstance(value, (bytes, bytearray)):
        return [_plain(each) for each in value]
    raise TypeError(f"cannot take a value of type {type(value).__name__}")


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, allow_nan=False)


def _values(command: str, flag: str, value: Any) -> list[str]:
    """One for each time that the flag is given."""
    if isinstance(value, dict):
        given = {key: each for key, each in value.items() if each is not None}
        if flag == "goodput":
            limits = (
                f"{key}={each if isinstance(each, str) else f'{each:f}s'}" for key, each in given.items()
            )
            return [",".join(limits)] if given else []
        if flag in ("header", "label", "vary"):
            return [f"{key}{': ' if flag == 'header' else '='}{_text(each)}" for key, each in given.items()]
    if isinstance(value, list):
        if flag in REPEATED or (command == "size" and flag in REPEATED_FOR_SIZE):
            return [_text(each) for each in value]
        if flag == "goodput":
            return [",".join(map(_text, value))] if value else []
        if flag == "command":
            value = [_text(each) for each in value]
        elif "." not in flag and flag != "circuit_breakers":
            raise TypeError("takes one value; inferometer.study(vary=...) tries several")
    return [_text(value)]


def _words(command: str, name: str, value: Any) -> list[str]:
    flag = name.lstrip("-")
    if "." not in flag and flag not in KEEP_UNDERSCORES:
        flag = flag.replace("_", "-")
    if value is None or (value is False and flag in {"wait", *WITHOUT_RESULT}):
        return []
    if flag in WITHOUT_RESULT:
        raise TypeError("leaves no result to return, so it is only for the command line")
    if flag == "wait" and value is True:
        return ["--wait"]
    value = _plain(value)
    if flag in NAMES and isinstance(value, (bool, dict)):
        raise TypeError(f"takes text, not a {type(value).__name__}; None leaves it out")
    values = _values(command, flag, value)
    if any(b"\0" in os.fsencode(each) for each in values):
        raise ValueError("cannot hold a zero byte")
    if flag in PATHS:
        values = [os.path.expanduser(each) for each in values]
    # After an equals sign, a value that starts with a dash is still a value.
    return [f"--{'study.command' if flag == 'command' else flag}={each}" for each in values]


class Request:
    """A command with its config and flags. They may hold secrets, so they are kept in here, where a traceback
    that shows each frame's variables does not find them."""

    def __init__(self, command: str, config: Config = None, flags: Mapping[str, Any] | None = None) -> None:
        self.command = command
        self.words = [command]
        self.input = b""
        self.mistake: Exception | None = None
        name = "config"
        try:
            self._add_config(config)
            for name, value in (flags or {}).items():
                if "config_file".startswith(name.lstrip("-").replace("-", "_")):
                    self._add_config(value)
                else:
                    self.words += _words(command, name, value)
        except (TypeError, ValueError) as error:
            # A new one, which has none of these frames.
            self.mistake = (TypeError if isinstance(error, TypeError) else ValueError)(f"{name}: {error}")

    def _add_config(self, config: Config) -> None:
        if config is not None and any(word.startswith("--config_file=") for word in self.words):
            raise TypeError("is a second config")
        if isinstance(config, Mapping):
            self.input = _text(_plain(config)).encode()
            self.words.append(f"--config_file={CONFIG_FROM_INPUT}")
        elif isinstance(config, str) and any(mark in config for mark in ("\n", "://", ": ", '":')):
            # The program would quote it as a file's name, with any secret.
            raise ValueError("is neither a dict nor a file's path; a server goes in url=")
        elif isinstance(config, (str, os.PathLike)):
            self.words += _words(self.command, "config_file", config)
        elif config is not None:
            raise TypeError(f"must be a dict or a file's path, not {type(config).__name__}")

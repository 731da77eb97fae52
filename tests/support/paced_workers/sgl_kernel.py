"""SGLang imports its kernels at its start. The paced worker calls none of them."""

from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return None

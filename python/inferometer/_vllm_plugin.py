"""Every process of vLLM calls this wherever the package is installed, so it does nothing unless asked."""

import os

VARIABLE = "INFEROMETER_ENFORCER"


def register() -> None:
    value = os.environ.get(VARIABLE, "")
    if value == "1":
        from inferometer.enforcer.vllm import install

        install()
    elif value not in ("", "0"):
        raise ValueError(f"{VARIABLE} must be 1 or 0, not {value!r}")

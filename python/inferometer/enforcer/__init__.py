"""Keeps a model's output within a JSON Schema, a grammar, a regex or a list of choices."""

import sys
from importlib.util import find_spec

if sys.version_info < (3, 10) or not find_spec("inferometer.enforcer._native"):
    raise ImportError(
        "inferometer.enforcer needs CPython 3.10 or later, not free-threaded, "
        "and a package that was built with one"
    )

from inferometer.enforcer._native import Constraint, Matcher, TokenIndex

__all__ = ["Constraint", "Matcher", "TokenIndex"]

"""Finds the part of nanobind that is built for one version of Python. The native module calls `fill`."""

from importlib import import_module
from importlib.util import find_spec


def fill(*arguments: object) -> None:
    for name in "inferometer.enforcer._nb_backend_v1", "nanobind_backend":
        if find_spec(name):
            import_module(name).fill(*arguments)
            return
    raise ImportError("on this version of Python, inferometer.enforcer needs: pip install nanobind-backend")

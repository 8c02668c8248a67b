"""Compile functions that ordinary Python calls once a label."""

import sys
from collections.abc import Callable
from functools import wraps
from types import ModuleType
from typing import Any

import scipy.linalg  # noqa: F401 (numba's products call its BLAS, which `threads.one` must find)
from numba.extending import register_jitable

from algorithms.simulation import compiler
from algorithms.steps import OPTIONS

_FASTMATH = {"reassoc", "contract"}
inner = register_jitable(fastmath=_FASTMATH, forceinline=False, error_model="numpy")
"""Marks a function that a kernel calls. Unlike a step, it may allocate and reorder its sums."""
leaf = register_jitable(fastmath=_FASTMATH, forceinline=True, **OPTIONS)
"""Marks one that allocates nothing, and so need not count references to its arrays."""


def kernel(function: Callable[..., Any]) -> Any:
    """Compile at the first call. Later calls are not checked, which would cost as much as a fit:
    they must give the same types, and C-contiguous arrays."""
    compiled: list[Callable[..., Any]] = []
    inner(function)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        if not compiled:
            home, name = (sys.modules[function.__module__],), (function.__name__,)
            compiled.append(compiler.compiled(_caller, home, name, (arguments,), allocates=True))
        return compiled[0](arguments)

    return call


def _caller(module: ModuleType, name: str) -> Callable[..., Any]:
    function = getattr(module, name).__wrapped__
    return lambda arguments: function(*arguments)

"""The decorator that makes a function a compiled step, and the labels that steps receive."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

Table = NDArray[np.float64]
Function = TypeVar("Function", bound=Callable[..., Any])

ERASED = -1
"""The label of an erased query. The other labels are 0 and 1."""

# Without numba's runtime an array argument costs no reference counting, and nothing can allocate.
OPTIONS = {"error_model": "numpy", "_nrt": False}


def step(function: Function) -> Function:
    """Let compiled code inline `function`. It stays an ordinary function for Python callers."""
    register_jitable(forceinline=True, **_options(function))(function)
    return function


def routine(function: Function) -> Function:
    """Like `step`, for long or rarely run code that is better called than inlined."""
    register_jitable(**_options(function))(function)
    return function


def _options(function: Callable[..., Any]) -> dict[str, Any]:
    """A new learner's stray index must be an error, not a wrong number. Ours are tested for it."""
    return {**OPTIONS, "boundscheck": not function.__module__.startswith("algorithms.")}

"""The decorators that make a function a compiled step, and the labels that steps receive."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba.core.cpu import CPUTargetOptions
from numba.extending import overload, register_jitable
from numpy.typing import NDArray

Table = NDArray[np.float64]
Function = TypeVar("Function", bound=Callable[..., Any])

ERASED = -1
"""The label of an erased query. The other labels are 0 and 1."""

# `_nrt` is the one private name of numba that we use. It turns off reference counting, which would
# cost more than a label does; in return, a step cannot allocate.
OPTIONS = {"error_model": "numpy", "_nrt": False}
if not hasattr(CPUTargetOptions, "_nrt"):
    raise ImportError("this numba lacks the option `_nrt`: install the version in pyproject.toml")
INLINED = {"forceinline": True, **OPTIONS}


def step(function: Function) -> Function:
    """Let compiled code inline `function`. It stays an ordinary function for Python callers.

    >>> @step
    ... def midpoint(lo, hi):
    ...     return 0.5 * (lo + hi)
    >>> midpoint(0.0, 1.0)
    0.5
    """
    register_jitable(**INLINED, boundscheck=_is_users(function))(function)
    return function


def routine(function: Function) -> Function:
    """Like `step`, for long or rarely run code that is better called than inlined.

    >>> routine(lambda values: max(values))((1.0, 3.0))
    3.0
    """
    register_jitable(**OPTIONS, boundscheck=_is_users(function))(function)
    return function


def _is_users(function: Callable[..., Any]) -> bool:
    """A stray index in a user's step must be an error, not a wrong number. Ours are tested."""
    return not function.__module__.startswith("algorithms.")


def compiled_as(body: Callable[..., Any]) -> Callable[[Function], Function]:
    """Mark a step that is `body` in compiled code, and itself in Python."""

    def mark(function: Function) -> Function:
        overload(function, jit_options=INLINED, strict=False)(lambda *_: body)
        return function

    return mark


def either(kind: type, if_kind: Callable[..., Any], otherwise: Callable[..., Any]) -> Any:
    """A step that is `if_kind` when one of its arguments is the NamedTuple `kind`."""

    def chosen(*arguments: Any) -> Any:
        found = any(isinstance(argument, kind) for argument in arguments)
        return (if_kind if found else otherwise)(*arguments)

    @overload(chosen, jit_options=INLINED, strict=False)
    def _compiled(*arguments: Any) -> Callable[..., Any]:
        found = any(getattr(argument, "instance_class", None) is kind for argument in arguments)
        return if_kind if found else otherwise

    return chosen

"""One step with two bodies, of which the class of the tuning picks one at compile time."""

from collections.abc import Callable
from typing import Any

from numba.extending import overload

from algorithms.steps import OPTIONS


def either(kind: type, if_kind: Callable[..., Any], otherwise: Callable[..., Any]) -> Any:
    """A step that is `if_kind` when one of its arguments is the NamedTuple `kind`."""

    def chosen(*arguments: Any) -> Any:
        found = any(isinstance(argument, kind) for argument in arguments)
        return (if_kind if found else otherwise)(*arguments)

    @overload(chosen, jit_options={"forceinline": True, **OPTIONS}, strict=False)
    def _compiled(*arguments: Any) -> Callable[..., Any]:
        found = any(getattr(argument, "instance_class", None) is kind for argument in arguments)
        return if_kind if found else otherwise

    return chosen

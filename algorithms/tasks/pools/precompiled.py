"""Steps that stay compiled when a learner in ordinary Python makes the loop run as Python."""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from algorithms.simulation import compiler
from algorithms.steps import compiled_as


def precompiled(function: Callable[..., Any]) -> Any:
    """A step that calls `function`, itself a step, in compiled form. Its result must be numbers."""
    modules, options = (sys.modules[function.__module__],), (function.__name__,)

    @compiled_as(function)
    def call(*arguments: Any) -> Any:
        return compiler.compiled(_caller, modules, options, (arguments,))(arguments)

    return call


def _caller(module: ModuleType, name: str) -> Callable[..., Any]:
    function = getattr(module, name)

    def call(arguments: tuple[Any, ...]) -> Any:
        return function(*arguments)

    return call

"""Everything that we use of numba's private API. pyproject.toml caps numba at the tested version.

If a name here is gone, the import fails: nothing falls back in silence.
"""

from types import SimpleNamespace
from typing import Any

from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.cpu import CPUTargetOptions
from numba.core.runtime import rtsys

for _owner, _name in (
    (CPUTargetOptions, "_nrt"),
    (FunctionCache, "_load_overload"),
    (JITCodeLibrary, "_optimize_final_module"),
    (JITCodeLibrary, "_finalize_final_module"),
):
    if not hasattr(_owner, _name):
        raise ImportError(f"this numba lacks `{_name}`: install the version in pyproject.toml")

OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
"""No reference counting, which would cost more than a label does. In return, nothing allocates."""


class _LinkOnly(JITCodeLibrary):
    """Code that is only ever linked into a loop, where it is optimised and assembled once."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        """With no machine code, there is no variable to point at the function's environment."""
        return SimpleNamespace(set_env=lambda *_: None) if self._finalized else self._codegen


class _StepCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _LinkOnly(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


LINK_ONLY = {**OPTIONS, "no_cfunc_wrapper": True, "pipeline_class": _StepCompiler}
"""numba would optimise and assemble each step with all that it calls, at every level of calls.
Leaving that to the loop halves the time to compile. Such a step cannot `print`."""


class _QuickCache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba first imports all that it would need to compile, which takes 0.4 s."""
        import numba.cpython.hashing  # noqa: F401 (this and the runtime define symbols)

        rtsys.initialize(context)
        return self._load_overload(signature, context)


def enable_caching(dispatcher: Any) -> None:
    """As the dispatcher's own method, but quicker to load. Raises `RuntimeError` as that does."""
    dispatcher._cache = _QuickCache(dispatcher.py_func)

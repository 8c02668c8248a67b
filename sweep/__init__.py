"""Run grids of active-learning trials, and store them. `run` is the command line as a call."""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from sweep.errors import SweepError

__all__ = ["SweepError", "run"]

_ROOT = Path(__file__).resolve().parent.parent
_SIBLINGS = ("algorithms", "analysis")


class _SiblingFinder:
    """Finds our other packages beside this one, before any analysis.py of the user's."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [str(_ROOT)]) if name in _SIBLINGS else None


def _claim_siblings() -> None:
    for name in _SIBLINGS:
        origin = getattr(sys.modules.get(name), "__file__", None)
        if origin and Path(origin).resolve().parent != _ROOT / name:
            raise ImportError(f"{origin} hides minimax-sweep's own `{name}` package: rename it")
    sys.meta_path.insert(0, _SiblingFinder)


_claim_siblings()


def run(*arguments: str | os.PathLike[str]) -> Path | str:
    """Run the sweep that `python -m sweep` would with these arguments, and analyse it.

    Args:
        arguments: Each word of the command line, such as "+experiment=spm_d3" or "trials=500".
            docs/experiments.md lists the keys.

    Returns:
        The results folder, or its URI.

    Raises:
        SweepError: The config is refused, or some planned trial is not stored.

    >>> run("grid.n=[10,20]", "trials=50", "cluster=inline", "analysis.figures=0").name
    1 curve, 2 cells, 100 cell-trials: ...
    'default'
    """
    from sweep.commands import cli  # Hydra and numba take a second to load

    return cli.sweep([os.fspath(argument) for argument in arguments])

"""The contract tests, as a command and as the gate before a user's learner is swept."""

from collections.abc import Iterable

from algorithms import contract
from algorithms.errors import BadParameter, Unsupported
from sweep import console
from sweep.errors import SweepError
from sweep.grid import Planned
from sweep.plugin import users_traceback
from sweep.recipe import Recipe


def findings(recipe: Recipe) -> list[contract.Finding]:
    with console.caught_warnings(recipe.author) as notes:
        try:
            found = contract.check(recipe.setting)
        except (BadParameter, Unsupported) as error:
            raise SweepError(
                f"the contract tests cannot run {recipe} at small n: {error}"
            ) from None
        except Exception as error:
            raise SweepError(f"testing {recipe} failed:\n{users_traceback(error)}") from None
    for note in notes:
        console.note(note)
    return found


def require_contract(curves: Iterable[Planned]) -> None:
    """Check each module of each user's learner, on its curve of the lowest dimension."""
    chosen: dict[tuple[str, bool], Recipe] = {}
    for recipe in sorted((p.recipe for p in curves if p.recipe.learner.own), key=lambda r: r.d):
        chosen.setdefault((recipe.learner.name, recipe.d == 1), recipe)
    for recipe in chosen.values():
        if failed := [finding for finding in findings(recipe) if not finding.passed]:
            details = "".join(f"\n  {finding.name}: {finding.detail}" for finding in failed)
            raise SweepError(f"{recipe} fails the contract tests, so nothing was run:{details}")

"""The contract tests, as a command and as the gate before a user's plug-in is swept."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from algorithms.errors import BadParameter, Unsupported
from algorithms.simulation import contract
from sweep import console
from sweep.errors import SweepError
from sweep.plan.expansion import Planned
from sweep.plan.recipe import Recipe
from sweep.plugins.plugin import users_traceback


@contextmanager
def _explained(recipe: Recipe) -> Iterator[None]:
    try:
        yield
    except (BadParameter, Unsupported) as error:
        raise SweepError(f"the contract tests cannot run {recipe} at small n: {error}") from None
    except Exception as error:
        raise SweepError(f"testing {recipe} failed:\n{users_traceback(error)}") from None


def findings(recipe: Recipe) -> list[contract.Finding]:
    with console.caught_warnings(recipe.author) as notes, _explained(recipe):
        found = contract.check(recipe.setting)
    for note in notes:
        console.note(note)
    return found


def require_contract(curves: Iterable[Planned]) -> None:
    """Check a user's channel at each of its values, and each module of a user's learner once."""
    noises: dict[tuple[str, str], Planned] = {}
    learners: dict[tuple[str, bool], Recipe] = {}
    for planned in sorted(curves, key=lambda planned: planned.recipe.d):
        recipe = planned.recipe
        if recipe.channel.own:
            noises.setdefault(
                (recipe.channel.name, str(recipe.setting.channel_parameters)), planned
            )
        if recipe.learner.own:
            learners.setdefault((recipe.learner.name, recipe.d == 1), recipe)
    for planned in noises.values():
        with _explained(planned.recipe):
            finding = contract.check_channel(planned.recipe.setting, planned.budgets)
        _require(planned.recipe, [finding])
    for recipe in learners.values():
        _require(recipe, findings(recipe))


def _require(recipe: Recipe, found: Iterable[contract.Finding]) -> None:
    if failed := [finding for finding in found if not finding.passed]:
        details = "".join(f"\n  {finding.name}: {finding.detail}" for finding in failed)
        raise SweepError(f"{recipe} fails the contract tests, so nothing was run:{details}")

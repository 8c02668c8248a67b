"""The contract check, as the gate before a user's plug-in is swept."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from algorithms.errors import BadParameter, Unsupported
from algorithms.simulation import contract
from algorithms.simulation.compiler import source_digest
from sweep import console
from sweep.errors import PluginError
from sweep.plan.expansion import Planned
from sweep.plan.recipe import Recipe
from sweep.plan.watch import watched
from sweep.plugins.loading import load, users_traceback


@contextmanager
def _explained(recipe: Recipe) -> Iterator[None]:
    try:
        yield
    except (BadParameter, Unsupported) as error:
        raise PluginError(f"the contract check cannot run {recipe} at small n: {error}") from None
    except Exception as error:
        raise PluginError(f"checking {recipe} failed:\n{users_traceback(error)}") from None


def findings(recipe: Recipe) -> Iterator[contract.Finding]:
    """Each test's finding, as soon as it is made."""
    with console.caught_warnings(recipe.author) as notes, _explained(recipe):
        # A second import shows state that a class or its module keeps from an earlier trial.
        twin = load(recipe.learner, copy=1) if recipe.setting.is_class else None
        yield from contract.check(recipe.setting, twin)
    for note in notes:
        console.note(note)


def failures(curves: Iterable[Planned], limit: float | None = None) -> dict[str, str]:
    """Check the users' plug-ins among these curves. Returns the cause, by id, of those that fail.

    A channel is checked at each of its values, and a learner once on each task and channel.
    A trial that takes more than `limit` seconds fails the check.
    """
    causes: dict[tuple[str, ...], str | None] = {}
    failed = {}
    for planned in sorted(curves, key=lambda planned: planned.recipe.d):
        recipe = planned.recipe
        noise = ("channel", recipe.channel.name, str(recipe.channel_parameters))
        learner = ("learner", recipe.learner.name, recipe.task.name, recipe.channel.name)
        for key, own, test in (
            (noise, recipe.channel.own, _check_channel),
            (learner, recipe.learner.own or recipe.task.own, _check_learner),
        ):
            if own and key not in causes:
                try:
                    causes[key] = watched(recipe, partial(test, planned), limit)
                except PluginError as error:
                    causes[key] = str(error)
            if cause := causes.get(key):
                failed[planned.curve.id] = cause
                break
    return failed


def _check_channel(planned: Planned) -> str | None:
    with _explained(planned.recipe):
        finding = contract.check_channel(planned.recipe.setting, planned.budgets)
    return _cause(planned.recipe, finding)


def _check_learner(planned: Planned) -> str | None:
    recipe = planned.recipe
    identity = f"{planned.curve.id} {recipe.code} {source_digest(contract)}"
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "minimax-sweep")
    passed = cache / "checks" / hashlib.sha256(identity.encode()).hexdigest()[:24]
    if os.path.exists(passed):
        return None
    wait = "" if recipe.setting.is_class else "; compiling it takes a while"
    console.note(
        f"checking {recipe.learner.name} on {recipe.task.name} with {recipe.channel.name}{wait}."
    )
    for finding in findings(recipe):
        if cause := _cause(recipe, finding):
            return cause
        console.progress(f"  {finding.name}: ok")
    with suppress(OSError):  # it is then checked again next time
        passed.parent.mkdir(parents=True, exist_ok=True)
        passed.touch()
    return None


def _cause(recipe: Recipe, finding: contract.Finding) -> str | None:
    if finding.passed:
        return None
    files = [one.path for one in (recipe.learner, recipe.task, recipe.channel) if one.own]
    return (
        f"{recipe} fails the contract check, and was not run ({', '.join(files)}):\n"
        f"  {finding.name}: {finding.detail}"
    )

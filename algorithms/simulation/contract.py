"""What every learner and channel must satisfy for its rows to mean anything."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from algorithms.errors import TrialFailed, Unsupported
from algorithms.simulation.plugins import REQUIRED
from algorithms.simulation.setting import Setting
from algorithms.simulation.trials import simulate

_FRAME_TRIALS = 1000
_FALSE_ALARM = 1e-6


class Finding(NamedTuple):
    name: str
    passed: bool
    detail: str


class _Broken(Exception):
    """The contract does not hold, for this reason."""


def check(setting: Setting) -> list[Finding]:
    """Test a learner on a channel at small n, with a uniform target. Stops at the first failure.

    Raises `BadParameter` or `Unsupported` if the setting cannot run at all.
    """
    module = setting.learner.steps(setting.d)
    missing = [name for name in REQUIRED if not callable(getattr(module, name, None))]
    if missing:
        return [Finding("interface", False, f"the learner does not define {', '.join(missing)}")]
    if not setting.channel.targets:
        setting = replace(setting, target=None)
    budgets = _small_budgets(setting)
    tests: dict[str, Callable[[Setting, list[int]], str]] = {
        "channel": _margin_condition,
        "running": _stays_within_bounds,
        "determinism": _trials_are_independent,
        "reading": _reading_changes_nothing,
        "frame": _ignores_the_frame,
    }
    findings = []
    for name, test in tests.items():
        try:
            findings.append(Finding(name, True, test(setting, budgets)))
        except (_Broken, TrialFailed) as fault:
            return [*findings, Finding(name, False, str(fault))]
    return findings


def check_channel(setting: Setting, budgets: Sequence[int]) -> Finding:
    """The first of `check`'s tests, at budgets that can run. It compiles nothing."""
    try:
        return Finding("channel", True, _margin_condition(setting, budgets))
    except _Broken as fault:
        return Finding("channel", False, str(fault))


def _small_budgets(setting: Setting) -> list[int]:
    budgets: list[int] = []
    for n in (2**power for power in range(18)):
        if len(budgets) >= 2 and n > 64:
            break
        try:
            setting.cell(n)
            budgets.append(n)
        except Unsupported:
            if n == 2**17 and not budgets:
                raise
    return budgets


def _margin_condition(setting: Setting, budgets: Sequence[int]) -> str:
    """The bounds are chosen by the kappa and mu that the channel states, so they must be true."""
    channel = setting.build_channel(budgets[-1])
    noise, kappa, mu = channel.noise, channel.kappa, channel.mu
    first = setting.build_channel(budgets[0])
    level = (kappa, mu, channel.erasure, channel.flips)
    if (first.kappa, first.mu, first.erasure, first.flips) != level:
        raise _Broken("kappa, mu, the erasures and the flips must be the same at every n")
    for margin in np.geomspace(1e-12, 1, 100):
        if not 0 <= noise.probability(-margin) <= 0.5 <= noise.probability(margin) <= 1:
            raise _Broken(
                "P(label 1) must lie in [0, ½] below the boundary and in [½, 1] above it; at a "
                f"margin of ∓{margin:.3g} it is {noise.probability(-margin):.6g} "
                f"and {noise.probability(margin):.6g}"
            )
    if not (kappa >= 1 and mu >= 0 and 0 <= channel.erasure <= 1):
        raise _Broken("a channel needs kappa ≥ 1, mu ≥ 0 and an erasure probability in [0, 1]")
    # As close to the boundary as η − ½ still has digits.
    nearest = max(1e-12 ** (1 / (kappa - 1)), 1e-300) if kappa > 1 else 1e-12
    stated = mu * nearest ** (kappa - 1)
    actual = min(0.5 - noise.probability(-nearest), noise.probability(nearest) - 0.5)
    if not 0.9 * stated - 1e-16 <= actual <= 10 * stated + 1e-16:
        raise _Broken(
            f"with kappa = {kappa:g} and mu = {mu:g}, |η − ½| at a margin of {nearest:.3g} would "
            f"be {stated:.3g} on the noisier side, but it is {actual:.3g}"
        )
    return f"the noise near the boundary has kappa = {kappa:g} and mu = {mu:g}"


def _stays_within_bounds(setting: Setting, budgets: list[int]) -> str:
    """Run as ordinary Python first, where a fault is an exception with a traceback."""
    for n in budgets:
        try:
            simulate(setting, [n], range(3), interpreted=True)
        except TrialFailed as fault:
            raise _Broken(f"n = {n}, {fault}") from fault
    return f"runs on exactly n labels, within its domain and memory, for n = {budgets}"


def _trials_are_independent(setting: Setting, budgets: list[int]) -> str:
    together = simulate(setting, budgets, range(12)).error
    for trial in reversed(range(12)):
        alone = simulate(setting, budgets, range(trial, trial + 1)).error
        if not np.array_equal(alone[:, 0], together[:, trial]):
            raise _Broken(
                f"trial {trial} gives another error when it runs alone: draw random numbers only "
                "from `key`, and let `start` reset all the memory that the steps read"
            )
    return "a trial gives the same error alone and in a batch"


def _reading_changes_nothing(setting: Setting, budgets: list[int]) -> str:
    on_the_way = simulate(setting, budgets, range(12)).error
    for row, n in enumerate(budgets):
        if not np.array_equal(simulate(setting, [n], range(12)).error[0], on_the_way[row]):
            raise _Broken(
                f"the error at n = {n} depends on what else is read: `estimate` must change "
                "no state, and with `anytime: true` only the tuning may depend on n"
            )
    return "the error at each n does not depend on the other n"


def _ignores_the_frame(setting: Setting, budgets: list[int]) -> str:
    """Kolmogorov and Smirnov's test, at the threshold that Massart's inequality gives."""
    trials = range(_FRAME_TRIALS)
    # Without the frame, errors stop at rounding; a fixed target makes ties that rounding splits.
    framed, plain = (
        np.sort(np.round(simulate(setting, budgets, trials, framed=framed).error, 10))
        for framed in (True, False)
    )
    limit = math.sqrt(math.log(2 * len(budgets) / _FALSE_ALARM) / _FRAME_TRIALS)
    for n, first, second in zip(budgets, framed, plain):
        pooled = np.concatenate([first, second])
        counts = np.searchsorted(first, pooled, "right") - np.searchsorted(second, pooled, "right")
        if np.abs(counts).max() / _FRAME_TRIALS > limit:
            origin = "0" if setting.d == 1 else "the first coordinate"
            given = "lo and hi" if setting.d == 1 else "the axes"
            raise _Broken(
                f"at n = {n} the mean error is {first.mean():.3g} with the truth at {origin}, "
                f"and {second.mean():.3g} without: use only {given} that `start` is given"
            )
    return "the errors have the same distribution wherever the origin lies"

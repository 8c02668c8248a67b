"""Run trials of a setting, and score them."""

import traceback
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from algorithms.errors import TrialFailed
from algorithms.metrics import regret_halfspace
from algorithms.metrics.wedge import wedge_risk
from algorithms.simulation import compiler, loop
from algorithms.simulation.loop import LoopBuffers, TrialRange
from algorithms.simulation.setting import Cell, Setting
from algorithms.steps import Table

FLOOR = 1e-300


class Outcomes(NamedTuple):
    """Arrays of shape (budgets, trials). A floored value is rounding, not a measurement."""

    error: Table
    excess_risk: Table
    regret: Table | None
    error_floored: np.ndarray
    excess_risk_floored: np.ndarray
    regret_floored: np.ndarray | None

    @classmethod
    def flagged(cls, floor: float, error: Table, risk: Table, regret: Table | None) -> "Outcomes":
        floored = error <= max(floor, FLOOR)
        regret_floored = None if regret is None else floored | (regret <= FLOOR)
        return cls(error, risk, regret, floored, floored | (risk <= FLOOR), regret_floored)


def has_regret(setting: Setting) -> bool:
    """Whether the learner has a mixture, and the channel is one curve shifted by the target."""
    mixture = "posterior" if setting.d == 1 else "sample"
    return hasattr(setting.learner.steps(setting.d), mixture) and not setting.channel.targets


def runs(setting: Setting, budgets: Sequence[int]) -> Iterator[tuple[list[int], Cell]]:
    """Group increasing budgets into runs: each goes to its largest n and is read on the way."""
    group: list[int] = []
    cell = None
    for n in budgets:
        previous, cell = cell, setting.cell(n)
        if previous is not None and not (setting.learner.anytime and _alike(previous, cell)):
            yield group, previous
            group = []
        group.append(n)
    if cell is not None:
        yield group, cell


def _alike(first: Cell, second: Cell) -> bool:
    def same(one: object, other: object) -> bool:
        if isinstance(one, tuple) and isinstance(other, tuple):
            return len(one) == len(other) and all(map(same, one, other))
        return np.array_equal(one, other) if isinstance(one, np.ndarray) else one == other  # type: ignore[arg-type]

    return same(
        (first.tuning, first.target, first.channel.noise, first.channel.erasure),
        (second.tuning, second.target, second.channel.noise, second.channel.erasure),
    )


def simulate(
    setting: Setting,
    budgets: Sequence[int],
    trials: range,
    regret: bool = False,
    *,
    framed: bool = True,
    interpreted: bool = False,
) -> Outcomes:
    """Score `trials` at each of the increasing `budgets`.

    Every value depends on the setting, its own budget and its own trial index, and on nothing
    else. Regret is None unless it is asked for and the setting `has_regret`.
    """
    if list(budgets) != sorted(set(budgets)) or trials.step != 1:
        raise ValueError("budgets must increase, and trials must be consecutive")
    regret = regret and has_regret(setting)
    blocks = []
    for group, cell in runs(setting, budgets):
        buffers = run(setting, cell, group, trials, regret, framed=framed, interpreted=interpreted)
        blocks.append(buffers.scores)
    scores = blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=1)
    regrets = scores[loop.REGRET] if regret else None
    return Outcomes.flagged(setting.floor(cell), scores[loop.ERROR], scores[loop.RISK], regrets)


def posterior_rows(cell: Cell, n: int) -> int:
    """The room that a learner's `posterior` gets: two segments a label, or one a bin."""
    return 2 * n + 8 + int(getattr(cell.tuning, "segments", 0))


def run(
    setting: Setting,
    cell: Cell,
    budgets: Sequence[int],
    trials: range,
    regret: bool,
    *,
    framed: bool = True,
    interpreted: bool = False,
) -> LoopBuffers:
    """One pass of the trial loop with one tuning."""
    d, channel = setting.d, cell.channel
    fixed = np.array(() if cell.target is None else cell.target, dtype=np.float64).ravel()
    job = TrialRange(
        np.uint64(setting.seed),
        trials.start,
        np.array(budgets, dtype=np.int64),
        fixed,
        float(channel.erasure),
        framed,
    )
    if not regret:
        scratch = np.empty((0, 3))
    elif d == 1:
        scratch = np.empty((posterior_rows(cell, budgets[-1]), 3))
    else:
        scratch = regret_halfspace.allocate(d)
    buffers = LoopBuffers(
        scores=np.empty((4, len(budgets), len(trials))),
        progress=np.array([trials.start, 0], dtype=np.int64),
        trail=np.empty((len(budgets), 2, d)),
        frame=np.empty((d + 3, d)),
        scratch=scratch,
    )
    arguments = (job, buffers, channel.noise, cell.tuning, cell.memory)
    factory = loop.threshold_loop if d == 1 else loop.halfspace_loop
    steps = setting.learner.steps(d)
    if interpreted:
        kernel = compiler.interpreted(factory(steps, regret))
    else:
        kernel = compiler.compiled(factory, steps, (regret,), arguments)
    try:
        status = kernel(*arguments)
    except Exception as error:
        raise TrialFailed(int(buffers.progress[0]), _describe(error)) from error
    if status != loop.FINISHED:
        raise TrialFailed(int(buffers.progress[0]), _fault(status, d, buffers.trail[0, 0, 0]))

    scores = buffers.scores
    if d > 1:
        scores[loop.RISK] = wedge_risk(channel.noise, d, scores[loop.ERROR])
    scores[loop.RISK : loop.REGRET + 1] *= 1 - channel.erasure
    broken = np.isnan(scores[: loop.REGRET + regret]).any(axis=(0, 1))
    if broken.any():
        raise TrialFailed(trials[int(broken.argmax())], "the excess risk or the regret is NaN")
    return buffers


def _describe(error: Exception) -> str:
    """The exception and, if it ran as Python, the last plug-in line that it came through."""
    text = f"{type(error).__name__}: {error}"
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if frame.f_globals.get("__name__", "").partition(".")[0] not in ("algorithms", "numpy"):
            return f"{text} ({frame.f_code.co_filename}, line {line})"
    return text


def _fault(status: int, d: int, value: float) -> str:
    if status == loop.BAD_PROBABILITY:
        return "the channel's probability is NaN or outside [0, 1]"
    step = "ask" if status == loop.BAD_QUERY else "estimate"
    if d == 1:
        return f"{step} returned a point outside the interval (at {value:.17g}, if it is [0, 1])"
    wanted = "1" if status == loop.BAD_QUERY else "finite and above 0"
    return f"{step} wrote a vector of length {value:.9g}, which must be {wanted}"

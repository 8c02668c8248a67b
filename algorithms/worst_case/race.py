"""Run a learner on candidates for its worst case, and spend the trials on those that lead."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from algorithms.channels.member import Leaning, Pieces
from algorithms.errors import TrialFailed
from algorithms.member import Member, NoiseClass
from algorithms.simulation import loop, trials
from algorithms.simulation.setting import Cell, Setting
from algorithms.steps import Table

Target = None | float | tuple[float, ...]

FIRST_TRIAL = 2**60
"""A trial's index names its random streams, and no cell has nearly this many trials."""
_OWN_TRIALS = 2**32
_NEGLIGIBLE_BITS = 0.03
"""A candidate is dropped once it could not beat the leader by 2%."""


class Candidate(NamedTuple):
    member: Member
    target: Target
    """None for the curve's own, which is uniform unless the user fixed it."""


class Score(NamedTuple):
    """log₂ of the mean excess risk, or at κ = 1 of the typical error, and its standard error."""

    bits: float
    se: float


class Race:
    """The trials that each candidate has had so far."""

    def __init__(self, setting: Setting, n: int, noises: NoiseClass, effort: float) -> None:
        self._setting, self._n, self._noises, self._effort = setting, n, noises, effort
        self._cell = setting.cell(n)  # the learner is told the class, so one tuning serves all
        self._floor = max(setting.floor(self._cell), trials.FLOOR)
        self._cells: dict[Candidate, tuple[Cell, int]] = {}
        self._losses: dict[Candidate, Table] = {}
        self.scores: dict[Candidate, Score] = {}
        self.spent = 0

    def run(self, candidates: Iterable[Candidate], start: int, rounds: int) -> list[Candidate]:
        """Successive halving: keep the best third, and triple their trials. Best first."""
        field, dropped = list(dict.fromkeys(candidates)), []
        for count in (start * 3**done for done in range(rounds)):
            for candidate in field:
                self.extend(candidate, count)
            # A rare large loss shows in the standard error, and earns more trials.
            field.sort(key=lambda candidate: -sum(self.scores[candidate]))
            lead = max(self.scores[candidate].bits for candidate in field) + _NEGLIGIBLE_BITS
            hopeful = sum(bits + 2 * se > lead for bits, se in map(self.scores.__getitem__, field))
            keep = max(min(hopeful, math.ceil(len(field) / 3)), 1)
            if keep == 1 or count == start * 3 ** (rounds - 1):
                break
            field, dropped = field[:keep], field[keep:] + dropped
        return sorted(field, key=lambda candidate: -self.scores[candidate].bits) + dropped

    def extend(self, candidate: Candidate, count: int) -> Table:
        """Bring its trials up to `count` times the effort. Returns the errors of the new ones."""
        had = self._losses.get(candidate, np.empty(0))
        wanted = range(len(had), max(math.ceil(count * self._effort), 2))
        if not wanted:
            return np.empty(0)
        scores = self._trials(candidate, wanted).scores[:, 0]
        errors = np.maximum(scores[loop.ERROR], self._floor)
        typical = self._noises.kappa == 1
        losses = np.concatenate([had, np.log2(errors) if typical else scores[loop.RISK]])
        self._losses[candidate] = losses
        self.scores[candidate] = _mean(losses) if typical else _log_mean(losses)
        return errors

    def worst_targets(self, candidates: Iterable[Candidate], count: int) -> list[Candidate]:
        """The candidates and the targets of the trials with the largest losses."""
        largest = [
            (self._losses[candidate][index], candidate, int(index))
            for candidate in candidates
            for index in np.argsort(-self._losses[candidate], kind="stable")[:count]
        ]
        found = []
        for _, candidate, index in sorted(largest, key=lambda trial: -trial[0])[:count]:
            truth = self._trials(candidate, range(index, index + 1)).truth.tolist()
            found.append(candidate._replace(target=tuple(truth) if len(truth) > 1 else truth[0]))
        return found

    def _trials(self, candidate: Candidate, indices: range) -> loop.LoopBuffers:
        if candidate not in self._cells:
            # Fixed targets share their random numbers, which sharpens comparisons. Uniform ones
            # do not, so that the search meets as many targets as it runs trials.
            own = len(self._cells) + 1 if candidate.target is None else 0
            self._cells[candidate] = self._cell_of(candidate), FIRST_TRIAL + own * _OWN_TRIALS
        cell, first = self._cells[candidate]
        self.spent += len(indices)
        wanted = range(first + indices.start, first + indices.stop)
        try:
            return trials.run(self._setting, cell, [self._n], wanted)
        except TrialFailed as failure:
            where = {**candidate.member.columns, "target": cell.task.truth.tolist()}
            cause = f"the search for the worst case failed on {where}: {failure.cause}"
            raise TrialFailed(0, cause) from failure.__cause__

    def _cell_of(self, candidate: Candidate) -> Cell:
        member, target = candidate
        pieces = Pieces.of(self._noises, member)
        # The exact risk of a halfspace needs a table for each member. The loop's estimate does not.
        noise = Leaning(pieces, member.lean) if self._cell.task.has_normal else pieces
        channel = replace(self._cell.channel, noise=noise, threshold=target)
        task = self._cell.task if target is None else self._setting.build_task(self._n, channel)[0]
        return self._cell._replace(channel=channel, task=task)


def _mean(values: Table) -> Score:
    mean = float(values.sum()) / len(values)
    squares = float(np.square(values - mean).sum())
    return Score(mean, math.sqrt(squares / (len(values) - 1) / len(values)))


def _log_mean(values: Table) -> Score:
    if (largest := float(values.max())) <= 0:
        return Score(math.log2(trials.FLOOR), 0.0)
    mean, se = _mean(values / largest)  # the squares of tiny risks would underflow
    return Score(math.log2(mean) + math.log2(largest), se / mean / math.log(2))

"""Find a threshold with an oracle of your own, by the steps of probabilistic bisection."""

import math
from typing import Any

import numpy as np

from algorithms import line
from algorithms.channel import Channel
from algorithms.errors import BadParameter, choice
from algorithms.learners import pba
from algorithms.live.positions import Belief, Integers, Reals
from algorithms.live.search import UNUSED_KEY, Search, checked_label, informative_flips
from algorithms.noise import Flips
from algorithms.problem import Problem

_FIRST_ROOM = 64
_FAR_TAIL = 1e-12


class Contradiction(ValueError):
    """Two labels that the noise model says are both right, and that no threshold fits."""


class ThresholdSearch(Search):
    """A search for the point in [lo, hi] where a noisy label changes.

        search = ThresholdSearch(0, 10, p=0.1, tolerance=1e-3)
        while not search.done:
            x = search.ask()
            search.tell(x, oracle(x))

    The clean label is 1 above the threshold if `direction` is "increasing", and below it if it
    is "decreasing". Labels are wrong with probability `p`, or `p0` = P(1 | clean 0) and
    `p1` = P(0 | clean 1). With `integer`, the positions are lo, lo + 1, …, hi and the threshold
    is the first of them past the change. The search is done when the credible interval at
    `confidence` is no wider than `tolerance`, which for integers defaults to 0.
    """

    _KIND = "threshold"

    def __init__(
        self,
        lo: float = 0,
        hi: float = 1,
        *,
        p: float | None = None,
        p0: float | None = None,
        p1: float | None = None,
        direction: str = "increasing",
        integer: bool = False,
        tolerance: float | None = None,
        confidence: float = 0.95,
    ) -> None:
        noise = informative_flips(p, p0, p1)
        if not isinstance(integer, bool):
            raise BadParameter("integer", integer, "True or False")
        super().__init__(noise, 0 if integer and tolerance is None else tolerance, confidence)
        self._decreasing = choice("direction", direction, "increasing", "decreasing")[0] == "d"
        self._flips = Flips(noise.p1, noise.p0) if self._decreasing else noise
        self._positions = positions = Integers(lo, hi) if integer else Reals(lo, hi)
        self._settings |= {
            "lo": positions.lo,
            "hi": positions.hi,
            "direction": direction,
            "integer": integer,
        }
        problem = Problem(_FIRST_ROOM, 1, Channel.flipping(*self._flips))
        self._tuning, self._table = pba.allocate(problem, alpha=None)
        with np.errstate(all="ignore"):
            self._state = pba.start(self._tuning, self._table, *positions.span)
        self._wanted = pba.ask(self._state, self._tuning, self._table, UNUSED_KEY)
        # The innermost labels that the noise model says cannot be wrong.
        self._surely_before, self._surely_past = -math.inf, math.inf
        self._doubtful: list[tuple[float, float]] = []
        """The other labels, as points on the line with their odds."""
        self._summary: tuple[Any, Any, str | None, str | None] | None = None

    @property
    def _belief(self) -> Belief:
        return Belief(
            self._state, self._table, self._wanted, self._surely_before, self._surely_past
        )

    @np.errstate(all="ignore")
    def ask(self) -> Any:
        """The most informative point. It stays the same until a label is told."""
        return self._positions.query(self._belief, self._flips)

    @np.errstate(all="ignore")
    def tell(self, x: float, label: Any) -> None:
        """Learn from a label at `x`, which need not be the point asked. None is an erasure.

        A point or label that is refused leaves the search as it was.
        """
        x, label = self._positions.checked(x), checked_label(label)
        if label is not None:
            self._learn(x, label)
        self._history.append((x, label))

    def _learn(self, x: float, label: int) -> None:
        past = label ^ self._decreasing
        odds = self._tuning.odds_if_1 if past else self._tuning.odds_if_0
        certain = not line.SMALLEST_ODDS < odds < 1 / line.SMALLEST_ODDS
        before = max(self._surely_before, x if certain and not past else -math.inf)
        after = min(self._surely_past, x if certain and past else math.inf)
        if before >= after:
            raise Contradiction(
                f"the label {label} at {x!r} contradicts the label {1 - label} at "
                f"{before if past else after!r}, and by the given noise neither can be wrong. "
                "Check the direction, or keep the labels and allow for noise: "
                "ThresholdSearch.from_json(search.to_json(), p=0.05)"
            )
        self._surely_before, self._surely_past, self._summary = before, after, None
        at = self._positions.inward(self._belief, x)
        if not certain:
            self._doubtful.append((at, odds))
        if self._positions.bisects_at(self._belief, at):
            self._make_room()
            self._state = pba.tell(self._state, self._tuning, self._table, at, past)
            self._wanted = pba.ask(self._state, self._tuning, self._table, UNUSED_KEY)
            return
        if certain and self._leaves_only_a_tail(at, past):
            self._start_again(at, past)
        else:
            self._observe(at, odds)
        self._wanted = line.quantile(self._state, self._table, self._tuning.level)

    def _observe(self, at: float, odds: float) -> None:
        """Bayes' rule alone. The next label will not be at the median either, and a split there
        for every label would pile up segments between the points that can be reached."""
        self._make_room()
        self._state = line.observe(self._state, self._table, at, odds)

    def _leaves_only_a_tail(self, at: float, past: int) -> bool:
        if past:
            return at <= self._belief.quantile(_FAR_TAIL)
        return at >= self._belief.quantile(1 - _FAR_TAIL)

    def _start_again(self, at: float, past: int) -> None:
        """Rebuild the posterior on what is left, where its masses may have underflowed."""
        first, last = self._positions.between(self._surely_before, self._surely_past)
        first, last = (min(first, at), at) if past else (at, max(last, at))
        self._state = line.start(self._table, first, last)
        for point, odds in self._doubtful:
            if first < point < last:
                self._observe(point, odds)

    def _make_room(self) -> None:
        """Double the table when its two stacks are about to meet."""
        below, above, rows = self._state.below, self._state.above, len(self._table)
        if above - below < 8:
            gap = np.empty_like(self._table)
            self._table = np.concatenate([self._table[:above], gap, self._table[above:]])
            self._state = self._state._replace(above=above + rows)

    @property
    @np.errstate(all="ignore")
    def estimate(self) -> Any:
        """The posterior's median. For integers, hi + 1 says that no position is past the change."""
        return self._positions.outward(line.quantile(self._state, self._table, 0.5))

    @property
    def interval(self) -> tuple[Any, Any]:
        """The equal-tailed credible interval, ends included. It runs to an end of the search
        for as long as the labels favour a threshold at or beyond that end."""
        return self._summarised()[:2]

    @property
    def at_end(self) -> str | None:
        """The end that the threshold may be at or beyond: "lo", "hi" or None."""
        return self._summarised()[2]

    def _reason(self) -> str | None:
        return self._summarised()[3]

    def _summarised(self) -> tuple[Any, Any, str | None, str | None]:
        if self._summary is None:
            with np.errstate(all="ignore"):
                found = self._positions.interval(self._belief, (1 - self._confidence) / 2)
            reason = "precision" if found.exhausted else None
            if self._tolerance is not None and found.high - found.low <= self._tolerance:
                reason = "tolerance"
            at_lo, at_hi = found.low <= self._positions.lo, found.high >= self._positions.hi
            settled = at_lo != at_hi and (reason is not None or found.end_likely)
            end = ("lo" if at_lo else "hi") if settled else None
            self._summary = found.low, found.high, end, reason
        return self._summary

    def _finding(self) -> str:
        low, high = self.interval
        if self.at_end == "lo":
            where = f"near or below the lower end, {self._positions.lo!r}"
        elif self.at_end == "hi" and low > self._positions.hi:
            where = f"beyond the upper end, {self._positions.hi!r}"
        elif self.at_end == "hi":
            where = f"near or above the upper end, {self._positions.hi!r}"
        else:
            where = repr(self.estimate)
        return f"threshold {where} ({100 * self._confidence:g}% interval {low!r} to {high!r})"

"""Which part a row is read from, where several hold it.

The part with regret wins, then the smaller, then the first by name. A loser's remainder is
smaller than the loser, so a row only ever passes to a part of better rank: sweeps that tidy one
folder at once, each from a stale listing, can never delete a row's last copy.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from analysis.store.parts import Part


class Block(NamedTuple):
    """The rows of some budgets and a range of trials."""

    budgets: tuple[int, ...]
    trials: range


class Share(NamedTuple):
    """The rows that count in one part."""

    part: Part
    blocks: tuple[Block, ...]

    @property
    def whole(self) -> bool:
        footer = self.part.footer
        return self.blocks == (Block(footer.budgets, footer.trials),)


class Spans:
    """A set of trial indices, as the sorted ends of its half-open ranges."""

    def __init__(self) -> None:
        self._ends: list[int] = []

    def add(self, trials: range) -> None:
        low, high = bisect_left(self._ends, trials.start), bisect_right(self._ends, trials.stop)
        # An even position lies outside every range, so the new end is kept there.
        self._ends[low:high] = [trials.start] * (low % 2 == 0) + [trials.stop] * (high % 2 == 0)

    def __iter__(self) -> Iterator[range]:
        return map(range, self._ends[::2], self._ends[1::2])

    def gaps(self, trials: range) -> tuple[range, ...]:
        """The pieces of `trials` that are not in the set."""
        low, high = bisect_right(self._ends, trials.start), bisect_left(self._ends, trials.stop)
        ends = [trials.start, *self._ends[low:high], trials.stop][low % 2 :]
        return tuple(range(a, b) for a, b in zip(ends[::2], ends[1::2]) if a < b)


class Coverage:
    """The rows that some parts hold."""

    def __init__(self, parts: Iterable[Part] = ()) -> None:
        self._spans: dict[tuple[str, int, bool], Spans] = defaultdict(Spans)
        for part in parts:
            self.add(part)

    def add(self, part: Part) -> None:
        footer = part.footer
        for n in footer.budgets:
            for regret in {False, footer.regret}:
                self._spans[footer.curve.id, n, regret].add(footer.trials)

    def missing(
        self,
        curve: str,
        budgets: Iterable[int],
        trials: range,
        regret: bool = False,
        measures: Iterable[str] = (),
    ) -> tuple[Block, ...]:
        """The wanted rows of the curve with this id that no part holds, as disjoint blocks.

        A row also counts as missing if one of the curves with the ids in `measures` lacks it.
        """
        needed = [(curve, regret), *((other, False) for other in measures)]
        lacking = defaultdict(list)
        for n in budgets:
            gaps = Spans()
            for name, flag in needed:
                for gap in self._spans.get((name, n, flag), Spans()).gaps(trials):
                    gaps.add(gap)
            for gap in gaps:
                lacking[gap].append(n)
        return tuple(Block(tuple(group), gap) for gap, group in lacking.items())


def shares(parts: Iterable[Part]) -> list[Share]:
    """Give each row to exactly one part. A part that lost every row has no blocks."""
    taken, result = Coverage(), []
    for part in sorted(parts, key=lambda p: (not p.footer.regret, p.footer.rows, p.name)):
        footer = part.footer
        result.append(Share(part, taken.missing(footer.curve.id, footer.budgets, footer.trials)))
        taken.add(part)
    return sorted(result, key=lambda share: share.part.name)

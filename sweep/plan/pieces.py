"""What is planned, less what is stored, as pieces for the workers."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from algorithms.simulation.setting import Setting
from algorithms.spec import MEMBERS, CurveSpec
from algorithms.worst_case.search import searched
from analysis.store.overlap import Block, Coverage
from sweep.plan import rows


class Planned(NamedTuple):
    """The wanted rows of one curve: trials, or populations, 0 to `trials` − 1 at each budget."""

    curve: CurveSpec
    setting: Setting
    budgets: tuple[int, ...]
    trials: int
    regret: bool


class Piece(NamedTuple):
    """Some rows of one curve. With nothing to store, it is the task's measured facts."""

    setting: Setting
    budgets: tuple[int, ...]
    trials: range
    stores: tuple[CurveSpec, ...]
    """Those that lack the rows: the curve itself and its metrics, or else its members."""
    regret: bool = False
    measured: Mapping[int, Mapping[str, float]] = {}
    """The facts of its cells that another piece has measured."""
    losses: int = 0
    """How many batches that held these trials have come to nothing."""

    @property
    def rows(self) -> int:
        return len(self.budgets) * len(self.trials)

    @property
    def is_search(self) -> bool:
        """Whether it finds the member of a class that a cell's trials will run on."""
        return bool(self.stores) and self.stores[0].measure == MEMBERS


def metrics_of(planned: Planned) -> list[CurveSpec]:
    """The curves under which its further values are stored."""
    return [planned.curve.measured_by(*one) for one in rows.measures(planned.setting).items()]


def members_of(planned: Planned) -> list[CurveSpec]:
    """The curve under which its members are stored, if it has any."""
    return [planned.curve.measured_by(MEMBERS.name)] if searched(planned.setting) else []


def missing(curves: Iterable[Planned], coverage: Coverage) -> list[Piece]:
    return [
        piece for one in curves for piece in (*_searches(one, coverage), *_trials(one, coverage))
    ]


def cell_trials(pieces: Iterable[Piece]) -> int:
    return sum(piece.rows for piece in pieces if not piece.is_search)


def _searches(planned: Planned, coverage: Coverage) -> Iterator[Piece]:
    for curve in members_of(planned):
        for budgets, once in coverage.missing(curve.id, planned.budgets, range(1)):
            yield from (Piece(planned.setting, (n,), once, (curve,)) for n in budgets)


def _trials(planned: Planned, coverage: Coverage) -> Iterator[Piece]:
    """One run gives a trial's row and its metrics, so blocks are cut by which of them lack it."""
    wanted: list[tuple[Block, tuple[CurveSpec, ...]]]
    wanted = [(Block(planned.budgets, range(planned.trials)), ())]
    for curve in (planned.curve, *metrics_of(planned)):
        before, wanted = wanted, []
        for block, stores in before:
            lacking = coverage.missing(curve.id, *block, planned.regret and not curve.measure)
            wanted += [(one, (*stores, curve)) for one in lacking]
            wanted += [(one, stores) for one in block.without(lacking)]
    for block, stores in wanted:
        if stores:
            yield Piece(planned.setting, *block, stores, planned.regret and planned.curve in stores)

"""With `precision`, run each curve in rounds that double its trials until it has enough."""

from collections import defaultdict
from collections.abc import Sequence

from analysis.store.curve_info import curve_infos
from analysis.store.overlap import Block, shares
from sweep import console
from sweep.execution.execute import Executor
from sweep.plan.pieces import Planned, missing
from sweep.plan.rows import KINDS


def first_round(planned: Planned) -> Planned:
    return planned._replace(trials=min(KINDS[planned.curve.table].first_round, planned.trials))


def fill_to_precision(
    executor: Executor, curves: Sequence[Planned], precision: float
) -> list[Planned]:
    """Returns the curves with the counts at which they stopped.

    A curve is judged at fixed counts and on exactly those trials, so the outcome depends neither
    on the workers nor on what was stored before.
    """
    most = {planned.curve: planned.trials for planned in curves}
    growing = [first_round(planned) for planned in curves]
    stopped, loose = [], 0
    while growing:
        executor.fill(missing(growing, executor.stored.coverage))
        failed = {piece.setting for piece, fault in executor.faults if fault.metric is None}
        stopped += [planned for planned in growing if planned.curve in failed]
        judged, growing = [planned for planned in growing if planned.curve not in failed], []
        for planned, enough in zip(judged, _tight(executor, judged, precision)):
            if enough or planned.trials == most[planned.curve]:
                stopped.append(planned)
                loose += not enough
            else:
                growing.append(
                    planned._replace(trials=min(2 * planned.trials, most[planned.curve]))
                )
    if loose:
        console.note(
            f"{console.counted(loose, 'curve')} stopped short of precision={precision:g}:"
            " raise `trials` (or resampling.populations) to go on."
        )
    return stopped


def _tight(executor: Executor, curves: Sequence[Planned], precision: float) -> list[bool]:
    from analysis.stats.precision import tight  # loads SciPy

    parts = executor.stored.parts
    while True:
        held = defaultdict(list)
        for part in parts:
            held[part.footer.curve].append(part)
        footers = (part.footer for planned in curves for part in held[planned.curve])
        infos = {info.curve: info for info in curve_infos(footers)}
        wanted = [
            (infos[one.curve], shares(held[one.curve]), Block(one.budgets, range(one.trials)))
            for one in curves
        ]
        try:
            return tight(executor.folder, wanted, precision)
        except FileNotFoundError:  # another sweep has tidied a file, and its rows have moved
            parts = executor.folder.listing().parts

"""Run a few stored trials again, to see that today's code may continue their curves.

Another CPU or maths library changes last bits. A learner that narrows its search to 1e-30 blows
them up, so such rows can differ wholly in relative terms, yet never by more than rounding at 1.
"""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from algorithms.errors import TrialFailed
from algorithms.simulation.compiler import machine
from algorithms.simulation.setting import Setting
from analysis.store.folder import Folder
from analysis.store.overlap import Block, Share
from analysis.store.parts import Part
from sweep import console
from sweep.errors import SweepError
from sweep.plan import rows
from sweep.plan.expansion import Planned
from sweep.plan.watch import watched

_RECHECKED = {"trial": 16, "population": 1}
_SAME = 1e-9
"""Relative."""
_LAST_BITS = 1e-12
"""Absolute."""


def check_code(folder: Folder, curves: Sequence[Planned], parts: Iterable[Part]) -> None:
    """Where the code has changed under the same version, see that it still gives the same rows."""
    settings = {planned.curve.id: planned.setting for planned in curves}
    held = [part for part in parts if part.footer.curve.id in settings]
    moved = _other_machines(folder, {part.footer.curve.id for part in held}) if held else ""
    if moved:
        console.note(f"stored rows were made with {moved}: new ones may differ by rounding.")
    samples = {
        (part.footer.curve.id, part.footer.code, part.footer.regret): part
        for part in sorted(held, key=lambda part: part.footer.budgets[-1])
        if part.footer.code != rows.code(settings[part.footer.curve.id])
    }
    for (curve, _, _), part in samples.items():
        setting = settings[curve]
        with console.caught_warnings(rows.author(setting)) as notes:
            difference = watched(setting, partial(_difference, folder, setting, part, bool(moved)))
        for note in notes:
            console.note(note)
        if difference:
            raise SweepError(
                f"{folder.files.shown} holds rows of {setting} that today's code does not give:"
                f" {difference}. Choose another `out`, or raise `version` in "
                f"{setting.learner.origin.path} to keep both"
            )


def _other_machines(folder: Folder, curves: set[str]) -> str:
    """How the machines that ran these curves differ from this one, as far as is recorded."""
    ours = machine()
    theirs = (run.versions for run in folder.runs() if not curves.isdisjoint(run.plan))
    changed = {f"{k} {v[k]}" for v in theirs for k in ours if v.get(k, ours[k]) != ours[k]}
    return ", ".join(sorted(changed))


def _difference(folder: Folder, setting: Setting, part: Part, moved: bool) -> str | None:
    """What differs by more than rounding. `moved` says that the machine has changed too."""
    footer = part.footer
    block = Block(footer.budgets, footer.trials[: _RECHECKED[rows.unit(setting)]])
    metrics = footer.value_columns if setting.stop else footer.metrics
    [(_, stored)] = folder.read(Share(part, (block,)), metrics)
    try:
        today = rows.outcomes(setting, *block, footer.regret)._asdict()
    except (TrialFailed, ValueError) as error:
        return f"it now fails ({error})"
    for metric in metrics:
        old, new = stored[metric], today[metric]
        if new is None:
            return f"it no longer has a {metric}"
        same = np.isclose(new, old, rtol=_SAME, atol=0)
        if same.all():
            continue
        large = ~np.isclose(new, old, rtol=_SAME, atol=_LAST_BITS)
        # Rounding shows in the large values too. A change to how small ones are handled does not.
        if not large.any() and (moved or (same & (new != old)).any()):
            console.note(
                f"stored rows of {rows.author(setting)} differ from today's only by rounding."
            )
            continue
        row, column = np.argwhere(large if large.any() else ~same)[0]
        doubt = "" if large.any() else " (another CPU or maths library could cause this too)"
        return (
            f"at n={block.budgets[row]}, {rows.unit(setting)} {block.trials[column]},"
            f" the {metric} was {old[row, column]:.12g} and is now {new[row, column]:.12g}{doubt}"
        )
    return None

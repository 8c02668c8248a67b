"""Find the one curve that a user names."""

from collections.abc import Sequence

from analysis.errors import AnalysisError
from analysis.store.curve_info import CurveInfo, joined

_MOST_SHOWN = 30


def one_curve(
    known: Sequence[CurveInfo], wanted: str | None, folder: str, how: str = "--curve ID"
) -> CurveInfo:
    """The curve with this id, start of an id or learner; with None, the only one.

    `how` tells the user how to name another.
    """
    if not known:
        raise AnalysisError(f"{folder} holds no trials yet")
    fitting = [
        info
        for info in known
        if wanted in (None, info.columns["algorithm"], info.name.learner, joined(info.name))
    ] or [info for info in known if info.curve.id.startswith(wanted or "")]
    if len(fitting) == 1:
        return fitting[0]
    if wanted is None:
        problem = f"{folder} holds {len(known)} curves"
    elif fitting:
        problem = f"{wanted!r} fits {len(fitting)} curves"
    else:
        problem = f"{folder} has no curve {wanted!r}"
    lines = [f"  {info.curve.id}  {joined(info.name)}" for info in fitting or known]
    if len(lines) > _MOST_SHOWN:
        lines[_MOST_SHOWN:] = [f"  and {len(lines) - _MOST_SHOWN:,} more, which the CSV files list"]
    raise AnalysisError("\n".join([f"{problem}. Choose one with {how}:", *lines]))

"""The columns that say which curve a row belongs to."""

import json
from typing import Any

from algorithms.spec import AXES, CurveSpec


def params_of(curve: CurveSpec) -> dict[str, Any]:
    """What has no stored column of its own. A name that two plug-ins use is qualified."""
    chosen = {"task": curve.own_task, "model": curve.model, "final_model": curve.final_model}
    found = {**curve.learner.parameters, **{key: one.name for key, one in chosen.items() if one}}
    for key, plugin in curve.plugins.items():
        for name, value in plugin.parameters.items():
            if key != "algorithm" and (key != "channel" or curve.axis(name) is None):
                found[f"{key}.{name}" if name in found else name] = value
    return found


def columns_of(curve: CurveSpec) -> dict[str, Any]:
    """The values that open each of its rows, in every table."""
    tolerance, delta = curve.stop or (None, None)
    return {
        "curve": curve.id,
        "algorithm": curve.learner.name,
        "channel": curve.channel.name,
        **{name: curve.axis(name) for name in AXES},
        "d": curve.d,
        "target": curve.target,
        "params": json.dumps(params_of(curve), sort_keys=True, ensure_ascii=False),
        "seed": curve.seed,
        "task": curve.task.name,
        "tolerance": tolerance,
        "delta": delta,
    }

"""Find the member of a class, and the target, on which a learner does worst at one n.

The learner is a black box. The search is a pure function of the setting and n, and runs on random
streams that no cell uses. So a cell's own trials measure the member that it picks without bias.
"""

import json
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from algorithms.channels import worst_case
from algorithms.errors import Unsupported
from algorithms.member import FLOOR, Member, NoiseClass
from algorithms.simulation.plugins import default_task
from algorithms.simulation.setting import Setting
from algorithms.worst_case.candidates import Family, landmarks
from algorithms.worst_case.race import Candidate, Race

PILOT, SURVEY, TARGETS, POLISH = 300, 32, 24, 24
GENERATIONS, NEIGHBOURS = 3, 18
MOST_TRIALS = 16_000


def searched(setting: Setting) -> bool:
    """Whether each of its cells needs a member from `find`."""
    return setting.channel.module is worst_case


def check_search(setting: Setting, n: int, resampled: bool) -> None:
    """Raise `Unsupported` if the setting asks for a search that cannot be made."""
    if not searched(setting):
        return
    if setting.task.module is not default_task(setting.d).module:
        raise Unsupported("worst_case covers the tasks threshold and halfspace")
    if setting.learner.knows == "shape":
        raise Unsupported("it must know the noise's shape, and worst_case tells only the class")
    if setting.stop or resampled:
        raise Unsupported("worst_case needs plain trials on a fixed budget")


def labels(setting: Setting, n: int) -> int:
    """About the most labels that `find` draws."""
    return math.ceil(MOST_TRIALS * _parameters(setting)["effort"]) * n


def with_members(setting: Setting, found: Mapping[int, Mapping[str, Any]]) -> Setting:
    """The same curve, whose cell at each of these n runs on what `find` gave."""
    return replace(setting, members=found)


def find(setting: Setting, n: int) -> dict[str, Any]:
    """A value for each of `algorithms.member.COLUMNS`. Raises `TrialFailed` if the learner does."""
    given = _parameters(setting)
    noises = NoiseClass.checked(*(given[name] for name in NoiseClass._fields))
    race = Race(setting, n, noises, given["effort"])

    plain = Candidate(Member(FLOOR, FLOOR), None)
    error = 2 ** float(np.log2(race.extend(plain, PILOT)).mean())
    bits, se = race.scores[plain]
    family = Family.around(noises, error, 2**bits, leans=setting.d > 1)

    ranked = race.run([Candidate(member, None) for member in family.survey()], SURVEY, 3)
    if setting.target is None:
        suspects = race.worst_targets(ranked, 8)
        for one in ranked[:3]:
            suspects += race.worst_targets([one], 5)
        suspects += [
            one._replace(target=target) for one in ranked[:2] for target in landmarks(setting.d)
        ]
        ranked = race.run(
            [Candidate(member, family.written(target)) for member, target in suspects], TARGETS, 3
        )
    rng = np.random.default_rng([setting.seed, n])
    rivals = ranked[:8]
    for _ in range(GENERATIONS):
        near = [family.neighbour(ranked[0], rivals, rng) for _ in range(NEIGHBOURS)]
        ranked = race.run([*ranked[:2], *near], POLISH, 4)

    member, target = ranked[0]
    member.require_in(noises)
    return {
        **member.columns,
        "member_target": json.dumps(_own_target(setting, n) if target is None else target),
        "search_trials": race.spent,
        "floor_value": 2**bits,
        "floor_se": 2**bits * se * math.log(2),
    }


def _parameters(setting: Setting) -> dict[str, Any]:
    return {**setting.channel.parameters, **setting.channel_parameters}


def _own_target(setting: Setting, n: int) -> Any:
    return setting.target(n) if callable(setting.target) else setting.target

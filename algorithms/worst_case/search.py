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
from algorithms.worst_case.candidates import Family, simpler
from algorithms.worst_case.race import Candidate, Race

# The trials that a candidate has had after each round of each stage, at an effort of 1.
_PILOT, _SURVEY, _STEP, _FINAL = 300, (32, 96, 288), (24, 72, 216), (216, 648, 1500)
_GENERATIONS, _NEIGHBOURS = 3, 16
_USUAL_TRIALS = 10_000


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
    """About how many labels `find` draws. Widely spread losses can make it three times as many."""
    return math.ceil(_USUAL_TRIALS * _parameters(setting)["effort"]) * n


def with_members(setting: Setting, found: Mapping[int, Mapping[str, Any]]) -> Setting:
    """The same curve, whose cell at each of these n runs on what `find` gave."""
    return replace(setting, members=found)


def find(setting: Setting, n: int) -> dict[str, Any]:
    """A value for each of `algorithms.member.COLUMNS`. Raises `TrialFailed` if the learner does."""
    given = _parameters(setting)
    noises = NoiseClass.checked(*(given[name] for name in NoiseClass._fields))
    race = Race(setting, n, noises, given["effort"])

    plain = Candidate(Member(FLOOR, FLOOR), None)
    error = 2 ** float(np.log2(race.extend(plain, _PILOT)).mean())
    bits, se = race.scores[plain]
    family = Family.around(noises, error, 2**bits, leans=setting.d > 1)

    ranked = race.run([Candidate(member, None) for member in family.survey()], _SURVEY)
    race.adapt(ranked[:6])
    shapes = [candidate.member for candidate in ranked[:3]]
    if setting.target is None:
        ranked = race.run(_with_targets(race, family, ranked, setting.d), _STEP)
    rng, rivals, finalists = np.random.default_rng([setting.seed, n]), ranked[:8], ranked[:2]
    for _ in range(_GENERATIONS):
        near = [family.neighbour(ranked[0], rivals, rng) for _ in range(_NEIGHBOURS)]
        ranked = race.run([*ranked[:2], *near], _STEP)
        finalists += ranked[:2]
    best = ranked[0]
    finalists += [best._replace(member=member) for member in (*shapes, *simpler(best.member))]

    member, target = race.run(finalists, _FINAL)[0]
    member.require_in(noises)
    return {
        **member.columns,
        "member_target": json.dumps(_own_target(setting, n) if target is None else target),
        "search_trials": race.spent,
        "floor_value": 2**bits,
        "floor_se": 2**bits * se * math.log(2),
    }


def _with_targets(race: Race, family: Family, ranked: list[Candidate], d: int) -> list[Candidate]:
    """The members with the targets on which single trials lost most, and with the landmarks."""
    found = race.worst_targets(ranked, 8)
    for one in ranked[:3]:
        found += race.worst_targets([one], 4)
        found += [one._replace(target=target) for target in family.landmarks(d)]
    return [Candidate(member, family.written(target)) for member, target in found]


def _parameters(setting: Setting) -> dict[str, Any]:
    return dict(setting.channel.parameters)


def _own_target(setting: Setting, n: int) -> Any:
    return setting.target(n) if callable(setting.target) else setting.target

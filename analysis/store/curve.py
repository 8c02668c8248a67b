"""A curve: the cells that differ only in n, as plain data that outlives the plug-ins."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from algorithms.simulation.setting import Setting, Target

AXES = ("p", "kappa", "mu")


def default_task(d: int) -> str:
    """The task of a sweep that names none."""
    return "threshold" if d == 1 else "halfspace"


@dataclass(frozen=True)
class Curve:
    """Everything but n and the trial index that a row depends on."""

    seed: int
    estimator: str
    population: int | None
    """The histories in one population, for the resampling estimator."""
    algorithm: str
    algorithm_version: str
    algorithm_parameters: Mapping[str, Any]
    channel: str
    channel_version: str
    channel_parameters: Mapping[str, Any]
    d: int
    target: str | None
    task: str | None = None
    """None for the default task, as are the two fields below: released curves keep their ids."""
    task_version: str | None = None
    task_parameters: Mapping[str, Any] | None = None
    measure: str | None = None
    """The metric whose values these rows hold, if they are not the curve's trials. With an id of
    their own, they are resumed and tidied as trials are."""
    measure_version: str | None = None
    tolerance: float | None = None
    """With `delta`, when its trials stop. None on a fixed budget."""
    delta: float | None = None

    @classmethod
    def of(cls, setting: "Setting", population: int | None = None) -> Self:
        """The curve of `setting`: of plain trials, or of populations of the given size."""
        learner, channel, task = setting.learner, setting.channel, setting.task
        own_task: dict[str, Any] = {
            "task": task.name,
            "task_version": task.version,
            "task_parameters": _canonical({**task.parameters, **setting.task_parameters}),
        }
        usual = (task.name, task.version) == (default_task(setting.d), "1")
        return cls(
            seed=int(setting.seed),
            estimator="plain" if population is None else "resampling",
            population=population,
            algorithm=learner.name,
            algorithm_version=str(learner.version),
            algorithm_parameters=_canonical({**learner.defaults, **setting.learner_parameters}),
            channel=channel.name,
            channel_version=str(channel.version),
            channel_parameters=_canonical({**channel.parameters, **setting.channel_parameters}),
            d=int(setting.d),
            target=_target_text(setting.target),
            **({} if usual else own_task),
            **(setting.stop._asdict() if setting.stop else {}),
        )

    def record(self) -> dict[str, Any]:
        """Its fields. `asdict` would copy them all, which shows at thousands of curves."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def id(self) -> str:
        # Nulls are left out, so that a later release can add a field and keep every id.
        record = {key: value for key, value in self.record().items() if value is not None}
        digest = hashlib.sha256(json.dumps(record, sort_keys=True).encode()).hexdigest()
        # The letter keeps CSV readers from taking an id such as 12e4… for a number.
        return f"c{digest[:15]}"

    def __hash__(self) -> int:
        return hash(self.id)

    @property
    def table(self) -> str:
        if self.measure is not None:
            return "measures"
        if self.tolerance is not None:
            return "searches"
        return "trials" if self.estimator == "plain" else "populations"

    def measured_by(self, name: str | None, version: str | None = None) -> Self:
        """The rows that a metric adds to this curve; with None, the curve of such rows."""
        return replace(self, measure=name, measure_version=version)

    @property
    def task_name(self) -> str:
        return self.task or default_task(self.d)

    @property
    def params(self) -> dict[str, Any]:
        """The parameters with no column of their own. A name that both use is qualified."""
        params = {**self.algorithm_parameters, **({"task": self.task} if self.task else {})}
        noise = {k: v for k, v in self.channel_parameters.items() if self.axis(k) is None}
        for group, parameters in (("channel", noise), ("task", self.task_parameters or {})):
            for name, value in parameters.items():
                params[f"{group}.{name}" if name in params else name] = value
        return params

    def axis(self, name: str) -> float | None:
        """The value of p, kappa or mu; None where the channel has no such number."""
        value = self.channel_parameters.get(name)
        return float(value) if name in AXES and isinstance(value, int | float) else None

    @property
    def columns(self) -> dict[str, Any]:
        """The values that open each of its rows, in every table."""
        return {
            "curve": self.id,
            "algorithm": self.algorithm,
            "channel": self.channel,
            **{name: self.axis(name) for name in AXES},
            "d": self.d,
            "target": self.target,
            "params": json.dumps(self.params, sort_keys=True, ensure_ascii=False),
            "seed": self.seed,
            "task": self.task_name,
            "tolerance": self.tolerance,
            "delta": self.delta,
        }

    def with_target(self, target: str | None) -> Self:
        return replace(self, target=target)


def _canonical(parameters: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _plain(value) for name, value in sorted(parameters.items()) if value is not None}


def _plain(value: Any) -> Any:
    """One spelling for each value: 1 and 1.0 are the same, and so are 2**100 and 2.0**100."""
    if isinstance(value, bool):
        return value
    if isinstance(value, int | float):
        if abs(value) < 2**53 and value == int(value):
            return int(value)
        return float(value) if float(value) == value else value
    return str(value)


def _target_text(target: "Target") -> str | None:
    # Adding 0.0 turns an integer into a float, and -0.0 into 0.0.
    if isinstance(target, int | float):
        return repr(float(target) + 0.0)
    if type(target) is tuple:
        return json.dumps([float(value) + 0.0 for value in target])
    return None if target is None else str(target)

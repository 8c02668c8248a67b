"""The keys of a config, each with the values that it allows. conf/config.yaml has the defaults."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, PlainValidator, ValidationError

from algorithms.simulation.law import Law
from algorithms.spec import Stop
from analysis.options import Options
from sweep import limits, values
from sweep.config.keys import defaults
from sweep.errors import SweepError, refusal, shown


def _one(read: Callable[..., Any], *allowed: Any) -> BeforeValidator:
    """A value for one of the readers in `sweep.values`. Its key is put in front of any refusal."""

    def validate(value: Any) -> Any:
        try:
            return read("", value, *allowed)
        except SweepError as error:
            raise ValueError(str(error)) from None

    return BeforeValidator(validate)


def _axis(read: Callable[..., Any], *allowed: Any) -> BeforeValidator:
    """One such value or a list of them, as a list without repeats."""

    def read_each(key: str, given: Any) -> list[Any]:
        return values.distinct(read(key, item, *allowed) for item in values.listed(key, given))

    return _one(read_each)


def _text(key: str, value: Any, allowed: str) -> str:
    if isinstance(value, list | dict) or not str(value).strip():
        raise refusal(key, value, allowed)
    return str(value)


def _budgets(key: str, value: Any) -> Any:
    """Those that run to the end of a pool stay as they were given, until the pool is known."""
    return value if values.runs_to_the_end(value) else values.budgets(key, value)


def _analysis(given: Mapping[str, Any]) -> Options:
    return Options.parse({key: values.literal(value) for key, value in given.items()})


def parse_target(key: str, given: Any) -> Any:
    if isinstance(given, list):
        vector = tuple(values.real(key, x, "in each place", lambda _: True) for x in given)
        if len(vector) < 2 or not any(vector):
            raise refusal(key, given, "a nonzero vector of at least 2 numbers")
        return vector
    target = values.scalar(given)
    if target in (None, "uniform"):
        return None
    if isinstance(target, Law):
        return values.parameter(key, given, None)
    allowed = "from 0 to 1, a law such as 0.5*n^-0.5, a vector, or uniform"
    return values.real(key, given, allowed, lambda threshold: 0 <= threshold <= 1)


_DELTAS = "from 1e-100 to 0.5; for a confidence of 95% it is 0.05"
Seconds = Annotated[float, _one(values.real, "above 0", lambda seconds: seconds > 0)]
Trials = Annotated[int, _one(values.count, 1, limits.TRIALS)]
Precision = Annotated[float, _one(values.real, "between 0 and 1, or null", lambda x: 0 < x < 1)]
Widths = Annotated[list[float], _axis(values.real, "above 0 and below 1", lambda x: 0 < x < 1)]


class Grid(BaseModel, frozen=True):
    """The axes that are numbers. `sweep.config.choices` reads those that name plug-ins."""

    p: Annotated[list[float], _axis(values.real, "from 0 to 1", lambda p: 0 <= p <= 1)]
    kappa: Annotated[list[float], _axis(values.real, "at least 1", lambda kappa: kappa >= 1)]
    mu: Annotated[list[float], _axis(values.real, "above 0", lambda mu: mu > 0)]
    d: Annotated[list[int], _axis(values.count, 1, limits.DIMENSION)]
    n: Annotated[Any, _one(_budgets)]


class Resampling(BaseModel, frozen=True):
    populations: Trials
    size: Annotated[int, _one(values.count, 2, limits.POPULATION)]


class Stopping(BaseModel, frozen=True):
    tolerance: Widths | None
    delta: Annotated[list[float], _axis(values.real, _DELTAS, lambda x: 1e-100 <= x <= 0.5)]

    @property
    def stops(self) -> list[Stop | None]:
        """Every pair of a tolerance and a δ; or only None, for a fixed budget."""
        return [Stop(*pair) for pair in product(self.tolerance or (), self.delta)] or [None]


@dataclass(frozen=True)
class Cluster:
    kind: Annotated[str, _one(values.word, ("local", "inline", "remote"))]
    workers: Annotated[int, _one(values.count, 1, 100_000)] | None = None
    address: Annotated[str, _one(_text, "HOST:PORT")] | None = None
    timeout: Seconds = 60.0
    trial_timeout: Seconds | None = None


class Keys(BaseModel, frozen=True):
    """A composed config with every value checked and typed, but for the choice of plug-ins."""

    grid: Grid
    stop: Stopping
    trials: Trials
    precision: Precision | None
    seed: Annotated[int, _one(values.count, 0, 2**64 - 1)]
    target: Annotated[list[Any], _axis(parse_target)]
    estimator: Annotated[list[str], _axis(values.word, ("plain", "resampling"))]
    resampling: Resampling
    analysis: Annotated[Options, PlainValidator(_analysis)]
    out: Annotated[str, _one(_text, "a folder or a URI")]
    cluster: Cluster
    dry_run: Annotated[bool, _one(values.flag)]

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> Self:
        try:
            keys = cls.model_validate({**given, "target": _targets(given)})
        except ValidationError as errors:
            first = errors.errors()[0]
            raise SweepError(f"{'.'.join(map(str, first['loc']))}{first['ctx']['error']}") from None
        if keys.cluster.address is not None and keys.cluster.kind != "remote":
            raise SweepError(f"cluster.address={shown(keys.cluster.address)}: needs cluster=remote")
        if not keys.stop.tolerance and keys.stop.delta != [float(defaults()["stop"]["delta"])]:
            raise SweepError("stop.delta needs stop.tolerance, the width of interval to stop at")
        return keys


def _targets(given: Mapping[str, Any]) -> list[Any]:
    """Where no threshold can run, a list of numbers is one vector."""
    items = values.listed("target", given["target"])
    numbers = all(isinstance(values.scalar(item), int | float) for item in items)
    dimensions = map(values.scalar, values.listed("grid.d", given["grid"]["d"]))
    return [items] if numbers and len(items) > 1 and 1 not in dimensions else items

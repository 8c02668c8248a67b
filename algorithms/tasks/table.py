"""A table of real data, split afresh for each trial into a pool and a test set.

The table's classes are the clean labels, and the error is the share of the test set that an
answer gets wrong. Nothing is learned from the test set.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from algorithms import vectors
from algorithms.dataset import Dataset
from algorithms.errors import BadParameter, Unsupported, number
from algorithms.noise import Noise
from algorithms.steps import Table, routine, step
from algorithms.stream import Key
from algorithms.task import Request, Task
from algorithms.tasks.pools import choosing, preparing, protocol, splitting, whole
from algorithms.tasks.pools.precompiled import precompiled
from algorithms.tasks.pools.preparing import Preparation
from algorithms.tasks.pools.protocol import Rules
from algorithms.tasks.pools.splitting import Split
from algorithms.tasks.pools.wrapping import ClassOnPool, Tested


class World(NamedTuple):
    features: Table
    labels: np.ndarray
    classes: int
    row_numbers: np.ndarray
    split: Split
    preparation: Preparation
    points: Table
    """The rows in the split's order, prepared."""
    pool: Table
    """The first of the `points`."""
    rules: Rules
    predictions: np.ndarray
    """A classifier's, for the test set; −1 after an answer with weights."""


def build(
    request: Request,
    data: Dataset,
    test: float,
    initial: int,
    batch: int,
    stratify: bool = False,
    scale: bool = True,
) -> Task:
    test = number("test", test, "above 0 and below 1", lambda test: 0 < test < 1)
    for name, value in (("stratify", stratify), ("scale", scale)):
        if not isinstance(value, bool):
            raise BadParameter(name, value, "true or false")
    rows, d = data.features.shape
    size = rows - (data.test_rows or max(math.ceil(round(test * rows, 9)), 1))
    rules = protocol.rules(size, initial, batch)
    if request.level.kappa > 1:
        raise Unsupported("a table's rows have no margin, so its noise must have kappa = 1")
    if size < 1:
        raise Unsupported("the test set leaves no row for the pool")
    split, points = (
        splitting.allocate(data.labels, size, data.test_rows, stratify),
        np.empty((rows, d)),
    )
    world = World(
        features=data.features,
        labels=data.labels,
        classes=data.classes,
        row_numbers=np.arange(1, rows + 1) if data.row_numbers is None else data.row_numbers,
        split=split,
        preparation=preparing.allocate(data, scale),
        points=points,
        pool=points[:size],
        rules=rules._replace(initial=max(rules.initial, int(np.count_nonzero(split.quotas)))),
        predictions=np.full(rows - size, -1, dtype=np.int16),
    )
    facts = {"test_size": float(rows - size)}
    return protocol.task(request, world, True, facts, data.classes, real_data=True)


@routine
def _draw(world: World, key: Key) -> int:
    """The trial's split is in the world's arrays, so what this returns is not used."""
    order = world.split.order
    splitting.draw(world.split, world.labels, key)
    preparing.learn(world.preparation, world.features, world.labels, order[: len(world.pool)])
    preparing.apply(world.preparation, world.features, order, world.points)
    return 0


@step
def clean_label(world: World, truth: int, index: int) -> int:
    return int(world.labels[world.split.order[index]])


@step
def margin(world: World, truth: int, index: int) -> float:
    if not protocol.is_left(world, index):
        return math.nan
    return 1.0 if clean_label(world, truth, index) else -1.0


@routine
def _mistakes(world: World, answer: Table) -> tuple[int, int]:
    """How many test rows of class 0, and how many of the other classes, the answer gets wrong."""
    zeros = others = 0
    for i in range(len(world.predictions)):
        row, predicted = len(world.pool) + i, int(world.predictions[i])
        if predicted < 0:
            predicted = int(vectors.dot(world.points[row], answer) + answer[-1] > 0.0)
        label = clean_label(world, 0, row)
        zeros += predicted != label and label == 0
        others += predicted != label and label != 0
    return zeros, others


draw, _counted = precompiled(_draw), precompiled(_mistakes)


@step
def score(world: World, truth: int, noise: Noise, answer: Table) -> tuple[float, float]:
    if not vectors.dot(answer, answer) < math.inf:
        return math.nan, math.nan
    (zeros, others), tests = _counted(world, answer), len(world.predictions)
    if world.classes > 2:  # the label is right with 1 − p, and is the answer's with p/(K − 1)
        flip = noise.probability(-1.0)
        risk = (zeros + others) * (1 - flip - flip / (world.classes - 1))
    else:
        risk = zeros * (1 - 2 * noise.probability(-1.0)) + others * (2 * noise.probability(1.0) - 1)
    return (zeros + others) / tests, risk / tests


def _test_set(world: World) -> tuple[Table, np.ndarray]:
    return world.points[len(world.pool) :], world.labels[world.split.order[len(world.pool) :]]


def wrap(world: World, make: Callable[..., Any], pool: Table) -> ClassOnPool:
    def keep(predictions: np.ndarray | None) -> None:
        world.predictions[:] = -1 if predictions is None else predictions

    return ClassOnPool(make(pool=pool), world, world.classes, partial(_test_set, world), keep)


def tested(world: World, answer: Table, wrapped: ClassOnPool | None) -> Tested:
    return Tested(partial(_test_set, world), world.classes, answer, wrapped)


def query_names(world: World, indices: Sequence[int]) -> list[str]:
    """Where the user finds the last trial's picks in the file."""
    return [f"row {world.row_numbers[world.split.order[int(index)]]}" for index in indices]


reveal, connect, label_index = protocol.reveal, protocol.connect, protocol.label_index
choose_code, rows_revision = choosing.choose_code, choosing.rows_revision
measured_facts, measured_key = whole.measured_facts, whole.measured_key

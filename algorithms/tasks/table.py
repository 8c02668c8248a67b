"""A table of real data, split afresh for each trial into a pool and a test set.

The features are standardised by the pool's part. The table's classes are the clean labels, and
the error is the share of the test set that an answer gets wrong.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from algorithms import stream, vectors
from algorithms.dataset import Dataset
from algorithms.errors import Unsupported, number
from algorithms.noise import Noise
from algorithms.steps import Table, routine, step
from algorithms.stream import Key
from algorithms.task import Request, Task
from algorithms.tasks.pools import protocol, whole
from algorithms.tasks.pools.precompiled import precompiled
from algorithms.tasks.pools.protocol import ClassOnPool, Rules


class World(NamedTuple):
    features: Table
    classes: np.ndarray
    order: np.ndarray
    """The table's rows in this trial: those of the pool, and then those of the test set."""
    points: Table
    """Those rows, standardised."""
    pool: Table
    """The first of the `points`."""
    rules: Rules
    moments: Table
    predictions: np.ndarray
    """A classifier's, for the test set; −1 after an answer with weights."""


def build(request: Request, data: Dataset, test: float, initial: int, batch: int) -> Task:
    test = number("test", test, "above 0 and below 1", lambda test: 0 < test < 1)
    rows, d = data.features.shape
    size = rows - max(math.ceil(round(test * rows, 9)), 1)
    rules = protocol.rules(size, initial, batch)
    if request.level.kappa > 1:
        raise Unsupported("a table's rows have no margin, so its noise must have kappa = 1")
    if size < 1:
        raise Unsupported("the test set leaves no row for the pool")
    features = data.features
    if d == 1 and features[data.labels == 1].mean() < features[data.labels == 0].mean():
        features = -features  # a learner of thresholds takes class 1 to lie above
    points = np.empty((rows, d))
    world = World(
        features=features,
        classes=data.labels,
        order=np.empty(rows, dtype=np.int64),
        points=points,
        pool=points[:size],
        rules=rules,
        moments=np.empty((2, d)),
        predictions=np.full(rows - size, -1, dtype=np.int8),
    )
    return protocol.task(world, needs_intercept=True, facts={})


@routine
def _draw(world: World, key: Key) -> int:
    """The trial's split is in the world's arrays, so what this returns is not used."""
    features, order, points, size = world.features, world.order, world.points, len(world.pool)
    for i in range(len(order)):  # Fisher and Yates's shuffle
        other = int(stream.uniform(key, i) * (i + 1))
        order[i] = order[other]
        order[other] = i
    mean, scale = world.moments[0], world.moments[1]
    world.moments[:] = 0.0
    for i in range(len(order)):
        for j in range(len(mean)):  # less the first row, so that a constant is exactly 0
            points[i, j] = features[order[i], j] - features[order[0], j]
        if i < size:
            vectors.add(mean, points[i], 1.0 / size)
    for i in range(len(order)):
        vectors.add(points[i], mean, -1.0)
        for j in range(len(mean) if i < size else 0):
            scale[j] += points[i, j] * points[i, j] / size
    for j in range(len(scale)):
        scale[j] = 1.0 / math.sqrt(scale[j]) if scale[j] > 0.0 else 0.0
    for i in range(len(order)):
        for j in range(len(scale)):
            points[i, j] *= scale[j]
    return 0


@step
def margin(world: World, truth: int, index: int) -> float:
    if not protocol.is_left(world, index):
        return math.nan
    return 1.0 if world.classes[world.order[index]] else -1.0


@routine
def _mistakes(world: World, answer: Table) -> tuple[int, int]:
    """How many test rows of class 0, and how many of class 1, the answer gets wrong."""
    zeros = ones = 0
    for i in range(len(world.predictions)):
        row = len(world.pool) + i
        predicted = world.predictions[i] == 1
        if world.predictions[i] < 0:
            predicted = vectors.dot(world.points[row], answer) + answer[-1] > 0.0
        if world.classes[world.order[row]]:
            ones += not predicted
        else:
            zeros += predicted
    return zeros, ones


draw, _counted = precompiled(_draw), precompiled(_mistakes)


@step
def score(world: World, truth: int, noise: Noise, answer: Table) -> tuple[float, float]:
    if not vectors.dot(answer, answer) < math.inf:
        return math.nan, math.nan
    (zeros, ones), tests = _counted(world, answer), len(world.predictions)
    risk = zeros * (1 - 2 * noise.probability(-1.0)) + ones * (2 * noise.probability(1.0) - 1)
    return (zeros + ones) / tests, risk / tests


def wrap(world: World, make: Callable[..., Any], pool: Table) -> ClassOnPool:
    def keep(predictions: np.ndarray | None) -> None:
        world.predictions[:] = -1 if predictions is None else predictions

    return ClassOnPool(make(pool=pool), world, world.points[len(pool) :].copy, keep)


reveal, connect, label_index = protocol.reveal, protocol.connect, protocol.label_index
measured_facts = whole.measured_facts

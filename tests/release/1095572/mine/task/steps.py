"""A threshold whose labels are fixed on each of some steps. It uses the optional functions."""

import math
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from algorithms import Task, risk, step, stream


class World(NamedTuple):
    count: int
    truth: np.ndarray


def build(request, count):
    world = World(int(count), np.empty(1))
    return Task(world, truth=world.truth, facts={"count": count})


@step
def draw(world, key):
    world.truth[0] = stream.uniform(key, 0)
    return world.truth[0]


@step
def reveal(world, truth):
    return (1.0,)


def connect(learner):
    own_start = learner.start

    @step
    def start(tuning, memory, length):
        return own_start(tuning, memory, 0.0, length)

    steps = {name: getattr(learner, name) for name in ("ask", "tell", "estimate", "interval")}
    return SimpleNamespace(start=start, **steps)


def wrap(world, make, lo, hi):
    return make(count=world.count)


@step
def margin(world, truth, x):
    return x - truth if 0 <= x <= 1 else math.nan


@step
def score(world, truth, noise, answer):
    return abs(answer - truth), risk(noise, answer - truth)


@step
def label_index(world, truth, x):
    return int(x * world.count)


@step
def position(world, truth, x, out):
    out[0] = x


@step
def disagreement(world, truth, answer, key, out):
    offset = stream.uniform(key, 0) * (answer - truth)
    out[0] = truth + offset
    return offset


@step
def judge(world, truth, low, high):
    return high - low, low <= truth <= high


def measured_facts(setting, cell):
    return {"step_width": 1 / cell.task.world.count}

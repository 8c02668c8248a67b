import math

from algorithms import Rate, Task, risk, step, stream


def build(request, width):
    rates = [Rate(1.0, "two thresholds", active=False)] if request.level.kappa == 1 else []
    return Task(float(width), allowed_query="a point of [0, 1]", rates=rates)


@step
def draw(width, key):
    return width + (1 - 2 * width) * stream.uniform(key, 0)  # the centre


@step
def reveal(width, centre):
    return (width,)  # for the `start` of a compiled learner


@step
def margin(width, centre, x):
    return width / 2 - abs(x - centre) if 0 <= x <= 1 else math.nan


@step
def score(width, centre, noise, answer):
    offset = min(abs(answer - centre), width)
    return 2 * offset, risk(noise, offset) + risk(noise, -offset)

"""Bisection that repeats each query until one label leads the other by `lead` votes.

It never takes a halving back, so one wrong vote is final and the mean error levels off.
"""

from typing import NamedTuple

from algorithms import ERASED, BadParameter, step


class State(NamedTuple):
    lo: float
    hi: float
    votes: int  # ones minus zeros at the midpoint


def allocate(problem, lead):
    if lead not in range(1, 1001):
        raise BadParameter("lead", lead, "a whole number from 1 to 1000")
    return int(lead), 0


@step
def start(lead, memory, lo, hi):
    return State(lo, hi, 0)


@step
def ask(state, lead, memory, key):
    return 0.5 * (state.lo + state.hi)


@step
def tell(state, lead, memory, x, label):
    if label == ERASED:
        return state
    votes = state.votes + (1 if label == 1 else -1)
    if votes == lead:
        return State(state.lo, x, 0)
    if votes == -lead:
        return State(x, state.hi, 0)
    return State(state.lo, state.hi, votes)


@step
def estimate(state, lead, memory):
    return 0.5 * (state.lo + state.hi)

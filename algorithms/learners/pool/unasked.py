"""Random picks. A pool is in random order, so they are the first points that are left."""

import numpy as np

from algorithms.steps import step


@step
def first(asked: np.ndarray, index: int) -> int:
    """The first point from `index` on that is left, or the pool's size."""
    while index < len(asked) and asked[index]:
        index += 1
    return index


@step
def pick(asked: np.ndarray, index: int, picks: np.ndarray) -> None:
    """Fill `picks` with the first points from `index` on that are left."""
    for place in range(len(picks)):
        picks[place] = index = first(asked, index)
        asked[index] = True

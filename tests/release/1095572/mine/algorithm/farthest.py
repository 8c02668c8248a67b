import numpy as np


class Learner:
    """Asks the point farthest from those asked so far, and answers by least squares."""

    tasks = ["pool"]
    anytime = True

    def __init__(self, problem, rng):
        self.pool, self.labels = problem.pool, {}
        self.gaps = np.full(len(self.pool), np.inf)

    def cover(self, index):
        self.gaps = np.minimum(self.gaps, np.linalg.norm(self.pool - self.pool[index], axis=1))
        self.gaps[index] = -1
        return index

    def ask(self, count=1):
        return [self.cover(self.gaps.argmax()) for _ in range(count)]

    def tell(self, index, label):  # it is told of the initial picks too
        self.labels[self.cover(index)] = 0 if label is None else 2 * label - 1

    def estimate(self):
        points = np.c_[self.pool[list(self.labels)], np.ones(len(self.labels))]
        return np.linalg.lstsq(points, list(self.labels.values()))[0]

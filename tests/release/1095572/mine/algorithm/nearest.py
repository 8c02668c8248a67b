"""Picks at random from a pool, and answers with a classifier: the nearest labelled point."""

import numpy as np


class Learner:
    tasks = ["pool"]
    active = False

    def __init__(self, problem, rng):
        self.pool, self.labels = problem.pool, {}

    def ask(self, count=1):
        return list(range(len(self.labels), len(self.labels) + count))

    def tell(self, index, label):
        self.labels[index] = label or 0

    def estimate(self):
        return self

    def predict(self, points):
        gaps = np.linalg.norm(points[:, None] - self.pool[list(self.labels)], axis=2)
        return np.array(list(self.labels.values()))[gaps.argmin(axis=1)]

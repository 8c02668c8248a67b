"""Uncertainty sampling: fit a logistic model to the labels, and ask on its own boundary."""

import numpy as np
from scipy.special import expit


class Learner:
    tasks = ("halfspace",)
    anytime = True

    def __init__(self, problem, rng, ridge=0.1, batch=5):
        self.rng, self.ridge, self.batch = rng, ridge, batch
        self.points, self.labels = [], []
        self.w = rng.normal(size=problem.d)

    def ask(self):
        x = self.rng.normal(size=self.w.size)
        if len(self.labels) < 2 * self.w.size:  # too few labels to trust the boundary
            return x
        return x - (x @ self.w) / (self.w @ self.w) * self.w

    def tell(self, x, label):
        if label is None:
            return
        self.points.append(x)
        self.labels.append(label)
        if len(self.labels) % self.batch == 0:
            self.fit()

    def fit(self):
        """Take three Newton steps from 0 on the logistic loss with a ridge penalty."""
        x, y = np.array(self.points), np.array(self.labels)
        w = np.zeros(self.w.size)
        for _ in range(3):
            p = expit(x @ w)
            curvature = (x.T * (p * (1 - p))) @ x + self.ridge * np.eye(w.size)
            w += np.linalg.solve(curvature, x.T @ (y - p) - self.ridge * w)
        self.w = w

    def estimate(self):
        return self.w

    def report(self):
        """The length of w, which is the model's confidence, and the labels that it gets wrong."""
        wrong = sum((x @ self.w > 0) != y for x, y in zip(self.points, self.labels, strict=True))
        return {"weight": np.linalg.norm(self.w), "training_mistakes": wrong}

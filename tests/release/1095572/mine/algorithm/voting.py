"""Halving by majority vote, with an interval: it runs on fixed budgets and stops by itself."""


class Learner:
    tasks = ["threshold", "bump", "steps"]
    knows = "level"

    def __init__(self, problem, rng, votes=3):
        self.lo, self.hi, self.votes, self.heard = 0.0, 1.0, votes, []
        self.share = 0.5 + 0.1 * problem.level.mu * rng.random()

    def ask(self):
        return self.lo + self.share * (self.hi - self.lo)

    def tell(self, x, label):
        self.heard += [] if label is None else [label]
        if len(self.heard) == self.votes:
            self.lo, self.hi = (self.lo, x) if 2 * sum(self.heard) > self.votes else (x, self.hi)
            self.heard = []

    def estimate(self):
        return (self.lo + self.hi) / 2

    def interval(self, delta):
        return self.lo, self.hi

"""SPM with real vectors and absolute angles, for small n. It shares no code with the kernel."""

import numpy as np

TURN = 2 * np.pi


class CircleDensity:
    """The likelihood of the normal's angle, from (angle of the query, label) pairs."""

    def __init__(self, p0, p1):
        self.p0, self.p1, self.seen = p0, p1, []

    def pieces(self, power=1.0):
        cuts = [(a + side * TURN / 4) % TURN for a, _ in self.seen for side in (1, -1)]
        edges = np.unique([0, TURN, *cuts])
        middles = (edges[1:] + edges[:-1]) / 2
        heights = np.ones(len(middles))
        for angle, label in self.seen:
            one = np.where(np.cos(middles - angle) > 0, 1 - self.p1, self.p0)
            heights *= (one if label else 1 - one) ** power
        sums = np.r_[0, np.cumsum(heights * np.diff(edges))]
        return edges, sums / sums[-1]

    def mass_facing(self, angle, power=1.0):
        """The mass within a quarter turn of `angle`."""
        edges, sums = self.pieces(power)
        start, end = (angle - TURN / 4) % TURN, (angle + TURN / 4) % TURN
        return np.interp(end, edges, sums) - np.interp(start, edges, sums) + (end < start)

    def draw(self, random, count):
        edges, sums = self.pieces()
        return np.interp((random.permutation(count) + random.random(count)) / count, sums, edges)


def follow(axes, queries, labels, estimates, p0, p1, power):
    """Check a run against Algorithm 2, and return each stage's density.

    A circle can have several halving diameters, so the run's own choice is checked and followed.
    """
    d, n = len(axes), len(labels)
    direction, densities = axes[-1], []
    for stage, indices in enumerate(np.array_split(np.arange(n), d - 1), start=1):
        plane, density = np.array([direction, axes[-1 - stage]]), CircleDensity(p0, p1)

        def angle_of(vector, plane=plane):
            inside = plane @ vector
            np.testing.assert_allclose(inside @ plane, vector, atol=1e-9)
            return np.arctan2(inside[1], inside[0])

        for i in indices:
            angle = angle_of(queries[i])
            assert abs(density.mass_facing(angle, power) - 0.5) < 1e-8
            if labels[i] >= 0:
                density.seen.append((angle, labels[i]))
        direction = estimates[indices[-1]]
        answer = angle_of(direction)
        assert abs(density.mass_facing(answer + TURN / 4) - 0.5) < 1e-8
        assert density.mass_facing(answer) > 0.5 - 1e-8
        densities.append(density)
    return densities


def regret(axes, densities, eta, random, normals=1000, points=3000):
    """Equation 34 by brute force, for a truth on the first axis."""
    sample = np.tile(axes[-1], (normals, 1))
    for stage, density in enumerate(densities, start=1):
        angles = density.draw(random, normals)[:, None]
        sample = np.cos(angles) * sample + np.sin(angles) * axes[-1 - stage]
    x = random.normal(size=(points, len(axes))).astype(np.float32)
    x /= np.linalg.norm(x, axis=1)[:, None]
    p, q = eta(x[:, 0]), eta(x @ sample.T.astype(np.float32)).mean(axis=1)
    return np.mean(p * np.log2(p / q) + (1 - p) * np.log2((1 - p) / (1 - q)))

"""Ask the point whose predicted probabilities have the most entropy."""

from algorithms.learners.pool.uncertainty import Entropy

Learner = Entropy

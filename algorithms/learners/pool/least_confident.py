"""Ask the point whose likeliest class has the least probability."""

from algorithms.learners.pool.uncertainty import LeastConfident

Learner = LeastConfident

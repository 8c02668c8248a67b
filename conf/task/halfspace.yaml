about: A halfspace through the origin, with points on the sphere; the default at d >= 2.
code: algorithms.tasks.halfspace
version: 1

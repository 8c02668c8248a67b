"""A plan past one of these is refused. docs/experiments.md lists them."""

CELLS = 500_000
BUDGET = 10_000_000
DIMENSION = 1024
TRIALS = 1_000_000_000
POPULATION = 10_000_000
MEMORY_BYTES = 2 * 2**30
"""For the tables of one cell, which each worker holds."""

"""Learners that pick from a finite pool of points. docs/pools.md describes their steps."""

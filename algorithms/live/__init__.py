"""Searches on labels that the user supplies, one at a time."""

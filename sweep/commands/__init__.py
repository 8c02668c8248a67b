"""The commands of `python -m sweep`."""

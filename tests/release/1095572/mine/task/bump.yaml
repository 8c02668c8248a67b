about: Find the centre of an interval of ones.
code: bump.py
parameters:
  width: 0.25

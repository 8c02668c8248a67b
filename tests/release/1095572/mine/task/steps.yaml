about: A threshold whose labels are fixed on each of some steps.
code: steps.py
learners: threshold
parameters:
  count: 1000

about: Bisection that repeats each query until one label leads the vote.
threshold: majority.py
anytime: true
floor: 1.0e-300
parameters:
  lead: 3  # a halving is wrong with odds of (p / (1 - p))^lead on BSC(p)

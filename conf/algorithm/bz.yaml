about: Burnashev and Zigangirov's bisection on a grid, with a bound at every n.
threshold: algorithms.learners.bz
version: 1
knows: level
anytime: true
floor: 1.0e-300
guarantee: bz
parameters:
  bins: null  # null: the number that gives the paper's risk bound at this n
  alpha: null  # update with weights 1/2 ± alpha; null: the value that minimises inequality (5)

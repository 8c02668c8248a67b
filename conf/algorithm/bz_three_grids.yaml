about: Three runs of bz on offset grids, so that no threshold lies on them all.
threshold: algorithms.learners.bz_three_grids
version: 1
knows: level
anytime: true
floor: 1.0e-300
guarantee: three_grids
parameters:
  bins: null  # as for bz, with n/3 labels
  alpha: null

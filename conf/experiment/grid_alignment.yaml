# A threshold on a grid point, where labels are coin flips, and one mid-bin, for the three grid learners.
# With 8 bins, 0.375 is a grid point and 0.3125 is the middle of a bin. A fixed grid cannot resolve
# less than a bin, so what counts is the chance of missing by more than one.
#   python -m sweep +experiment=grid_alignment
grid:
  algorithm: [bz, bz_three_grids, castro_nowak]
  channel: tsybakov
  kappa: 2
  mu: 0.5
  n: {from: 100, to: 6400, points: 13, spacing: log}
algorithm:
  bz: {bins: 8}
  bz_three_grids: {bins: 8}
  castro_nowak: {bins: 8}
target: [0.375, 0.3125]
analysis:
  tails: [bin_width]
trials: 2000

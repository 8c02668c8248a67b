# Castro and Nowak's Theorem 1, with its constants: on the hard pair, no learner's worse risk beats it.
#   python -m sweep +experiment=lower_bound
grid:
  algorithm:
    - pba
    - tempered_pba
    - max_uncertainty
    - min_capacity
    - bz
    - bz_three_grids
    - castro_nowak
    - robbins_monro
    - epoch_erm
    - passive
  channel: two_point
  kappa: 2
  mu: 0.5
  n: {from: 30, to: 3000, points: 9, spacing: log}
algorithm:
  castro_nowak: {bins: 10*n^0.5}  # its default bin is as wide as t, which makes the curve jump
trials: 400

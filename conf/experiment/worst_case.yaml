# Every threshold learner on the worst noise that a search of Castro and Nowak's class finds for it.
# max_uncertainty and min_capacity must know the noise's shape, so they have no worst case.
#   python -m sweep +experiment=worst_case
grid:
  algorithm:
    - pba
    - confirming_pba
    - adaptive_pba
    - tempered_pba
    - bz
    - bz_three_grids
    - castro_nowak
    - robbins_monro
    - epoch_erm
    - passive
  channel: [worst_case, tsybakov]
  kappa: 2
  mu: 0.5
  n: {from: 64, to: 2048, points: 6, spacing: log}
algorithm:
  robbins_monro:
    variant: [known_slope, polyak]
trials: 2000

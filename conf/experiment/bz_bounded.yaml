# Castro and Nowak's bounds at finite n: bz against (5) and its risk bound, castro_nowak against Lemma 1.
# Inequality (5) is for the BSC. Lemma 1 needs kappa >= 2, and falls at these n only with few bins and
# a steep margin.
#   python -m sweep +experiment=bz_bounded
grid:
  algorithm: [bz, castro_nowak]
  channel: [bsc, tsybakov]
  p: 0.2
  kappa: 2
  mu: 2.5
  n: {from: 10, to: 160, step: 10}
algorithm:
  castro_nowak: {tuning: theorem, bins: 4}
analysis:
  tails: [bin_width]
trials: 50000

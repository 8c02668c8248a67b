# Castro and Nowak's bounds at finite n: bz against (5) and its risk bound, castro_nowak against Lemma 1.
# At kappa = 1 the channel is BSC(0.1), where (5) applies. Lemma 1 needs kappa >= 2, and is below 1
# at these n only with few bins.
#   python -m sweep +experiment=bz_bounded
grid:
  algorithm: [bz, castro_nowak]
  channel: tsybakov
  kappa: [1, 2]
  mu: 0.4
  n: [4, 8, 12, 16, 20, 24, 32, 40, 48, 64, 96, 128, 192, 256, 512, 1024, 2048, 4096]
algorithm:
  castro_nowak: {tuning: theorem, bins: 4}
analysis:
  tails: [bin_width]
trials: 20000

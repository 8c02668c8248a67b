# Castro and Nowak's Theorems 1 and 2: active and passive rates as the margin's kappa and mu vary.
#   python -m sweep +experiment=margin_rates
grid:
  algorithm: [pba, castro_nowak, passive]
  channel: tsybakov
  kappa: [1.5, 2, 3]
  mu: [0.5, 1]
  n: {from: 300, to: 30000, points: 9, spacing: log}
trials: 1000

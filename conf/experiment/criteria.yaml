# Four ways to choose a query, by regret: least model capacity, most uncertainty, bisection, chance.
# On bsc the most uncertain point is pba's median (Lemma 4.1); on bac and tsybakov the three differ.
#   python -m sweep +experiment=criteria
grid:
  algorithm: [min_capacity, max_uncertainty, pba, passive]
  channel: [bsc, bac, tsybakov]
  p: 0.1
  kappa: 2
  mu: 0.5
  n: [2, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 160, 200]
metrics: [error, excess_risk, regret]
trials: 3000

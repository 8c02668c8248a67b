# Castro and Nowak's Figure 3, with rivals: at kappa = 2 active risk falls as 1/n, passive as n^(-2/3).
#   python -m sweep +experiment=castro_nowak_fig3
grid:
  algorithm: [castro_nowak, pba, robbins_monro, epoch_erm, passive]
  channel: tsybakov
  kappa: 2
  mu: 0.5
  n: {from: 100, to: 10000, points: 13, spacing: log}
trials: 4000

# Castro and Nowak's open question: can a learner keep the minimax rate without knowing kappa or mu?
# As tuned here, no learner reads either. The threshold lies where the search puts it, or at 0.3.
#   python -m sweep +experiment=adaptivity
grid:
  algorithm: [pba, castro_nowak, robbins_monro, epoch_erm]
  channel: worst_case
  kappa: [1.5, 2, 3]
  mu: 0.5
  n: {from: 128, to: 4096, points: 6, spacing: log}
target: [uniform, 0.3]
algorithm:
  pba: {alpha: 2*n^-0.5}
  castro_nowak: {alpha: 2*n^-0.5, bins: 1*n^1}
  robbins_monro: {variant: polyak}
trials: 2000

# Boundary fragments: with rho = (d - 1)/smoothness, active and passive risks fall with the
# exponents kappa/(2 kappa + rho - 2) and kappa/(2 kappa + rho - 1) (Castro and Nowak 2008).
#   python -m sweep +experiment=fragments
grid:
  task: fragment
  algorithm: [line_search, passive]
  channel: [bsc, tsybakov]
  p: 0.1
  kappa: 2
  mu: 1
  d: 2
  n: {from: 500, to: 128000, points: 9, spacing: log}
task:
  fragment: {smoothness: [0.5, 1.5]}
trials: 200

# What it costs not to know the noise: second_look against pba that assumes p = 0.1.
# python -m sweep --config-dir examples +experiment=guessed_noise
grid:
  algorithm: [second_look, pba]
  channel: [bsc, lopsided]
  p: [0.1, 0.25]
  d: 1
  n: {from: 50, to: 1000, step: 50}
algorithm:
  pba:
    assumed_p: 0.1
trials: 2000

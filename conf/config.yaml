# Every key of a sweep, with its default. docs/experiments.md explains them.
defaults:
  - cluster: local
  - _self_

grid:
  algorithm: pba
  task: null  # threshold at d = 1, and halfspace above
  channel: null  # the task's own, which is bsc unless its YAML says otherwise
  model: logistic  # on a pool, what learns from the labels
  final_model: null  # what is fitted to the picks and scored; null: the same model
  p: 0.1
  kappa: 2
  mu: 0.5
  d: 1
  n: {from: 10, to: 200, step: 10}

algorithm: {}  # algorithm.<name>.<parameter>; the defaults are in algorithm/<name>.yaml
channel: {}  # channel.<name>.<parameter>
task: {}  # task.<name>.<parameter>
model: {}  # model.<name>.<keyword>

trials: 1000
precision: null
seed: 0
target: uniform
metrics: [error, excess_risk]

estimator: plain
resampling:
  populations: 16
  size: 2000

stop:
  tolerance: null  # a trial then ends when its interval is this narrow, or at the largest grid.n
  delta: 0.05

analysis:
  quantiles: []
  tails: []
  worst: false
  law: null
  n_min: null
  n_max: null
  common_window: false
  expect: null
  figures: 16

out: null  # results/<experiment>
dry_run: false

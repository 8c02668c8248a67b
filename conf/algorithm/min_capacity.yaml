about: Query what tells most about a test label, under the channel's real likelihood.
threshold: algorithms.learners.min_capacity
pool: algorithms.learners.pool.min_capacity
version: 1
knows: shape
anytime: true
takes_model: true
floor: 1.0e-300
parameters:
  cells: 64  # of the posterior's mesh, where the noise depends on the margin
  ridge: null  # on a pool: the logistic model's penalty on the weights; null: 1
  intercept: null  # on a pool; null: on for tables, at d = 1, and where the task's bias is not 0

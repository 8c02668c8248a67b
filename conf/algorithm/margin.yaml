about: Margin or uncertainty sampling on a pool, with a logistic model; the field's usual choice.
pool: algorithms.learners.pool.margin
version: 1
anytime: true
parameters:
  ridge: 1  # the penalty on the weights, which is 1/C in scikit-learn
  intercept: null  # null: on for tables, at d = 1, and where the task's bias is not 0

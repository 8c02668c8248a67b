about: On a pool, ask the point whose two likeliest classes are closest; the field's usual choice.
pool: algorithms.learners.pool.margin
version: 1
anytime: true
takes_model: true
parameters:
  ridge: 1  # the logistic model's penalty on the weights, which is 1/C
  intercept: null  # null: on for tables, at d = 1, and where the task's bias is not 0

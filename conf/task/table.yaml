about: Your own table of numeric features and two classes, as a pool and a test set.
code: algorithms.tasks.table
version: 1
learners: pool
channel: noiseless
reads_table: true  # `build` gets the table at `path` as `data`
parameters:
  path: null  # a CSV or Parquet file
  label: null  # the name of the column of classes; null: the last column
  test: 0.4  # the share of the rows that is held out in each trial
  initial: 0  # random picks at the start; they count in n
  batch: 1  # points that the learner picks before it hears any of their labels

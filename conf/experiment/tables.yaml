# Five strategies with two models, ranked across the four tables that come with scikit-learn.
# Each starts from 10 random labels, and asks 10 at a time up to the 90 that the smallest pool has.
#   python -m sweep +experiment=tables
grid:
  task: table
  algorithm: [passive, margin, entropy, least_confident, coreset]
  model: [logistic, knn]
  n: {from: 10, to: 90, step: 10}
task:
  table:
    path: ["sklearn:iris", "sklearn:wine", "sklearn:breast_cancer", "sklearn:digits"]
    initial: 10
    batch: 10
trials: 30

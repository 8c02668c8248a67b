about: Any query strategy of scikit-activeml on a pool, with any scikit-learn classifier.
pool: algorithms.learners.pool.skactiveml
version: 1
anytime: true
parameters:
  strategy: UncertaintySampling  # a class of skactiveml.pool
  model: LogisticRegression  # a classifier of scikit-learn, or of skactiveml.classifier

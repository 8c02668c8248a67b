about: A random forest of 100 trees.
_target_: sklearn.ensemble.RandomForestClassifier

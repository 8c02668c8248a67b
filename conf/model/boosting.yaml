about: Gradient boosting of 100 small trees.
_target_: sklearn.ensemble.GradientBoostingClassifier

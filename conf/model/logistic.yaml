about: Logistic regression with a unit ridge, as in scikit-learn.
_target_: sklearn.linear_model.LogisticRegression

about: A support vector machine with an RBF kernel.
_target_: sklearn.svm.SVC

about: The vote of the 5 nearest labelled points.
_target_: sklearn.neighbors.KNeighborsClassifier

about: The area under the ROC curve; with more classes, the mean of each against the rest.
code: algorithms.metrics.auc
version: 1

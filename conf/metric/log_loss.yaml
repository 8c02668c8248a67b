about: The mean of −ln(the predicted probability of a test point's class).
code: algorithms.metrics.log_loss
version: 1

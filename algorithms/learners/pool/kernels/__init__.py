"""The numerical work of the pool learners: the fit, and the scans of the pool."""

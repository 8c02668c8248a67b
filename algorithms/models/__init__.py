"""The models that learn from a pool's labels: scikit-learn's, and a fast logistic regression."""

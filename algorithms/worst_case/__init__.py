"""The search of a class of noise for the member on which a learner does worst."""

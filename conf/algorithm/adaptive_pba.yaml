about: Bisection that learns the flip probability, and confirms as confirming_pba does.
threshold: algorithms.learners.adaptive_pba
version: 1
knows: nothing
anytime: true
floor: 1.0e-300

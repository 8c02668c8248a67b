about: Stochastic approximation; the efficient rival at kappa = 2.
threshold: algorithms.learners.robbins_monro
version: 1
knows: level
anytime: true
floor: 1.0e-14
parameters:
  variant: known_slope  # or polyak: average the iterates, and use nothing of the noise
  gain: null  # step t is gain * t^-decay * (label - 1/2); null: 1/mu at kappa = 2, or 1 for polyak
  decay: null  # null: 1 up to kappa = 2, then kappa / (2 kappa - 2); 2/3 for polyak

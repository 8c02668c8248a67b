about: Perceptron reflections on points from a shrinking band; the margin-based rival.
halfspace: algorithms.learners.active_perceptron
version: 1
knows: level
anytime: true
floor: 1.0e-300
parameters:
  band: 0.4  # the band's width, in units of (1 - 2p) * (the bound on the angle) / sqrt(d)
  # The bound halves every patience * (d + 5) / (1 - 2p)^2 labels.
  patience: null  # null: about the least with which runs keep up, from 1.6 to 5

about: Castro and Nowak's posterior sampling on a grid, for unbounded noise.
threshold: algorithms.learners.castro_nowak
version: 1
knows: level
anytime: true
floor: 1.0e-14
guarantee: castro_nowak
parameters:
  tuning: practical  # or theorem, the bins and alpha of Theorem 2 and Lemma 1
  points: 4  # query one of the 4 grid points around the drawn bin, or one of its 2 ends
  bins: null  # these two replace the tuning's values
  alpha: null

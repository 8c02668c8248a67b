about: A boundary that is the graph of a rough function, in the unit cube; d >= 2.
code: algorithms.tasks.fragment
version: 1
parameters:
  smoothness: 0.5  # Hölder's alpha: higher is smoother

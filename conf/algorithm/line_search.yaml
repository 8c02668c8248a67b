about: Bisection on evenly spaced lines across a boundary fragment, and interpolation between them.
fragment: algorithms.learners.fragment.line_search
version: 1
knows: level
parameters:
  lines: null  # rounded to a square grid; null: the number that balances noise and roughness

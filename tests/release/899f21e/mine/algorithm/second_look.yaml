about: Bisection that measures the noise by asking some queries twice.
threshold: second_look.py
knows: nothing  # it is told neither the noise's level nor its shape
anytime: true  # it does not depend on n, so one run serves every n
floor: 1.0e-300  # `line` is exact that far down
parameters:
  every: 8  # one label in this many repeats the query before it

about: Any member of the class (kappa, mu), such as one that worst_case found.
code: algorithms.channels.member
version: 1
axes: [kappa, mu]
parameters:
  epsilon0: null  # the margin past which the floor of the class stops rising
  below: floor  # from the boundary outwards, as in: clean to 0.01 then x4 to 0.1 then floor
  above: floor
  lean: false  # d >= 2: the two sides swap along the boundary, as on uneven
added: [lean]

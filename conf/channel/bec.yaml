about: Each label is erased with probability p, and still paid for.
code: algorithms.channels.bec
version: 1
axes: [p]

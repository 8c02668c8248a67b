about: Each label is flipped with probability p.
code: algorithms.channels.bsc
version: 1
axes: [p]

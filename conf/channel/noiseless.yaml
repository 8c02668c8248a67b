about: Clean labels.
code: algorithms.channels.noiseless
version: 1

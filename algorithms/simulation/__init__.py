"""The trial loop, and everything that sets it up, compiles it and checks it."""

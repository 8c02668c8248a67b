"""The bounds, and the verdict on a curve against them."""

"""Running batches of trials, inline or on Ray, and storing them."""

"""What the tasks `pool` and `table` are made of."""

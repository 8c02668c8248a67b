"""How `min_capacity` finds the query that tells most about a test label."""

"""The tables that the public calls return."""

"""What learners keep of their labels. The public `line` and `circle` lie one folder up."""

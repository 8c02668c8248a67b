"""What people read: the terminal, the figures, LaTeX and the page."""

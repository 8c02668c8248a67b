"""report.html: its template, its style, its script and the commands that it shows."""

"""Writing a record as an HTML page for people, and as an argument graph for other tools."""

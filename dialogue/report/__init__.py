"""A record as a page for people, and as an argument graph for other tools."""

"""What the report shows of a plan dialogue."""

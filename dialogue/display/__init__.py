"""What a report shows, as plain data. Each game fills it in, and the `report` package draws it."""

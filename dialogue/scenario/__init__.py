"""The scenario file, read into each agent's model, values and norms."""

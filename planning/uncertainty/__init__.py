"""Durations that nobody controls: what can be guaranteed in spite of them, and how likely a plan is to end on time."""

"""Experiments: run a grid of dialogues in parallel, and summarise the results with confidence intervals."""

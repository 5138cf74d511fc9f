"""Moves, the one referee, the record, and the rules of the plan dialogue."""

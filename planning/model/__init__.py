"""Immutable domains, problems, expressions and plans, with exact times."""

"""Putting other terms in place of the variables of a condition that is not ground."""

from planning.model.ground import substituted

__all__ = ["substituted"]

"""This module has moved, and goes when its last importer has followed."""

from planning.timing.trace import WindowConditions

__all__ = ["WindowConditions"]

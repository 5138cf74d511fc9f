"""This module has moved, and goes when its last importer has followed."""

from planning.timing.progress import broken_steps

__all__ = ["broken_steps"]

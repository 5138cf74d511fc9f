"""This module has moved, and goes when its last importer has followed."""

from planning.timing.rescheduling import at_other_times

__all__ = ["at_other_times"]

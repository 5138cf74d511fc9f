"""This module has moved, and goes when its last importer has followed."""

from planning.timing.flexibility import Schedule

latest_starts = Schedule.latest_starts

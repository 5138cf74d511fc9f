"""This module has moved, and goes when its last importer has followed."""

from dialogue.games.handover.agreement import handover_timetable

__all__ = ["handover_timetable"]

"""A plan's temporal network: windows, what-ifs and rescheduling."""

from planning.timing.flexibility import NoSchedule, Schedule, Window, schedule
from planning.timing.mending import earliest_starts, reschedule

__all__ = ["NoSchedule", "Schedule", "Window", "earliest_starts", "reschedule", "schedule"]

"""A plan's temporal network: windows, what-ifs and rescheduling."""

from planning.timing.flexibility import NoSchedule, Schedule, Window, schedule
from planning.timing.rescheduling import reschedule

__all__ = ["NoSchedule", "Schedule", "Window", "reschedule", "schedule"]

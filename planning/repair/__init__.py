"""Repairing a plan while it runs. `repairing` has the algorithm."""

from planning.repair.repairing import Repair, repair_after, repair_plan

__all__ = ["Repair", "repair_after", "repair_plan"]

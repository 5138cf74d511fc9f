"""Repairing a plan while it runs. `repairing` has the algorithm."""

from planning.repair.repairing import repair_after, repair_plan
from planning.repair.result import Repair

__all__ = ["Repair", "repair_after", "repair_plan"]

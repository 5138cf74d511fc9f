"""The one search for plans, `Planner.solve`. It gives a library: plans with different actions, best first."""

from planning.library.budget import Budget
from planning.library.library import Interrupted, Library
from planning.library.planner import Planner, plan_library
from planning.library.restriction import Restriction
from planning.library.storage import read_library, write_library

__all__ = [
    "Budget",
    "Interrupted",
    "Library",
    "Planner",
    "Restriction",
    "plan_library",
    "read_library",
    "write_library",
]

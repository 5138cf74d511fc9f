"""Plan libraries: several plans with different actions for one task, best first."""

from planning.library.library import Interrupted, Library
from planning.library.planner import Planner, plan_library
from planning.library.storage import read_library, write_library

__all__ = ["Interrupted", "Library", "Planner", "plan_library", "read_library", "write_library"]

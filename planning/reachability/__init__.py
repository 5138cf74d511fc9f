"""What can happen in a task when deletes are ignored, and why everything else cannot."""

from planning.reachability.explanations import blockers, unprovided, unsolvable, unworkable
from planning.reachability.exploration import Reachable, reachable

__all__ = ["Reachable", "blockers", "reachable", "unprovided", "unsolvable", "unworkable"]

"""What can happen in a task when deletes are ignored, and why everything else cannot."""

from planning.reachability.blockers import blockers, unprovided, unsolvable
from planning.reachability.exploration import Reachable, reachable
from planning.reachability.steps import unworkable

__all__ = ["Reachable", "blockers", "reachable", "unprovided", "unsolvable", "unworkable"]

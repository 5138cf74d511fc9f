"""The result of a repair."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from planning.library.library import SearchStatus
from planning.model.plan import Call, Plan, Step


class MovedStep(NamedTuple):
    """A step whose start or duration has changed. `step` is its number in the old plan."""

    step: int
    old: Step
    new: Step


@dataclass(frozen=True)
class Repair:
    """The result of a repair. `plan` is the whole plan from time 0, if one was found.

    `started` has the old numbers of the steps that had started. `failed` has those of the running steps that the
    news broke. They count as not begun, and are not among the `started`.
    """

    outcome: SearchStatus
    because: tuple[str, ...]
    plan: Plan | None = None
    started: tuple[int, ...] = ()
    moved: tuple[MovedStep, ...] = ()
    added: tuple[Call, ...] = ()
    dropped: tuple[Call, ...] = ()
    failed: tuple[int, ...] = ()

    def as_json(self) -> dict[str, Any]:
        moved = [
            {"step": step, "action": str(old.action), "old_start": old.start, "start": new.start}
            | {"old_duration": old.duration, "duration": new.duration}
            for step, old, new in self.moved
        ]
        return {
            "outcome": self.outcome,
            "plan": self.plan.as_json() if self.plan else None,
            "started": self.started,
            "failed": self.failed,
            "moved": moved,
            "added": list(map(str, self.added)),
            "dropped": list(map(str, self.dropped)),
            "because": self.because,
        }

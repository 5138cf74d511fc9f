"""What a game in which the parties keep their steps private must offer, for questions about its result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from dialogue.scenario.model import Party
from planning.model.plan import Plan
from planning.model.task import Task


@dataclass(frozen=True, eq=False)
class OwnPlan:
    """An agent's version of the agreed plan, as its folder has it, and the `task` in which it works.

    `handovers` has, for each of its steps that is a handover, the number of that handover.
    """

    party: Party
    task: Task
    plan: Plan
    handovers: Mapping[int, int]


class PrivateSteps(Protocol):
    def task_for(self, reader: str | None, plans: Mapping[str, OwnPlan]) -> Task:
        """The reader's task, with what the record and these `plans` tell of the others' times.

        With no reader, it is the task of the handovers alone.
        """

    def reasons_to_tell(self, agreed: OwnPlan, task: Task, plan: Plan) -> Sequence[str]:
        """Why the others must hear of it, if the party finds `task` to be true and follows `plan`."""

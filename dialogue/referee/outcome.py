"""What the outcomes of all games have in common."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from dialogue.referee.record import Record
from dialogue.referee.timetable import Assignment, Rearrangement, assignments, earlier_step
from dialogue.scenario.earlier import EarlierStep
from planning.model.plan import Plan
from planning.model.task import Task
from planning.simulation.simulator import with_own_durations


@dataclass(frozen=True, eq=False)
class GameOutcome:
    """The result of a dialogue. Each game extends this class, and overrides the properties that it has."""

    record: Record
    scenario: Any = field(default=None, init=False, repr=False)
    """The input of the dialogue, if it was held in this process."""
    is_one_side: bool = field(default=False, init=False, repr=False)
    """Whether the other agents ran in other processes."""

    @property
    def agreed(self) -> bool:
        return False

    @property
    def out_of_time(self) -> bool:
        """Whether there is no agreement, but more time might have brought one."""
        return not self.agreed and bool(self.record.final_state().floor)

    @property
    def plan(self) -> Plan | None:
        """The agreed plan, if there is one."""
        return None

    @property
    def makespan(self) -> Fraction | None:
        """When the agreed work ends."""
        return None if self.plan is None else self.plan.makespan

    @property
    def models(self) -> Mapping[str, Task]:
        """The final model of each agent that ran in this process."""
        return {}

    @property
    def counts(self) -> Mapping[str, Any]:
        """The columns that this game fills in an experiment's row."""
        return {}

    @property
    def performers(self) -> Sequence[str | None]:
        """The agent that carries out each step of the agreed plan, or None for a step that all carry out together."""
        return [None] * len(self.plan.steps) if self.plan else []

    @property
    def timetable(self) -> Sequence[Assignment]:
        """The agreed plan, with a title and a performer for each step."""
        return assignments(self.plan, self.performers) if self.plan else []

    @property
    def rearrangement(self) -> Rearrangement | None:
        """What has changed, if the agents met again over a running plan, and agreed."""
        return None

    @property
    def earlier_meetings(self) -> int:
        """How often the agents had met over this work before."""
        if earlier := self.record.context.earlier:
            return earlier.meetings
        return 1 if self.rearrangement else 0

    @property
    def earlier_steps(self) -> Sequence[EarlierStep]:
        """The steps of the plans that the agents had agreed before they met again."""
        if earlier := self.record.context.earlier:
            return earlier.steps
        return [earlier_step(one) for one in change.old] if (change := self.rearrangement) else ()

    def plan_for(self, agent: str) -> Plan | None:
        """The agreed plan with the durations of this agent's final model."""
        return with_own_durations(self.models[agent], self.plan).plan if self.plan else None

    def part_for(self, agent: str) -> Plan | None:
        """The agent's own steps, in a game that keeps them out of the agreed plan."""
        return None

    def as_json(self) -> dict[str, Any]:
        """The result as `--json` prints it, with its numbers still exact."""
        return {"agreed": self.agreed, "moves": [move.as_json() for move in self.record.moves]}

"""What the outcomes of all games have in common."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from dialogue.referee.record import Record
from planning.model.plan import Plan
from planning.model.task import Task
from planning.simulation.simulator import with_own_durations


@dataclass(frozen=True, eq=False)
class GameOutcome:
    """The result of a dialogue. Each game extends this class, and overrides the properties that it has."""

    record: Record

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

    def plan_for(self, agent: str) -> Plan | None:
        """The agreed plan with the durations of this agent's final model."""
        return with_own_durations(self.models[agent], self.plan).plan if self.plan else None

    def part_for(self, agent: str) -> Plan | None:
        """The agent's own steps, in a game that keeps them out of the agreed plan."""
        return None

    def as_json(self) -> dict[str, Any]:
        """The result as `--json` prints it, with its numbers still exact."""
        return {"agreed": self.agreed, "moves": [move.as_json() for move in self.record.moves]}

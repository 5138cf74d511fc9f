"""The outcome of a negotiation over steps."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from dialogue.games.negotiation.deadlock import no_deal_lines
from dialogue.games.negotiation.deals.protocol import Bargain, Reason
from dialogue.referee.outcome import GameOutcome
from dialogue.support.clock import moment
from planning.model.plan import Plan
from planning.model.task import Task


@dataclass(frozen=True, eq=False)
class Deal(GameOutcome):
    """The result of `bargain`.

    `tasks` are the agents' final models, each with its own goal. An agreed plan is valid in both. `cut_short` says
    that a limit stopped the search for a deal.
    """

    state: Bargain = field(repr=False)
    tasks: Mapping[str, Task] = field(repr=False)
    cut_short: bool = False

    @property
    def out_of_time(self) -> bool:
        return self.cut_short and not self.agreed

    @property
    def models(self) -> Mapping[str, Task]:
        return self.tasks

    @property
    def agreed(self) -> bool:
        return self.state.agreed is not None

    @property
    def plan(self) -> Plan | None:
        return self.state.agreed.plan if self.state.agreed else None

    @property
    def performers(self) -> list[str | None]:
        return [step.by for step in self.state.agreed.steps] if self.state.agreed else []

    @property
    def goals_named(self) -> dict[str, list[str]]:
        """The goals that each agent revealed."""
        named: dict[str, list[str]] = {agent: [] for agent in self.record.context.agents}
        for move in self.record.moves:
            if isinstance(move.content, Reason) and move.content.scheme:
                named[move.speaker].append(move.content.scheme.goal)
        return named

    def as_json(self) -> dict[str, Any]:
        plan = self.plan.as_json() if self.plan else None
        for step, by in zip(plan["steps"] if plan else (), self.performers, strict=True):
            step["by"] = by
        return {
            "agreed": self.agreed,
            "out_of_time": self.out_of_time,
            "plan": plan,
            "goals_named": self.goals_named,
            "commitments": {agent: store.as_json() for agent, store in self.state.stores.items()},
            "moves": [move.as_json() for move in self.record.moves],
        }

    def summary(self) -> str:
        if self.plan is None:
            verdict = "No deal within the limits." if self.out_of_time else "No deal."
            return "\n".join([verdict, *no_deal_lines(self.record.moves)])
        width = max(map(len, self.record.context.agents))
        rows = (f"  {by:{width}}  {step}" for by, step in zip(self.performers, self.plan.steps, strict=True))
        return "\n".join([f"A deal, which ends at {moment(self.plan.makespan)}.", *rows])

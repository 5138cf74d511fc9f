"""Holding a negotiation between the two agents of a scenario, and the deal that came of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from dialogue.games.negotiation.deals.dealer import MAX_BIDS, Dealer
from dialogue.games.negotiation.deals.protocol import DEALS, Bargain, Reason
from dialogue.referee.move import Context
from dialogue.referee.record import Record, converse
from dialogue.scenario.model import Scenario
from dialogue.support.search import Search
from planning.errors import UsageError
from planning.model.numbers import decimal
from planning.model.plan import Plan
from planning.model.task import Task
from planning.simulation.simulator import with_own_durations


@dataclass(frozen=True, eq=False)
class Deal:
    """`models` are what the agents believe at the end, each with its own goal. An agreed plan is valid in both.

    `out_of_time` says that there is no deal, but that a limit cut the search for one short.
    """

    record: Record
    state: Bargain = field(repr=False)
    models: Mapping[str, Task] = field(repr=False)
    out_of_time: bool = False

    @classmethod
    def of(cls, record: Record, state: Bargain, dealers: Mapping[str, Dealer]) -> "Deal":
        limited = (
            bool(state.floor)
            or len(state.tried) >= MAX_BIDS
            or any(dealer.cut_short for dealer in dealers.values())
        )
        models = {name: dealer.belief_state.task for name, dealer in dealers.items()}
        return cls(record, state, models, limited and state.agreed is None)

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

    def plan_for(self, agent: str) -> Plan | None:
        """The agreed plan with the durations of this agent's final model."""
        return with_own_durations(self.models[agent], self.plan).plan if self.plan else None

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
            return "No deal within the limits." if self.out_of_time else "No deal."
        width = max(map(len, self.record.context.agents))
        rows = (f"  {by:{width}}  {step}" for by, step in zip(self.performers, self.plan.steps, strict=True))
        return "\n".join([f"A deal, which ends at {decimal(self.plan.makespan, 3)}.", *rows])


def bargain(
    scenario: Scenario,
    *,
    starter: str | None = None,
    plain: bool = False,
    time_limit: float = 60,
    seed: int = 0,
    engines: Sequence[str] = (),
) -> Deal:
    """Let two agents look for one plan that reaches the goals of both, without pooling those goals.

    With `plain` they only trade proposals, and give no reasons.
    """
    if len(scenario.agents) != 2:
        raise UsageError(
            f"A negotiation is between two agents, not {len(scenario.agents)}. Use argue for more."
        )
    opener = scenario.party(starter or scenario.agents[0]).name
    with Search(time_limit, seed, engines) as search:
        dealers = {name: Dealer(scenario.party(name), search, plain=plain) for name in scenario.agents}
        record, state = converse(
            Context(DEALS.name, scenario.agents, opener, scenario.proposers), dealers, search.limit
        )
    return Deal.of(record, state, dealers)

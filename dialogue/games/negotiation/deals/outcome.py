"""What the final state of a negotiation over steps gives to its outcome."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from dialogue.games.negotiation.deadlock import causes
from dialogue.games.negotiation.deals.protocol import Bargain, Reason
from dialogue.games.negotiation.outcome import last_refusals
from dialogue.referee.findings import Agreement
from dialogue.referee.outcome import GameOutcome
from dialogue.referee.timetable import Timetable, assignments
from dialogue.scenario.belief_state import BeliefState


@dataclass(frozen=True, eq=False)
class Deal(GameOutcome):
    """The result of `bargain`. Each agent's final model has its own goal, and an agreed plan is valid in both."""

    agreed_word, failed_word = "A deal", "No deal"
    limit_word = "the limits"  # The number of bids is limited too.

    state: Bargain = field(repr=False)
    belief_states: Mapping[str, BeliefState] = field(repr=False)
    cut_short: bool = False

    @cached_property
    def entry(self) -> Agreement | None:
        if (deal := self.state.agreed) is None:
            return None
        proponent = self.state.other(self.record.moves[-1].speaker)  # The last move accepts the deal.
        return Agreement(deal, proponent, deal.plan, {})

    @cached_property
    def agreed_steps(self) -> Timetable:
        if (deal := self.state.agreed) is None:
            return Timetable()
        performers = [step.by for step in sorted(deal.steps, key=lambda step: step.start)]
        return Timetable.first(assignments(deal.plan, performers))

    @property
    def details(self) -> list[str]:
        return [] if self.agreed else list(last_refusals(self.record))

    @property
    def obstacles(self) -> list[str]:
        return [] if self.agreed else list(causes(self.record.moves))

    @property
    def goals_named(self) -> dict[str, list[str]]:
        """The goals that each agent revealed."""
        named: dict[str, list[str]] = {agent: [] for agent in self.record.context.agents}
        for move in self.record.moves:
            if isinstance(move.content, Reason) and move.content.scheme:
                named[move.speaker].append(move.content.scheme.goal)
        return named

    def as_json(self) -> dict[str, Any]:
        stores = {agent: store.as_json() for agent, store in self.state.stores.items()}
        return super().as_json() | {"goals_named": self.goals_named, "commitments": stores}

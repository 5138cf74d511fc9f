"""What the final state of a dialogue with formulas gives to its outcome."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from dialogue.argumentation.formulas import Formula
from dialogue.games.negotiation.deadlock import causes, refused_offers
from dialogue.games.negotiation.performatives import Exchange
from dialogue.referee.outcome import GameOutcome
from dialogue.referee.record import Record


@dataclass(frozen=True, eq=False)
class NegotiationOutcome(GameOutcome):
    """The result of `negotiate`. `state` is the final public state.

    `conclusion` is the side of the topic that both agents ended on. `intentions` says, for each agent that ran in this
    process, which of its intentions it can now meet.
    """

    state: Exchange = field(repr=False)
    conclusion: Formula | None
    intentions: Mapping[str, Mapping[Formula, bool]]

    @property
    def is_trade(self) -> bool:
        return self.state.setting.kind == "negotiation"

    @property
    def agreed(self) -> bool:
        """Whether the agents share a conclusion. In a negotiation, whether they traded or had no need to."""
        if not self.is_trade:
            return self.conclusion is not None
        # A record alone does not show the intentions, so it cannot show that no trade was needed.
        are_met = bool(self.intentions) and all(all(met.values()) for met in self.intentions.values())
        return self.state.trades > 0 or are_met

    @property
    def headline(self) -> str:
        if not self.is_trade:
            return (
                f"Agreed: {self.conclusion}" if self.agreed else f"No agreement on {self.state.setting.topic}"
            )
        if self.agreed:
            return "A deal" if self.state.trades else "No deal is needed"
        return "No deal" if self.intentions or refused_offers(self.record.moves) else "Nothing changed hands"

    @property
    def details(self) -> list[str]:
        if not self.is_trade:
            return []
        lines = []
        for agent, met in self.intentions.items():
            held = ", ".join(sorted(map(str, self.state.holds[agent]))) or "nothing"
            reach = (f"; {'can' if ok else 'cannot'} reach {intention}" for intention, ok in met.items())
            lines.append(f"{agent} holds {held}{''.join(reach)}.")
        return lines if self.agreed else [*lines, *last_refusals(self.record)]

    @property
    def obstacles(self) -> list[str]:
        return list(causes(self.record.moves)) if self.is_trade and not self.agreed else []

    def as_json(self) -> dict[str, Any]:
        return super().as_json() | {
            "conclusion": self.conclusion and str(self.conclusion),
            "holds": {agent: sorted(map(str, held)) for agent, held in self.state.holds.items()},
            "intentions": {a: {str(i): ok for i, ok in met.items()} for a, met in self.intentions.items()},
            "commitments": {agent: store.as_json() for agent, store in self.state.stores.items()},
        }


def last_refusals(record: Record) -> Iterator[str]:
    """Lines on the last offer that each agent refused, and on its last reason for that."""
    last = {each.refusal.speaker: each for each in refused_offers(record.moves)}
    for agent, refused in last.items():
        yield f"{agent} {refused.clause}"
        if refused.reasons:
            yield f'  It said: "{refused.reasons[-1].text}"'

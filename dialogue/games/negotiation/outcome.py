"""The outcome of a dialogue between two agents with formulas."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dialogue.argumentation.formulas import Formula
from dialogue.games.negotiation.deadlock import no_deal_lines
from dialogue.games.negotiation.performatives import Exchange
from dialogue.referee.outcome import GameOutcome


@dataclass(frozen=True)
class NegotiationOutcome(GameOutcome):
    """The result of `negotiate`.

    `conclusion` is the side of the topic that both agents ended on. `intentions` says, for each agent, which of its
    intentions it can now meet.
    """

    state: Exchange
    conclusion: Formula | None
    intentions: Mapping[str, Mapping[Formula, bool]]

    @property
    def agreed(self) -> bool:
        """Whether the agents share a conclusion. In a negotiation, whether they traded or had no need to."""
        if self.state.setting.kind != "negotiation":
            return self.conclusion is not None
        return self.state.trades > 0 or all(all(met.values()) for met in self.intentions.values())

    def as_json(self) -> dict[str, Any]:
        return {
            "agreed": self.agreed,
            "conclusion": self.conclusion and str(self.conclusion),
            "holds": {agent: sorted(map(str, held)) for agent, held in self.state.holds.items()},
            "intentions": {a: {str(i): ok for i, ok in met.items()} for a, met in self.intentions.items()},
            "commitments": {agent: store.as_json() for agent, store in self.state.stores.items()},
            "moves": [move.as_json() for move in self.record.moves],
        }

    def summary(self) -> str:
        setting = self.state.setting
        if setting.kind != "negotiation":
            return f"Agreed: {self.conclusion}." if self.conclusion else f"No agreement on {setting.topic}."
        lines = ["A deal." if self.state.trades else "No deal is needed." if self.agreed else "No deal."]
        for agent, met in self.intentions.items():
            held = ", ".join(sorted(map(str, self.state.holds[agent]))) or "nothing"
            reach = (f"; {'can' if ok else 'cannot'} reach {intention}" for intention, ok in met.items())
            lines.append(f"  {agent} holds {held}{''.join(reach)}.")
        return "\n".join([*lines, *([] if self.agreed else no_deal_lines(self.record.moves))])

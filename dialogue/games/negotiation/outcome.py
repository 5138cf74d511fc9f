"""Holding a dialogue between two negotiators, and what came of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dialogue.argumentation.conflicts import TOO_TANGLED
from dialogue.argumentation.formulas import Formula
from dialogue.games.negotiation.agents import Debater, Haggler, Trader, conclusion
from dialogue.games.negotiation.performatives import PERFORMATIVES, Exchange, Setting
from dialogue.games.negotiation.reader import Negotiation
from dialogue.referee.move import Context
from dialogue.referee.record import Record, converse
from dialogue.support.wire import to_json
from planning.errors import UsageError, suggestion
from planning.limits import TimeLimit


@dataclass(frozen=True)
class NegotiationOutcome:
    """`conclusion` is the side of the topic that both ended on. `intentions` says which ones each can now meet."""

    record: Record
    state: Exchange
    conclusion: Formula | None
    intentions: Mapping[str, Mapping[Formula, bool]]

    @property
    def agreed(self) -> bool:
        """Whether they share a conclusion; in a negotiation, whether they traded or had no need to."""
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
        if self.state.setting.kind != "negotiation":
            return (
                f"Agreed: {self.conclusion}."
                if self.conclusion
                else f"No agreement on {self.state.setting.topic}."
            )
        lines = ["A deal." if self.state.trades else "No deal is needed." if self.agreed else "No deal."]
        for agent, met in self.intentions.items():
            held = ", ".join(sorted(map(str, self.state.holds[agent]))) or "nothing"
            ends = "".join(
                f"; {'can' if ok else 'cannot'} reach {intention}" for intention, ok in met.items()
            )
            lines.append(f"  {agent} holds {held}{ends}.")
        return "\n".join(lines)


def opener(agents: tuple[str, ...], starter: str | None) -> str:
    if starter is not None and starter not in agents:
        raise UsageError(f"There is no agent {starter}.{suggestion(starter, agents)}")
    return starter or agents[0]


def negotiation_context(negotiation: Negotiation, starter: str | None) -> Context:
    agents, topic = negotiation.agents, negotiation.topic
    holds = {name: tuple(sorted(map(str, agent.holds))) for name, agent in agents.items() if agent.holds}
    setting = to_json(Setting(negotiation.kind, topic and str(topic), holds))
    return Context(PERFORMATIVES.name, tuple(agents), opener(tuple(agents), starter), options=setting)


def negotiate(
    negotiation: Negotiation, *, starter: str | None = None, plain: bool = False, time_limit: float = 60
) -> NegotiationOutcome:
    """Hold the dialogue. The first agent opens unless `starter` says otherwise. Raises `OutOfTime`.

    With `plain` the agents of a negotiation only trade proposals, and give no reasons.
    """
    agents, topic = negotiation.agents, negotiation.topic
    if plain and negotiation.kind != "negotiation":
        raise UsageError(f"Plain proposals are for a negotiation, not for {negotiation.kind}.")
    context = negotiation_context(negotiation, starter)
    kind = Debater if topic else Haggler if plain else Trader
    speakers = {name: kind(agent) for name, agent in agents.items()}
    with TimeLimit(time_limit, message=TOO_TANGLED):
        record, state = converse(context, speakers)
        intentions = {
            name: {aim: speaker.attend(state).may_accept(aim) for aim in agents[name].intends}
            for name, speaker in speakers.items()
        }
    return NegotiationOutcome(record, state, topic and conclusion(state, record.moves), intentions)

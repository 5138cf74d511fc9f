"""Settling beliefs: all state their positions, and those who are outweighed concede."""

from collections.abc import Iterable
from dataclasses import replace

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.settlement import Settlement
from dialogue.games.plan.protocol.state import Duty, PlanState, Turn


def stating(state: PlanState, agent: str, beliefs: Iterable[Belief]) -> PlanState:
    """The game with the agent's positions added to the inquiry. A belief is settled only once."""
    fresh = {
        belief.about: {**state.inquiry.get(belief.about, {}), agent: belief}
        for belief in beliefs
        if state.rules.revises and belief.about not in state.settled
    }
    return replace(state, inquiry={**state.inquiry, **fresh}) if fresh else state


def unstated(state: PlanState, agent: str) -> list[str]:
    """The beliefs being settled on which the agent has yet to take a position."""
    return [about for about, positions in state.inquiry.items() if agent not in positions]


def settlements(state: PlanState) -> list[Settlement]:
    """What the positions stated so far come to."""
    return [
        Settlement(about, dict(sorted(positions.items())))
        for about, positions in sorted(state.inquiry.items())
    ]


def outweighed(state: PlanState, agent: str) -> list[Settlement]:
    """The settlements, made or about to be, that go against a claim to which the agent is still committed."""
    store = state.commitments[agent]
    pending = [s for s in settlements(state) if all(other in s.positions for other in state.present)]
    found = pending or [state.settled[about] for about in sorted(store) if about in state.revised_at]
    return [s for s in found if s.about in store and store[s.about] != s.final(agent).claim]


def pursue(state: PlanState) -> PlanState:
    """Call on whoever has not yet spoken; once all have, settle, and call on the outweighed to concede."""
    silent = [agent for agent in sorted(state.present) if unstated(state, agent)]
    if silent:
        return state.then(*(Turn(agent, Duty.STATE) for agent in silent))
    news = settlements(state)
    losers = [Turn(agent, Duty.CONCEDE) for agent in sorted(state.present) if outweighed(state, agent)]
    moved = [agent for agent in state.present if any(settlement.moved(agent) for settlement in news)]
    if moved:
        state = state.changed_for(*moved)
    revised = {s.about: state.epoch for s in news if any(map(s.moved, moved))}
    return replace(
        state.then(*losers),
        inquiry={},
        news=state.news + tuple(news),
        settled=state.settled.update({settlement.about: settlement for settlement in news}),
        revised_at=state.revised_at.update(revised),
        ties=state.ties + tuple(settlement for settlement in news if settlement.tied),
    )

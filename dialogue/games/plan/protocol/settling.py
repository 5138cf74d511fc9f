"""Settling beliefs: all agents state their positions, and those whose claims are outweighed concede."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.settlement import Settlement
from dialogue.games.plan.protocol.state import Duty, PlanState


def stating(state: PlanState, agent: str, beliefs: Iterable[Belief]) -> PlanState:
    """The state with the agent's positions added to the inquiry. A belief is settled only once."""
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
    """The settlements that follow from the positions stated so far."""
    return [Settlement(about, dict(sorted(said.items()))) for about, said in sorted(state.inquiry.items())]


def outweighed(state: PlanState, agent: str) -> list[Settlement]:
    """The settlements, made or about to be, that go against a claim to which the agent is still committed."""
    store = state.commitments[agent]
    pending = [s for s in settlements(state) if all(other in s.positions for other in state.present)]
    found = pending or [state.settled[about] for about in sorted(store) if about in state.revised_at]
    return [s for s in found if s.about in store and store[s.about] != s.final(agent).claim]


def outweighed_after(state: PlanState, agent: str, beliefs: Sequence[Belief]) -> list[Settlement]:
    """The settlements that would go against the agent if it stated these beliefs now."""
    claims = {belief.about: belief.claim for belief in beliefs}
    return outweighed(stating(state, agent, beliefs).committing(agent, claims), agent)


def continue_inquiry(state: PlanState) -> PlanState:
    """Give a turn to each agent that has not stated its positions.

    If all have stated them, settle the beliefs, and give each outweighed agent a turn to concede.
    """
    if silent := [agent for agent in sorted(state.present) if unstated(state, agent)]:
        return state.calling_on(silent, Duty.STATE)
    fresh = settlements(state)
    losers = [agent for agent in sorted(state.present) if outweighed(state, agent)]
    moved = [agent for agent in state.present if any(settlement.moved(agent) for settlement in fresh)]
    if moved:
        state = state.changed_for(*moved)
    revised = {s.about: state.epoch for s in fresh if any(map(s.moved, moved))}
    return replace(
        state.calling_on(losers, Duty.CONCEDE),
        inquiry={},
        just_settled=state.just_settled + tuple(fresh),
        settled=state.settled.update({settlement.about: settlement for settlement in fresh}),
        revised_at=state.revised_at.update(revised),
        ties=state.ties + tuple(settlement for settlement in fresh if settlement.tied),
    )

"""The order of turns in a plan dialogue: who speaks next when nobody owes a reply."""

from dataclasses import replace

from dialogue.games.plan.protocol.selection import (
    all_ranked,
    choice_so_far,
    classic_choice,
    fair_choice,
    fallbacks,
)
from dialogue.games.plan.protocol.settling import continue_inquiry, stating
from dialogue.games.plan.protocol.state import Duty, Entry, PlanState, Turn, timing_key
from dialogue.referee.move import Move

MAX_ROUNDS = 1000
MAX_AMENDINGS = 50
MAX_IDLE_ROUNDS = 1
"""After this many refining rounds without progress there is one last round. Its searches may use all the time left."""


def advance(state: PlanState) -> PlanState:
    """The state with the floor given to the next speaker, or to nobody if the dialogue is over."""
    # One agent alone has nobody to agree with, unless another has yet to enter.
    if len(state.present) < 2 and not state.closed and not any(t.duty is Duty.ENTER for t in state.agenda):
        state = _close(state, None)
    while not state.agenda and not state.closed:
        state = state.rules.next_turns(state)
    if state.mending and not any(
        turn.agent == state.mending.agent or turn.duty is Duty.WEIGH for turn in state.agenda
    ):
        state = replace(state, mending=None)  # Its agent has left, or has lost its turn.
    return replace(state, floor=(state.turn.agent,) if state.agenda else ())


def fair_turns(state: PlanState) -> PlanState:
    """The next turns under the fair rules.

    In each round all agents propose their plans. Then the plans are evaluated, and requests for help are answered.
    Once a plan is chosen, agents take turns to better it. Only the proposing goes in speaking order, and no model
    changes during it. The rest goes in order of content and of name, so the outcome cannot depend on who starts.
    """
    if state.inquiry:
        return continue_inquiry(state)

    # Finish with the plan in focus before another is evaluated.
    if waiting := [entry for entry in state.live_entries if not state.accepts(entry)]:
        first = min(waiting, key=lambda entry: (entry.number != state.focus, timing_key(entry.plan)))
        return _next_evaluation(state, first)
    state = replace(state, focus=None)

    if state.requests:
        request, *rest = sorted(state.requests, key=lambda move: move.speaker)
        state = stating(replace(state, requests=tuple(rest)), request.speaker, request.content.beliefs)
        return state.then(*(Turn(agent, Duty.HELP, None, request) for agent in state.others(request.speaker)))

    # Some model has changed in this round. Agents may now prefer other plans, so all backing starts afresh.
    if state.epoch > state.round_epoch:
        for number in state.live:
            state = state.with_entry(number, backers=frozenset())
        return _next_round(replace(state, progress=True))
    if not fallbacks(state):
        return _next_round(state)

    # Some plan has everyone's backing. Rankings are needed only if there is a choice.
    if len(state.accepted) == 1:
        return _next_amending(state, state.accepted[0])
    if not all_ranked(state):
        return state.then(*(Turn(agent, Duty.RANK) for agent in state.present))
    return _next_amending(state, fair_choice(state))


def _next_amending(state: PlanState, chosen: Entry) -> PlanState:
    """Give each amender a turn to better the chosen plan. Agree on it if their last turns brought no proposal."""
    amenders = sorted(state.amenders.intersection(state.present, state.context.proposers))
    if not amenders or (state.standing and not state.progress) or state.amendings == MAX_AMENDINGS:
        return _close(state, chosen)
    state = replace(state, standing=chosen.number, progress=False, amendings=state.amendings + 1)
    return state.then(*(Turn(agent, Duty.AMEND, chosen.number) for agent in amenders))


def _next_evaluation(state: PlanState, entry: Entry) -> PlanState:
    """Give a turn to the next agent that has not accepted the entry, starting with its proponent."""
    agent = next(a for a in (entry.proponent, *state.others(entry.proponent)) if a not in entry.offers)
    duty = Duty.RECONSIDER if agent == entry.proponent else Duty.EVALUATE
    return replace(state, focus=entry.number).then(Turn(agent, duty, entry.number))


def _next_round(state: PlanState) -> PlanState:
    """Start a round of proposing, or close the dialogue if more rounds cannot help."""
    stalled = state.round > 0 and not state.progress
    if state.round == MAX_ROUNDS or (stalled and state.idle == MAX_IDLE_ROUNDS):
        return _close(state, None)
    return replace(
        state.then(*(Turn(agent, Duty.TABLE) for agent in state.present)),
        round=state.round + 1,
        round_epoch=state.epoch,
        rankings={},
        standing=None,
        progress=False,
        refining=stalled or (state.refining and not state.accepted),
        idle=state.idle + state.refining if stalled else 0,
    )


def classic_turns(state: PlanState) -> PlanState:
    """The next turns under the classic rules.

    The starter proposes until a plan is accepted or it has no plan left. Then the other agent proposes, once.
    """
    starter, other = state.present
    if waiting := [entry for entry in state.live_entries if not state.accepts(entry)]:
        return _next_evaluation(state, waiting[0])
    state = replace(state, focus=None)
    if state.alternative_asked:
        return _close(state, classic_choice(state.accepted) if state.accepted else None)
    # Round 0 is the opening. After it, no progress means that the starter had no plan left.
    if state.round and (state.accepted or not state.progress):
        state = replace(state, alternative_asked=True, round=state.round + 1)
        return state.then(Turn(other, Duty.ASK_ALTERNATIVE), Turn(other, Duty.TABLE))
    return replace(state, round=state.round + 1, progress=False).then(Turn(starter, Duty.TABLE))


def _close(state: PlanState, agreed: Entry | None) -> PlanState:
    agenda = tuple(Turn(agent, Duty.LEAVE) for agent in state.present)
    return replace(state, agenda=agenda, closed=True, agreed=agreed.number if agreed else None, focus=None)


def close_early(state: PlanState, move: Move) -> PlanState:
    """End the dialogue at once, as the speaker has no time left. If all accept some plan, one such plan is agreed."""
    if state.closed:
        return replace(state, agenda=())
    state = _close(state, choice_so_far(state))
    return replace(state, agenda=(), cut_short=True, out_of_time=state.agreed is None)

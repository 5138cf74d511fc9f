"""The locutions of the plan dialogue: what each one does, and at the end the table that the referee applies.

An effect takes the state before a move, and returns the state after it.
"""

from collections.abc import Callable
from dataclasses import replace

from rpds import HashTrieMap

from dialogue.beliefs.claims import StatedNorm
from dialogue.games.plan.protocol import preconditions as pre
from dialogue.games.plan.protocol.content import Amendment, Farewell, Goal, Query, Statement, Tabling, Verdict
from dialogue.games.plan.protocol.opening import Resumed
from dialogue.games.plan.protocol.selection import choice_so_far
from dialogue.games.plan.protocol.settling import outweighed, stating
from dialogue.games.plan.protocol.state import Duty, Mending, PlanState, Tabled, Turn, duplicate, query_key
from dialogue.questions.scheme import ProposedStep, as_plan
from dialogue.referee.move import Move
from dialogue.referee.protocol import Locution, Rule


def enter(state: PlanState, move: Move) -> PlanState:
    agent, goal = move.speaker, move.content.goal
    if running := move.content.running:
        state = replace(state, resumed=Resumed.after(state.resumed, running))
    return replace(
        _end_turn(state),
        uncertain=tuple(dict.fromkeys([*state.uncertain, *(each.read() for each in move.content.uncertain)])),
        present=(*state.present, agent),
        goals={**state.goals, agent: goal},
        amenders=state.amenders | {agent} if move.content.amends else state.amenders,
        commitments={**state.commitments, agent: HashTrieMap({"own goal": goal})},
    )


def leave(state: PlanState, move: Move) -> PlanState:
    """Remove the agent with its goal, proposals, norms, requests and positions on unsettled beliefs."""
    agent = move.speaker
    state = replace(
        state,
        agenda=tuple(turn for turn in state.agenda if turn.agent != agent),
        present=tuple(other for other in state.present if other != agent),
        commitments={other: store for other, store in state.commitments.items() if other != agent},
    )
    # An agent that leaves after the close takes nothing with it: its goal is part of the result.
    if state.closed or agent not in state.goals:
        return state
    for entry in state.live_entries:
        if entry.proponent == agent:
            state = state.closing(entry.number, agent)
    inquiry = {about: {a: b for a, b in said.items() if a != agent} for about, said in state.inquiry.items()}
    return replace(
        state.changed_for(agent),
        goals={other: goal for other, goal in state.goals.items() if other != agent},
        inquiry={about: said for about, said in inquiry.items() if said},
        norms={norm: owner for norm, owner in state.norms.items() if owner != agent},
        requests=tuple(request for request in state.requests if request.speaker != agent),
    )


def close_early(state: PlanState, move: Move) -> PlanState:
    """End the dialogue at once, as the speaker has no time left. If all accept some plan, one such plan is agreed."""
    if state.closed:
        return replace(state, agenda=())
    state = state.ending(choice_so_far(state))
    return replace(state, agenda=(), cut_short=True, out_of_time=state.agreed is None)


def propose_plan(state: PlanState, move: Move) -> PlanState:
    """Put a plan on the table. If two agents propose it in one round, both back it and the first by name defends it."""
    agent, scheme = move.speaker, move.content.scheme
    same = duplicate(state, scheme.plan)
    entry = Tabled(
        number=same.number if same else len(state.table) + 1,
        proponent=agent,
        proposal=scheme,
        plan=scheme.plan,
        move=move.id,
        round=state.round,
        offers={agent: move.content.offer},
        backers=frozenset([agent, *(same.backers if same else ())]),
        topics=frozenset(belief.about for belief in scheme.beliefs),
        mends=move.content.mends,
    )
    if same and same.proponent < agent:
        entry = replace(same, backers=entry.backers)
    state = _commit_speaker(replace(state.placing(entry), progress=True, mending=None), move)
    state = state.committing(agent, {f"proposal {entry.number}": "proposed"})
    # In a round the agent keeps the floor, since it may have more plans that are equally good.
    return state if state.rules.in_rounds and state.turn.duty is Duty.TABLE else _end_turn(state)


def ask(state: PlanState, move: Move) -> PlanState:
    """A question or a challenge. The proponent must answer, after any third party has stated its position."""
    query: Query = move.content
    agent, others = move.speaker, state.others(move.speaker)
    state = _invoke_norm(_commit_speaker(state, move), agent, query.norm)
    if query.proposal is None:
        # A request for help waits until the round's plans have been evaluated.
        if state.turn.duty is Duty.TABLE:
            return replace(state, requests=(*state.requests, move), progress=True)
        # The classic rules' question about alternatives is put to everyone.
        return _end_turn(state).calling_on(others, Duty.ANSWER, move)
    if query.schedule:
        return _reschedule(_end_turn(state), query.proposal, query.schedule)

    entry, key = state.entry(query.proposal), (agent, *query_key(move.question, query))
    topics = entry.topics | {belief.about for belief in query.beliefs}
    state = state.with_entry(entry.number, asked=entry.asked | {key}, topics=topics)
    # An agent that asks before it amends keeps its turn. If it is the proponent, or that has left, another answers.
    if state.proposing:
        answerer = entry.proponent if entry.proponent in others else others[0]
        return state.then(Turn(answerer, Duty.ANSWER, entry.number, move))
    reply = Duty.DEFEND if move.locution == "challenge" else Duty.ANSWER
    state = stating(_end_turn(state), agent, query.beliefs)
    state = state.then(Turn(entry.proponent, reply, entry.number, move))
    third_parties = [other for other in others if other != entry.proponent]
    return state.calling_on(third_parties, Duty.STATE, move) if state.inquiry else state


def assertion(state: PlanState, move: Move) -> PlanState:
    """An assertion or a justification. Its effect depends on the speaker's duty."""
    said: Statement = move.content
    agent, duty = move.speaker, state.turn.duty
    state = _commit_speaker(_end_turn(state), move)
    # The agent has no more changes to the standing plan.
    if duty is Duty.AMEND:
        return replace(state, mending=None, cut_short=state.cut_short or said.cut_short)
    # The agent has no more plans to propose in this round, and may back those of others.
    if duty is Duty.TABLE:
        for entry in map(state.entry, said.backs):
            if agent not in entry.backers:
                state = state.with_entry(entry.number, backers=entry.backers | {agent})
                state = replace(state, progress=True)
        late, cut_short = state.out_of_time or said.out_of_time, state.cut_short or said.cut_short
        return replace(state, mending=None, out_of_time=late, cut_short=cut_short)
    if duty is Duty.RANK:
        ranked = {number for tier in said.ranking for number in tier}
        for entry in state.accepted:
            if entry.number not in ranked:  # To leave a plan out of a ranking is to reject it.
                state = state.closing(entry.number, agent)
        return replace(state, rankings={**state.rankings, agent: said.ranking})
    if said.schedule and said.proposal:
        return _reschedule(state, said.proposal, said.schedule)
    if duty is Duty.ANSWER and state.proposing:  # No belief is settled while plans are being proposed.
        return state
    return stating(state, agent, said.beliefs)


def retract(state: PlanState, move: Move) -> PlanState:
    """Replace the outweighed claims in the agent's commitment store with the claims that won."""
    agent = move.speaker
    state = stating(_commit_speaker(_end_turn(state), move), agent, move.content.beliefs)
    return state.committing(agent, {s.about: s.final(agent).claim for s in outweighed(state, agent)})


def accept_proposal(state: PlanState, move: Move) -> PlanState:
    entry = state.entry(move.content.proposal)
    offers = {**entry.offers, move.speaker: move.content.offer}
    state = _end_turn(state).with_entry(entry.number, offers=offers)
    return state.committing(move.speaker, {f"proposal {entry.number}": "accepted"})


def close_proposal(state: PlanState, move: Move) -> PlanState:
    """A rejection by a respondent, or a retraction by the proponent. One such move defeats the proposal."""
    prompt = state.turn.prompt
    state = _invoke_norm(_end_turn(state), move.speaker, move.content.norm)
    return state.closing(move.content.proposal, prompt.speaker if prompt else move.speaker)


def retract_action(state: PlanState, move: Move) -> PlanState:
    """With a schedule, the others weigh the change now. Without one, they wait for the actions to be added."""
    state = replace(state, mending=Mending(move.speaker, move.content.proposal, dropped=move.content.actions))
    weighers = () if move.content.schedule is None else state.others(move.speaker)
    return state.calling_on(weighers, Duty.WEIGH, move)


def propose_action(state: PlanState, move: Move) -> PlanState:
    mending = state.mending or Mending(move.speaker, move.content.proposal)
    state = replace(state, mending=replace(mending, added=move.content.actions))
    return state.calling_on(state.others(move.speaker), Duty.WEIGH, move)


def accept_action(state: PlanState, move: Move) -> PlanState:
    return _end_turn(state)


def reject_action(state: PlanState, move: Move) -> PlanState:
    """One objection ends the mending."""
    agenda = tuple(turn for turn in state.agenda if turn.duty is not Duty.WEIGH)
    assert state.mending is not None
    state = replace(state, agenda=agenda, mending=None, refused=(*state.refused, state.mending))
    return _invoke_norm(state, move.speaker, move.content.norm)


def _end_turn(state: PlanState) -> PlanState:
    return replace(state, agenda=state.agenda[1:])


def _commit_speaker(state: PlanState, move: Move) -> PlanState:
    """Commit the speaker to the claims that the move states."""
    claims = {belief.about: belief.claim for belief in pre.stated(move) if belief.claim is not None}
    return state.committing(move.speaker, claims) if claims else state


def _invoke_norm(state: PlanState, agent: str, norm: StatedNorm | None) -> PlanState:
    """If the rules let agents revise, an invoked norm binds all agents from now on."""
    if norm is None or norm in state.norms or not state.rules.revises:
        return state
    return replace(state.changed_for(*state.others(agent)), norms={**state.norms, norm: agent})


def _reschedule(state: PlanState, number: int, schedule: tuple[ProposedStep, ...]) -> PlanState:
    """Give a proposal new times. It loses all its acceptances and backers."""
    entry = state.entry(number)
    plan, count = as_plan(schedule, entry.plan.name), entry.reschedulings + 1
    state = state.with_entry(number, plan=plan, offers={}, backers=frozenset(), reschedulings=count)
    return replace(state, progress=True)


def _advance(state: PlanState) -> PlanState:
    """The state with the floor given to the next speaker, or to nobody if the dialogue is over."""
    # One agent alone has nobody to agree with, unless another has yet to enter.
    if len(state.present) < 2 and not state.closed and not any(t.duty is Duty.ENTER for t in state.agenda):
        state = state.ending(None)
    while not state.agenda and not state.closed:
        state = state.rules.next_turns(state)
    if state.mending and not any(
        turn.agent == state.mending.agent or turn.duty is Duty.WEIGH for turn in state.agenda
    ):
        state = replace(state, mending=None)  # Its agent has left, or has lost its turn.
    return replace(state, floor=(state.turn.agent,) if state.agenda else ())


def _locution(
    verb: str, content: type, effect: Callable[[PlanState, Move], PlanState], *rules: Rule[PlanState]
) -> Locution[PlanState]:
    """A locution that clears the last move's settlements, applies its effect, and finds the next speaker."""

    def then_advance(state: PlanState, move: Move) -> PlanState:
        return _advance(effect(replace(state, just_settled=()) if state.just_settled else state, move))

    return Locution(verb, content, rules, then_advance)


_ENTERING = (pre.well_formed, pre.has_ranges, pre.resumes_with_others)
_STATING = (pre.well_formed, pre.consistent)
_ASKING = (pre.asks_on_topic, *_STATING, pre.has_subject, pre.not_asked_before, pre.only_later)
_ANSWERING = (pre.on_topic, *_STATING, pre.takes_position, pre.only_later, pre.names_live_proposals)
_PROPOSING = (pre.may_propose, *_STATING, pre.novel, pre.offer_fits)
_RETRACTING = (pre.about_a_proposal, pre.well_formed)
_MENDING = (pre.may_propose, pre.changes_a_plan)

LOCUTIONS = {
    "open_dialogue": _locution("opens", Goal, enter, *_ENTERING),
    "enter_dialogue": _locution("enters", Goal, enter, *_ENTERING),
    "propose_plan": _locution("proposes", Tabling, propose_plan, *_PROPOSING),
    "question": _locution("asks", Query, ask, *_ASKING),
    "challenge": _locution("challenges", Query, ask, *_ASKING),
    "assert": _locution("says", Statement, assertion, *_ANSWERING),
    "justify": _locution("justifies", Statement, assertion, *_ANSWERING),
    "retract": _locution("concedes", Statement, retract, pre.on_topic, *_STATING, pre.was_outweighed),
    "accept_proposal": _locution("accepts", Verdict, accept_proposal, pre.on_topic, pre.offer_fits),
    "reject_proposal": _locution("rejects", Verdict, close_proposal, pre.on_topic, pre.well_formed),
    "retract_proposal": _locution("retracts", Verdict, close_proposal, *_RETRACTING),
    "propose_action": _locution("suggests", Amendment, propose_action, *_MENDING),
    "retract_action": _locution("drops", Amendment, retract_action, *_MENDING),
    "accept_action": _locution("agrees", Amendment, accept_action, pre.replies_to_amendment),
    "reject_action": _locution("objects", Amendment, reject_action, pre.replies_to_amendment),
    "close_dialogue": _locution("closes", Farewell, close_early),
    "leave_dialogue": _locution("leaves", Farewell, leave),
}

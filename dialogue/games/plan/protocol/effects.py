"""The effects of the plan dialogue's locutions. Each takes the state before a move, and returns the state after it."""

from dataclasses import replace

from rpds import HashTrieMap

from dialogue.beliefs.claims import StatedNorm
from dialogue.games.plan.protocol.content import Query, Statement
from dialogue.games.plan.protocol.opening import Resumed
from dialogue.games.plan.protocol.preconditions import stated
from dialogue.games.plan.protocol.settling import outweighed, stating
from dialogue.games.plan.protocol.state import Duty, Entry, Mending, PlanState, Turn, duplicate, query_key
from dialogue.questions.scheme import ProposedStep, as_plan
from dialogue.referee.move import Move
from planning.timing.news import News


def enter(state: PlanState, move: Move) -> PlanState:
    agent, goal = move.speaker, move.content.goal
    if running := move.content.running:
        state = replace(state, resumed=(state.resumed or Resumed(running, News())).hearing(running))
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


def propose_plan(state: PlanState, move: Move) -> PlanState:
    """Put a plan on the table. If two agents propose it in one round, both back it and the first by name defends it."""
    agent, scheme = move.speaker, move.content.scheme
    same = duplicate(state, scheme.plan)
    entry = Entry(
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
    agent, duty = move.speaker, state.turn.duty
    state = _invoke_norm(_commit_speaker(state, move), agent, query.norm)
    if state.proposing and query.proposal:
        return _ask_before_amending(state, move, state.entry(query.proposal))
    # A request for help waits until the round's plans have been evaluated.
    if duty is Duty.TABLE:
        return replace(state, requests=(*state.requests, move), progress=True)
    # The classic rules' question about alternatives is put to everyone.
    if query.proposal is None:
        return _end_turn(state).then(*(Turn(other, Duty.ANSWER, None, move) for other in state.others(agent)))
    if query.schedule:
        return _reschedule(_end_turn(state), query.proposal, query.schedule)
    entry = state.entry(query.proposal)
    state = stating(_end_turn(state), agent, query.beliefs).with_entry(
        entry.number,
        asked=entry.asked | {(agent, *query_key(move.question, query))},
        topics=entry.topics | {belief.about for belief in query.beliefs},
    )
    third_parties = [other for other in state.others(agent) if other != entry.proponent and state.inquiry]
    reply = Duty.DEFEND if move.locution == "challenge" else Duty.ANSWER
    return state.then(
        *(Turn(other, Duty.STATE, None, move) for other in third_parties),
        Turn(entry.proponent, reply, entry.number, move),
    )


def _ask_before_amending(state: PlanState, move: Move, entry: Entry) -> PlanState:
    """The asker keeps its turn. The proponent answers, or another agent if the proponent asks or has left."""
    others = state.others(move.speaker)
    answerer = entry.proponent if entry.proponent in others else others[0]
    asked = entry.asked | {(move.speaker, *query_key(move.question, move.content))}
    return state.with_entry(entry.number, asked=asked).then(Turn(answerer, Duty.ANSWER, entry.number, move))


def assertion(state: PlanState, move: Move) -> PlanState:
    """An assertion or a justification. Its effect depends on the speaker's duty."""
    said: Statement = move.content
    agent, duty = move.speaker, state.turn.duty
    state = _commit_speaker(_end_turn(state), move)
    if duty is Duty.AMEND:
        return replace(state, mending=None, cut_short=state.cut_short or said.cut_short)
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
    return state if move.content.schedule is None else _weighing(state, move)


def propose_action(state: PlanState, move: Move) -> PlanState:
    mending = state.mending or Mending(move.speaker, move.content.proposal)
    return _weighing(replace(state, mending=replace(mending, added=move.content.actions)), move)


def _weighing(state: PlanState, move: Move) -> PlanState:
    return state.then(*(Turn(other, Duty.WEIGH, None, move) for other in state.others(move.speaker)))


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
    claims = {belief.about: belief.claim for belief in stated(move) if belief.claim is not None}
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

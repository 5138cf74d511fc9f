"""The postconditions of the plan dialogue's locutions. Each takes the game as it was when the move was made."""

from dataclasses import replace

from rpds import HashTrieMap

from dialogue.beliefs.claims import StatedNorm
from dialogue.protocol.content import Query, Statement, Tabling
from dialogue.protocol.game import Duty, Entry, Game, Mending, Turn, query_key, timing_key
from dialogue.protocol.preconditions import stated
from dialogue.protocol.referee import Move
from dialogue.protocol.settling import outweighed, stating
from dialogue.scheme import ProposedStep, as_plan


def enter(game: Game, move: Move) -> Game:
    agent, goal = move.speaker, move.content.goal
    return replace(
        _done(game),
        present=(*game.present, agent),
        goals={**game.goals, agent: goal},
        commitments={**game.commitments, agent: HashTrieMap({"own goal": goal})},
    )


def leave(game: Game, move: Move) -> Game:
    """The agent's commitments are dropped: its goal, its proposals, and its say in what is being settled."""
    agent = move.speaker
    game = replace(
        game,
        agenda=tuple(turn for turn in game.agenda if turn.agent != agent),
        present=tuple(other for other in game.present if other != agent),
        commitments={other: store for other, store in game.commitments.items() if other != agent},
    )
    if game.closed or agent not in game.goals:
        return game
    for entry in game.live_entries:
        if entry.proponent == agent:
            game = game.closing(entry.number, agent)
    inquiry = {about: {a: b for a, b in said.items() if a != agent} for about, said in game.inquiry.items()}
    return replace(
        game.changed_for(agent),
        goals={other: goal for other, goal in game.goals.items() if other != agent},
        inquiry={about: said for about, said in inquiry.items() if said},
        norms={norm: owner for norm, owner in game.norms.items() if owner != agent},
        requests=tuple(request for request in game.requests if request.speaker != agent),
    )


def propose_plan(game: Game, move: Move) -> Game:
    """If two agents table one plan in a round, both back it, and the first by name defends it."""
    tabling: Tabling = move.content
    agent, scheme = move.speaker, tabling.scheme
    key = timing_key(scheme.plan)
    twin = next(
        (e for e in game.timed_as(key) if e.round == game.round and e.live and timing_key(e.plan) == key),
        None,
    )
    entry = Entry(
        number=twin.number if twin else len(game.table) + 1,
        proponent=agent,
        proposal=scheme,
        plan=scheme.plan,
        move=move.id,
        round=game.round,
        offers={agent: tabling.offer},
        backers=frozenset([agent, *(twin.backers if twin else ())]),
        topics=frozenset(belief.about for belief in scheme.beliefs),
    )
    if twin and twin.proponent < agent:
        entry = replace(twin, backers=entry.backers)
    game = _said(replace(game.placing(entry), progress=True, mending=None), move)
    game = game.committing(agent, {f"proposal {entry.number}": "proposed"})
    return game if game.fair else _done(game)


def ask(game: Game, move: Move) -> Game:
    """A question or a challenge. The proponent must answer, after any third party has stated its position."""
    query: Query = move.content
    agent, duty = move.speaker, game.turn.duty
    game = _invoking(_said(game, move), agent, query.norm)
    if duty is Duty.TABLE:
        return replace(game, requests=(*game.requests, move), progress=True)
    if query.proposal is None:
        return _done(game).then(*(Turn(other, Duty.ANSWER, None, move) for other in game.others(agent)))
    if query.schedule:
        return _rescheduled(_done(game), query.proposal, query.schedule)
    entry = game.entry(query.proposal)
    game = stating(_done(game), agent, query.beliefs).with_entry(
        entry.number,
        asked=entry.asked | {(agent, *query_key(move.question, query))},
        topics=entry.topics | {belief.about for belief in query.beliefs},
    )
    witnesses = [other for other in game.others(agent) if other != entry.proponent and game.inquiry]
    reply = Duty.DEFEND if move.locution == "challenge" else Duty.ANSWER
    return game.then(
        *(Turn(other, Duty.STATE, None, move) for other in witnesses),
        Turn(entry.proponent, reply, entry.number, move),
    )


def state(game: Game, move: Move) -> Game:
    """An assertion or a justification, whose effect goes by the duty that it meets."""
    said: Statement = move.content
    agent, duty = move.speaker, game.turn.duty
    game = _said(_done(game), move)
    if duty is Duty.TABLE:
        for entry in map(game.entry, said.backs):
            if agent not in entry.backers:
                game = replace(game.with_entry(entry.number, backers=entry.backers | {agent}), progress=True)
        return replace(game, mending=None, out_of_time=game.out_of_time or said.out_of_time)
    if duty is Duty.RANK:
        ranked = {number for tier in said.ranking for number in tier}
        for entry in game.accepted:
            game = game if entry.number in ranked else game.closing(entry.number, agent)
        return replace(game, rankings={**game.rankings, agent: said.ranking})
    if said.schedule and said.proposal:
        return _rescheduled(game, said.proposal, said.schedule)
    return stating(game, agent, said.beliefs)


def retract(game: Game, move: Move) -> Game:
    """The agent's outweighed claims give way, in its commitment store, to those that won."""
    agent = move.speaker
    game = stating(_said(_done(game), move), agent, move.content.beliefs)
    return game.committing(agent, {s.about: s.final(agent).claim for s in outweighed(game, agent)})


def accept_proposal(game: Game, move: Move) -> Game:
    entry = game.entry(move.content.proposal)
    game = _done(game).with_entry(entry.number, offers={**entry.offers, move.speaker: move.content.offer})
    return game.committing(move.speaker, {f"proposal {entry.number}": "accepted"})


def close_proposal(game: Game, move: Move) -> Game:
    """A rejection by a respondent, or a retraction by the proponent. One is enough."""
    prompt = game.turn.prompt
    game = _invoking(_done(game), move.speaker, move.content.norm)
    return game.closing(move.content.proposal, prompt.speaker if prompt else move.speaker)


def retract_action(game: Game, move: Move) -> Game:
    return replace(game, mending=Mending(move.content.proposal, dropped=move.content.actions))


def propose_action(game: Game, move: Move) -> Game:
    mending = replace(game.mending or Mending(move.content.proposal), added=move.content.actions)
    turns = (Turn(other, Duty.WEIGH, None, move) for other in game.others(move.speaker))
    return replace(game, mending=mending).then(*turns)


def accept_action(game: Game, move: Move) -> Game:
    return _done(game)


def reject_action(game: Game, move: Move) -> Game:
    """One objection ends the mending."""
    agenda = tuple(turn for turn in game.agenda if turn.duty is not Duty.WEIGH)
    return _invoking(replace(game, agenda=agenda, mending=None), move.speaker, move.content.norm)


def _done(game: Game) -> Game:
    return replace(game, agenda=game.agenda[1:])


def _said(game: Game, move: Move) -> Game:
    claims = {belief.about: belief.claim for belief in stated(move) if belief.claim is not None}
    return game.committing(move.speaker, claims) if claims else game


def _invoking(game: Game, agent: str, norm: StatedNorm | None) -> Game:
    """Under the fair rules a norm, once invoked, is in force for all."""
    if norm is None or norm in game.norms or not game.fair:
        return game
    return replace(game.changed_for(*game.others(agent)), norms={**game.norms, norm: agent})


def _rescheduled(game: Game, number: int, schedule: tuple[ProposedStep, ...]) -> Game:
    """At its new times the plan has nobody's acceptance or backing."""
    entry = game.entry(number)
    plan = as_plan(schedule, entry.plan.name)
    game = game.with_entry(
        number, plan=plan, offers={}, backers=frozenset(), reschedulings=entry.reschedulings + 1
    )
    return replace(game, progress=True)

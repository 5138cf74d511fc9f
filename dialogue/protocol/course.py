"""The course of a plan dialogue: whose turn comes when nobody owes a reply."""

from dataclasses import replace

from dialogue.protocol.game import Duty, Entry, Game, Turn, timing_key
from dialogue.protocol.selection import classic_choice, fair_choice, unanimous
from dialogue.protocol.settling import pursue, stating

MAX_ROUNDS = 1000
LAST_CALL = 1
"""After this many idle rounds of refinement comes a last one, in which agents spend all the time that is left."""


def advance(game: Game) -> Game:
    """The game with the floor given to the next speaker, or to nobody if it is over."""
    if len(game.present) < 2 and not game.closed and not any(t.duty is Duty.ENTER for t in game.agenda):
        game = _close(game, None)
    while not game.agenda and not game.closed:
        game = _fair(game) if game.fair else _classic(game)
    return replace(game, floor=(game.turn.agent,) if game.agenda else ())


def _fair(game: Game) -> Game:
    """In each round all table their plans; then the plans are judged, and requests for help are answered.

    Only the tabling goes in speaking order, and no model changes during it. The rest goes in order of content
    and of name, which is why the outcome cannot depend on who starts.
    """
    if game.inquiry:
        return pursue(game)
    if waiting := [entry for entry in game.live_entries if not game.accepts(entry)]:
        return _judge(game, min(waiting, key=lambda e: (e.number != game.focus, timing_key(e.plan))))
    game = replace(game, focus=None)
    if game.requests:
        request, *rest = sorted(game.requests, key=lambda move: move.speaker)
        game = stating(replace(game, requests=tuple(rest)), request.speaker, request.content.beliefs)
        return game.then(*(Turn(agent, Duty.HELP, None, request) for agent in game.others(request.speaker)))
    if game.epoch > game.round_epoch:
        for number in game.live:
            game = game.with_entry(number, backers=frozenset())
        return _next_round(replace(game, rankings={}, progress=True))
    if not unanimous(game):
        return _next_round(replace(game, rankings={}))
    if len(game.accepted) == 1:
        return _close(game, game.accepted[0])
    if not game.rankings:
        return game.then(*(Turn(agent, Duty.RANK) for agent in game.present))
    return _close(game, fair_choice(game))


def _judge(game: Game, entry: Entry) -> Game:
    agent = next(a for a in (entry.proponent, *game.others(entry.proponent)) if a not in entry.offers)
    duty = Duty.RECONSIDER if agent == entry.proponent else Duty.EVALUATE
    return replace(game, focus=entry.number).then(Turn(agent, duty, entry.number))


def _next_round(game: Game) -> Game:
    stalled = game.round > 0 and not game.progress
    if game.round == MAX_ROUNDS or (stalled and game.idle == LAST_CALL):
        return _close(game, None)
    return replace(
        game.then(*(Turn(agent, Duty.TABLE) for agent in game.present)),
        round=game.round + 1,
        round_epoch=game.epoch,
        progress=False,
        refining=stalled or (game.refining and not game.accepted),
        idle=game.idle + game.refining if stalled else 0,
    )


def _classic(game: Game) -> Game:
    """The starter proposes until a plan is accepted or it has none left. Then the other proposes, once."""
    starter, other = game.present
    if waiting := [entry for entry in game.live_entries if not game.accepts(entry)]:
        return _judge(game, waiting[0])
    game = replace(game, focus=None)
    if game.alternative_asked:
        return _close(game, classic_choice(game.accepted) if game.accepted else None)
    if game.round and (game.accepted or not game.progress):
        game = replace(game, alternative_asked=True, round=game.round + 1)
        return game.then(Turn(other, Duty.ASK_ALTERNATIVE), Turn(other, Duty.TABLE))
    return replace(game, round=game.round + 1, progress=False).then(Turn(starter, Duty.TABLE))


def _close(game: Game, agreed: Entry | None) -> Game:
    agenda = tuple(Turn(agent, Duty.LEAVE) for agent in game.present)
    return replace(game, agenda=agenda, closed=True, agreed=agreed.number if agreed else None, focus=None)

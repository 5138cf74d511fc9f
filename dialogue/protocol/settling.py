"""Settling beliefs: all state their positions, and those who are outweighed concede."""

from collections.abc import Iterable
from dataclasses import replace

from dialogue.beliefs.belief import Belief, Settlement
from dialogue.protocol.game import Duty, Game, Turn


def stating(game: Game, agent: str, beliefs: Iterable[Belief]) -> Game:
    """The game with the agent's positions added to the inquiry. A belief is settled only once."""
    fresh = {
        belief.about: {**game.inquiry.get(belief.about, {}), agent: belief}
        for belief in beliefs
        if game.fair and belief.about not in game.settled
    }
    return replace(game, inquiry={**game.inquiry, **fresh}) if fresh else game


def unstated(game: Game, agent: str) -> list[str]:
    """The beliefs being settled on which the agent has yet to take a position."""
    return [about for about, positions in game.inquiry.items() if agent not in positions]


def settlements(game: Game) -> list[Settlement]:
    """What the positions stated so far come to."""
    return [
        Settlement(about, dict(sorted(positions.items())))
        for about, positions in sorted(game.inquiry.items())
    ]


def outweighed(game: Game, agent: str) -> list[Settlement]:
    """The settlements, made or about to be, that go against a claim to which the agent is still committed."""
    store = game.commitments[agent]
    pending = [s for s in settlements(game) if all(other in s.positions for other in game.present)]
    found = pending or [game.settled[about] for about in sorted(store) if about in game.revised_at]
    return [s for s in found if s.about in store and store[s.about] != s.final(agent).claim]


def pursue(game: Game) -> Game:
    """Call on whoever has not yet spoken; once all have, settle, and call on the outweighed to concede."""
    silent = [agent for agent in sorted(game.present) if unstated(game, agent)]
    if silent:
        return game.then(*(Turn(agent, Duty.STATE) for agent in silent))
    news = settlements(game)
    losers = [Turn(agent, Duty.CONCEDE) for agent in sorted(game.present) if outweighed(game, agent)]
    moved = [agent for agent in game.present if any(settlement.moved(agent) for settlement in news)]
    if moved:
        game = game.changed_for(*moved)
    revised = {s.about: game.epoch for s in news if any(map(s.moved, moved))}
    return replace(
        game.then(*losers),
        inquiry={},
        news=game.news + tuple(news),
        settled=game.settled.update({settlement.about: settlement for settlement in news}),
        revised_at=game.revised_at.update(revised),
        ties=game.ties + tuple(settlement for settlement in news if settlement.tied),
    )

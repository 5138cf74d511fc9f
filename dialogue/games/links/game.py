"""The registration of the link exchange. A run of `learn` makes the sites itself, since they outlive an encounter."""

from dialogue.games.links.reader import LinkExchange
from dialogue.games.links.regimes import REGIMES
from dialogue.referee.game import Game, add_game

_PROTOCOLS = [regime.protocol for regime in REGIMES.values()]

add_game(
    Game(name="links", protocols=_PROTOCOLS, agents=lambda setup: {}, reads=LinkExchange, command="learn")
)

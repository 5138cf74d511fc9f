"""Only an import path that a released manual gave. The game is in `dialogue.games.negotiation`."""

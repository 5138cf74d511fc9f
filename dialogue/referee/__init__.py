"""What all games share: moves, protocols, the referee, the record, the run loop, and the registration of a game."""

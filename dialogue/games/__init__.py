"""The built-in games, one package each. The module `game` in each package registers it."""

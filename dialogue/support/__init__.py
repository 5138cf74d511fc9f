"""Tools that know nothing of any game: TOML, JSON, registries, plug-ins, processes and the planner's time."""

"""Running planners: lowering a task for each engine, isolating each run, and translating its plan back."""

"""Running planners: lowering a task for each, isolating each run, and mending what comes back."""

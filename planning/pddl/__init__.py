"""Reading PDDL text into the model, with positions for errors, and writing the model as PDDL text."""

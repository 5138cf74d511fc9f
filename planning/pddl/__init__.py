"""PDDL text to the model, with places for errors, and the model back to text."""

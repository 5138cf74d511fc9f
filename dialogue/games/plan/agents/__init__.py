"""The agents of the plan dialogue: the plans that they have, and how they choose each move."""

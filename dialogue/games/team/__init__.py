"""Team deliberation: a team with a leader votes in phases, from a shared goal to each member's commitments."""

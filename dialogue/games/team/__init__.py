"""Team deliberation: a led team votes its way from a shared goal to each member's commitments."""

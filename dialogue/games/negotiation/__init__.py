"""Negotiation by argument: dialogues between two agents that argue from beliefs ranked in strata."""

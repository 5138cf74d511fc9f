"""Agents: their beliefs, their plans, and how they choose a move."""

"""Agents that learn how to argue: interaction frames, and what is learned with them."""

"""Interaction frames, and how an agent learns which frame to use."""

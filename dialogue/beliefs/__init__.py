"""Beliefs as agents state them, and how a model takes one on."""

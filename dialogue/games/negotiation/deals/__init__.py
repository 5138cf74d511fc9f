"""Negotiation over steps: agents with goals of their own, which they reveal only to explain a refusal."""

"""Argued negotiation: arguments from stratified beliefs, and the dialogues that are held with them."""

"""Simulating a plan: its happenings, states, faults and causal links."""

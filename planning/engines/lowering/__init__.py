"""Passes from a task to a plainer one, each of which removes one thing that some engine cannot take.

A pass may lose plans or admit wrong ones: whatever an engine returns is judged in the user's own task.
"""

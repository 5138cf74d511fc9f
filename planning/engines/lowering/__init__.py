"""Passes that make a task simpler. Each pass removes one feature that some engine does not support.

A pass may lose plans or admit wrong ones. That is safe, because every plan is checked against the user's own task.
"""

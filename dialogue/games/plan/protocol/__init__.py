"""The public side of the plan dialogue: its state, locutions and rule sets."""

"""The best choice of steps, by ruin and recreate: which robot, which machine, which round. Start at `search`.

The search makes thousands of tries a second, so it works on a compiled form of the task. That form is simpler than
PDDL, and may be wrong about a plan. So this part only suggests plans, and the simulator has the last word.
"""

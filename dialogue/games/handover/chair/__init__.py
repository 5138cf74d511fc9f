"""The chair: it has no model, and plans from what the parties have said. Nothing here sees a private name.

`chair` has the search, top to bottom. `knowledge` is what it has heard. `exhaustive` and a planner choose handovers,
and `scheduling` chooses who does them and when. `plans` cuts a plan into shares and joins the parts, and `changes`
moves work between parties. `proofs` shows that there is no plan, and `windows` shares out the slack.
"""

"""How a party chooses its moves.

`model` hides its private names. `abilities` finds what it can do, and `offers` says that. `answers` replies to the
chair: `objections` asks the questions of a share, with `tallies`, `stocks` and `positions` for their reasons. `shares`
plans the private steps around a share, and `parts` plans freely in a `view`. `work` turns the steps into a part.
`verdicts` judges a proposal. `agent` makes the moves.
"""

"""How a party chooses its moves.

`model` hides its private names. `offers` says what it can do for others. `view` makes its planning task from a draft,
`parts` solves that task, and `work` turns the steps into a part. `verdicts` judges a proposal, and `changes` lists what
to try next. `agent` makes the moves.
"""

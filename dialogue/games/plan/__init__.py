"""The plan dialogue: agents with different versions of one model argue until they agree on a plan.

Start with `game.argue`, then read the parts in this order:

| `protocol` | the public state, the legal moves and their effects, and the order of turns  |
| `agents`   | how an agent chooses its move in each turn                                   |
| `outcome`  | what the final state gives to the result. `report` adds to the common page   |
| `learning` | an agent that remembers its partners from one dialogue to the next           |

A proposal is "on the table" once it has been made. An agent "accepts" any plan that works in its model, and "backs"
a plan only when it has no better plan left to back.
"""

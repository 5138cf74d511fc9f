"""The handover dialogue: parties with separately written models agree on a plan, and keep the models private.

Start with `game`, then read the parts in this order:

| `protocol` | what moves carry, the public state, and the legal moves                               |
| `timeline` | the handovers of a draft as one plan: its temporal network, and a window for each one |
| `chair`    | the search: it plans over the offers, and learns from the objections                  |
| `agents`   | how a party turns its private model into offers, requirements, parts and verdicts     |
| `outcome`  | what the final state gives to the result. `report` adds to the common page            |

A "handover" is what others see of one step. A "part" is one party's handovers, with the lags among them. A "share" is
the handovers that the chair suggests to one party. A "draft" is a part or a share for each party, with their times.
"""

"""The chair: it has no model, and plans from what the parties have said. Nothing here sees a private name.

Read `chair` first, then `finding` and `bettering`. They talk through `table`, and work alone through `thinking`.

| `knowledge`  | the offers and the statements, and a planner's task of them               |
| `exhaustive` | every order of handovers, for small jobs and for proofs                   |
| `scheduling` | who does each handover and when, and a lower bound                        |
| `plans`      | cutting a plan into shares, and joining the parts                         |
| `changes`    | moving work between parties                                               |
| `proofs`     | a small reason why there is no plan, and what would have to give          |
| `windows`    | sharing out the slack                                                     |
"""

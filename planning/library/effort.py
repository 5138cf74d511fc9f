"""How much work a search puts into better plans. All amounts are CPU seconds, unless they say otherwise."""

from math import inf
from typing import NamedTuple


class Effort(NamedTuple):
    """The limits that end a search before its time limit does.

    An anytime engine is stopped after `stall` without a better plan. One plan is reordered for `polish`. The search
    ends when all other work has spent `idle` without progress, or `idle_short` while the library is not yet full.
    It also ends `linger` seconds on the clock after its first plan.

    A `hurried` search is one of the many in a dialogue. It gives up on a small task after one round of attempts. A
    search that is not `persistent` gives up sooner on a task whose steps cannot work one after another.
    """

    stall: float
    polish: float
    idle: float
    idle_short: float
    linger: float = inf
    hurried: bool = False
    persistent: bool = True


QUICK = Effort(stall=0.25, polish=0.25, idle=0.25, idle_short=4, linger=0.15)


def thorough(time_limit: float) -> Effort:
    """The effort of a search that may use its whole time limit while it makes progress."""
    seconds = min(max(time_limit, 16), 3600)
    idle = max(12, seconds / 4)
    return Effort(stall=seconds / 4, polish=seconds / 16, idle=idle, idle_short=idle)


def hurried(patience: float, persistent: bool) -> Effort:
    """The effort of one of many searches. It grows with a patience of more than a few seconds."""
    unit = min(max(patience, 5), 500) / 20
    return Effort(unit, polish=2 * unit, idle=unit, idle_short=2 * unit, hurried=True, persistent=persistent)

"""What a search may spend. All amounts are CPU seconds, unless they say otherwise."""

from math import inf
from typing import NamedTuple

NO_LIMIT = 1e7


class Effort(NamedTuple):
    """The limits that end a search before its time limit does.

    An anytime engine is stopped after `stall` without a better plan. One plan is reordered for `polish`. The search
    ends when all other work has spent `idle` without progress, or `idle_short` while the library is not yet full.
    It also ends `linger` seconds on the clock after its first plan, and after `patience` as soon as it has a plan.
    If it `uses_limit`, it is never idle while a better plan may exist.

    A `hurried` search is one of the many in a dialogue. It gives up on a small task after one round of attempts. A
    search that is not `persistent` gives up sooner on a task whose steps cannot work one after another.
    """

    stall: float
    polish: float
    idle: float
    idle_short: float
    linger: float = inf
    patience: float = inf
    hurried: bool = False
    persistent: bool = True
    uses_limit: bool = False


QUICK = Effort(stall=0.25, polish=0.25, idle=0.25, idle_short=4, linger=0.15)
"""The effort of a search that ends a moment after its first plan."""


def thorough(time_limit: float, uses_limit: bool = False) -> Effort:
    """The effort of a search that goes on while it makes progress, or else while there is a gap to the bound."""
    seconds = min(max(time_limit, 16), 3600)
    idle = max(12, seconds / 4)
    return Effort(stall=seconds / 4, polish=seconds / 16, idle=idle, idle_short=idle, uses_limit=uses_limit)


def hurried(patience: float, persistent: bool = True) -> Effort:
    """The effort of one of many searches. It spends little on better plans, unless the patience is long."""
    unit = min(max(patience, 5), 500) / 20
    return Effort(
        unit,
        polish=2 * unit,
        idle=unit,
        idle_short=2 * unit,
        patience=patience,
        hurried=True,
        persistent=persistent,
    )


class Race(NamedTuple):
    """A search of two or three jobs. Each way to improve the plan gets `polish`. With 0, the first plan is taken.

    If it `may_compile`, it can wait for the kernel to be compiled, which happens once after an installation.
    If it `is_brief`, choosing steps anew gets no more than `polish`, even while it gains.
    """

    polish: float
    seed: int
    may_compile: bool = False
    is_brief: bool = False


class Budget(NamedTuple):
    """A search looks for this many `plans`, and ends after `seconds` on the clock.

    The default `effort` is thorough. A `race` takes the place of the usual search if there is an anytime engine. It is
    many times faster, but it gives one plan and no proof, and tries fewer ways to find a plan.
    """

    seconds: float = 60
    plans: int = 1
    effort: Effort | None = None
    race: Race | None = None

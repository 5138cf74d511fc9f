"""The conditions of a step that it can meet in any window of the timed literals."""

from typing import NamedTuple

from planning.model.domain import Moment
from planning.model.expression import Clock, Condition, Variable, reads, walk
from planning.model.ground import GroundAction
from planning.timing.trace import Trace


class WindowConditions(NamedTuple):
    """An action's `conditions` that change only with the clock, and the `facts` and fluents that only those read.

    A step may meet such a condition in any window, so the step keeps no order with the timed changes that it reads.
    """

    conditions: tuple[tuple[Moment, Condition], ...] = ()
    facts: frozenset[Variable] = frozenset()


def window_conditions(trace: Trace, action: GroundAction) -> WindowConditions:
    if not trace.windowed or all(trace.windowed.isdisjoint(snap.reads) for snap in action.snaps):
        return _NONE
    found = []
    ordered = reads(*(g.condition for snap in action.snaps for effect in snap.guarded for g in effect.guards))
    for moment, snap in zip(Moment, action.snaps, strict=False):
        ordered |= reads(*(u.amount for u in snap.possible_updates), *(bound.limit for bound in snap.bounds))
        for condition in snap.conditions:
            variables = reads(condition)
            if not trace.written.isdisjoint(variables) or Clock.DURATION in walk(condition):
                ordered |= variables
            elif not trace.windowed.isdisjoint(variables):
                found.append((moment, condition))
    return WindowConditions(tuple(found), (action.reads & trace.windowed) - ordered)


_NONE = WindowConditions()

"""The conditions of a step that it can meet in any window of the timed literals."""

from typing import NamedTuple

from planning.model.domain import Moment
from planning.model.expression import Condition, Variable, reads
from planning.model.ground import GroundAction
from planning.timing.trace import Trace


class WindowConditions(NamedTuple):
    """An action's `conditions` that only timed literals change, and the `facts` that it reads only in those.

    A step may meet such a condition in any window, so the step keeps no order with the literals of those facts.
    """

    conditions: tuple[tuple[Moment, Condition], ...] = ()
    facts: frozenset[Variable] = frozenset()


def window_conditions(trace: Trace, action: GroundAction) -> WindowConditions:
    if not trace.windowed or all(trace.windowed.isdisjoint(snap.reads) for snap in action.snaps):
        return _NONE
    found = []
    ordered = reads(*(g.condition for snap in action.snaps for effect in snap.guarded for g in effect.guards))
    for moment, snap in zip(Moment, action.snaps, strict=False):
        for condition in snap.conditions:
            variables = reads(condition)
            if not trace.written.isdisjoint(variables):
                ordered |= variables
            elif not trace.windowed.isdisjoint(variables):
                found.append((moment, condition))
    return WindowConditions(tuple(found), (action.reads & trace.windowed) - ordered)


_NONE = WindowConditions()

"""The windows of time in which a condition on timed literals holds."""

from typing import NamedTuple

from planning.model.domain import Moment
from planning.model.expression import Condition, Variable, reads
from planning.model.ground import GroundAction
from planning.timing.trace import Trace


class Gates(NamedTuple):
    """An action's conditions that only timed literals change, and the facts that it reads in no other way.

    A step may meet such a condition in any window, so it keeps no order with the literals of those facts.
    """

    conditions: tuple[tuple[Moment, Condition], ...] = ()
    facts: frozenset[Variable] = frozenset()


def gates(trace: Trace, action: GroundAction) -> Gates:
    if not trace.windowed or all(trace.windowed.isdisjoint(snap.reads) for snap in action.snaps):
        return _NONE
    found = []
    tied = reads(*(g.condition for snap in action.snaps for effect in snap.guarded for g in effect.guards))
    for moment, snap in zip(Moment, action.snaps, strict=False):
        for condition in snap.conditions:
            variables = reads(condition)
            if not trace.written.isdisjoint(variables):
                tied |= variables
            elif not trace.windowed.isdisjoint(variables):
                found.append((moment, condition))
    return Gates(tuple(found), (action.reads & trace.windowed) - tied)


_NONE = Gates()

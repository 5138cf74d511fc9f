"""The windows of time in which a condition on timed literals holds."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import groupby
from math import inf
from typing import NamedTuple

from planning.model.domain import Moment
from planning.model.expression import Atom, Condition, Fluent, Variable, reads
from planning.model.ground import GroundAction
from planning.model.task import Task, per_task
from planning.simulation.state import State
from planning.timing.network import Interval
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


@per_task
def intervals_of(task: Task, condition: Condition) -> Sequence[Interval]:
    """The stretches from one of the condition's timed literals to the next, in which it holds."""
    variables, problem = reads(condition), task.problem
    facts = {variable for variable in variables if isinstance(variable, Atom)}
    values = {v: problem.values[v] for v in variables if isinstance(v, Fluent) and v in problem.values}
    state = State(facts & problem.facts, values)
    literals = [timed for fact in facts for timed in task.timelines.get(fact, ())]
    intervals: list[Interval] = []
    since: Fraction | float = -inf
    for time, batch in groupby(sorted(literals, key=lambda t: (t.time, t.holds)), key=lambda t: t.time):
        if state.holds(condition):
            intervals.append((since, time))
        for timed in batch:
            (state.facts.add if timed.holds else state.facts.discard)(timed.fact)
        since = time
    return [*intervals, (since, inf)] if state.holds(condition) else intervals


def joined(intervals: Iterable[Interval]) -> list[Interval]:
    """The intervals, with those that touch made one.

    >>> joined([(0, 2), (2, 5), (7, 8)])
    [(0, 5), (7, 8)]
    """
    whole: list[Interval] = []
    for low, high in intervals:
        if whole and whole[-1][1] >= low:
            whole[-1] = (whole[-1][0], max(whole[-1][1], high))
        else:
            whole.append((low, high))
    return whole

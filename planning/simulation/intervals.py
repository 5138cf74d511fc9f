"""The intervals of time in which a condition on timed literals holds."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import groupby
from math import inf
from operator import attrgetter

from planning.model.expression import Atom, Condition, Fluent, reads
from planning.model.task import Task, per_task
from planning.simulation.state import State

Interval = tuple[Fraction | float, Fraction | float]
"""From one time to another. An end that is unbounded is an infinite float."""


@per_task
def intervals_of(task: Task, condition: Condition) -> Sequence[Interval]:
    """The intervals in which the condition holds, if only timed literals and timed values change it.

    Every timed change that the condition reads ends an interval, so two intervals may touch.
    """
    variables, problem = reads(condition), task.problem
    facts = {variable for variable in variables if isinstance(variable, Atom)}
    values = {v: problem.values[v] for v in variables if isinstance(v, Fluent) and v in problem.values}
    state = State(facts & problem.facts, values)
    changes = sorted(
        (timed for v in variables for timed in task.timelines.get(v, ())), key=attrgetter("time", "value")
    )
    intervals: list[Interval] = []
    since: Fraction | float = -inf
    for time, batch in groupby(changes, key=attrgetter("time")):  # At one time, deletes come before adds.
        if state.holds(condition):
            intervals.append((since, time))
        for timed in batch:
            state.put(timed)
        since = time
    return [*intervals, (since, inf)] if state.holds(condition) else intervals


def joined(intervals: Iterable[Interval], within: int = 0) -> list[Interval]:
    """The sorted intervals, with neighbours merged if they touch or are at most `within` apart.

    >>> joined([(0, 2), (2, 5), (7, 8)])
    [(0, 5), (7, 8)]
    """
    whole: list[Interval] = []
    for low, high in intervals:
        if whole and whole[-1][1] >= low - within:
            whole[-1] = (whole[-1][0], max(whole[-1][1], high))
        else:
            whole.append((low, high))
    return whole

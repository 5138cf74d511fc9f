"""The intervals of time in which a condition on timed literals holds."""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from itertools import groupby
from math import inf
from operator import attrgetter

from planning.model.expression import Atom, Condition, Fluent, TimeTerm, Variable, reads, walk
from planning.model.ground import GroundAction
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


def common(first: Sequence[Interval], second: Sequence[Interval]) -> list[Interval]:
    """The times that are in both.

    >>> common([(0, 4), (6, 9)], [(3, 7)])
    [(3, 4), (6, 7)]
    """
    overlaps = ((max(a, c), min(b, d)) for a, b in first for c, d in second)
    return sorted((low, high) for low, high in overlaps if low <= high)


def possible_starts(
    task: Task, action: GroundAction, lengths: Interval, has_windows: Callable[[Variable], bool]
) -> list[Interval]:
    """The times at which windows let the action start, if its duration is somewhere in `lengths`."""
    starts: list[Interval] = [(-inf, inf)]
    for snap in action.snaps:
        for condition in snap.conditions:
            variables = reads(condition)
            if not variables or not all(map(has_windows, variables)) or TimeTerm.DURATION in walk(condition):
                continue
            sooner = lengths[1] if snap is action.end else 0
            last = 0 if snap is action.start else lengths[0]
            windows = joined(intervals_of(task, condition))
            starts = common(starts, [(low - sooner, high - last) for low, high in windows])
    return joined(starts)

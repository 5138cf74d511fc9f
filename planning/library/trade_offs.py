"""Restrictions that ask for a plan between two known trade-offs. This is the epsilon-constraint method."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import pairwise, permutations
from math import inf

from planning.library.restriction import Restriction
from planning.model.expression import Compare, Number, conjunction
from planning.model.norm import Value
from planning.model.numbers import EPSILON
from planning.model.task import Task
from planning.simulation.run import Run
from planning.simulation.valuation import cost, counts_steps, is_makespan, measures_time

_MARGIN = 10 * EPSILON


def between_trade_offs(front: Sequence[Run], values: Sequence[Value]) -> Iterator[Restriction]:
    """For neighbours on two measures: the best plan on one, under a limit on the other. Wide gaps come first.

    The first limit is halfway between the neighbours. The second asks only for a plan that is between them.
    """
    if not front:
        return iter(())
    task, gaps = front[0].task, []
    for aim, limited in permutations((value for value in values if value.measure), 2):
        if not _can_be_limited(task, limited) or (is_makespan(task, limited) and _can_be_limited(task, aim)):
            continue  # A limit on a number is easier for the engines than a deadline.
        runs = sorted(
            (r for r in front if max(cost(r, aim), cost(r, limited)) < inf), key=lambda r: cost(r, limited)
        )
        for tight, loose in pairwise(runs):
            low, high = Fraction(cost(tight, limited)), Fraction(cost(loose, limited))
            if high - low > _MARGIN and cost(loose, aim) < cost(tight, aim):
                width = (high - low) / (cost(runs[-1], limited) - cost(runs[0], limited))
                better = _at_most(task, aim, Fraction(cost(tight, aim)) - _MARGIN)
                for rank, limit in enumerate(((low + high) / 2, high - _MARGIN)):
                    within = _at_most(task, limited, limit)
                    goal = conjunction([within.extra_goal, better.extra_goal])
                    deadline = within.deadline or better.deadline
                    gaps.append(
                        (rank, -width, Restriction(extra_goal=goal, deadline=deadline, metric=aim.measure))
                    )
    return (restriction for *_, restriction in sorted(gaps, key=lambda gap: gap[:2]))


def _can_be_limited(task: Task, value: Value) -> bool:
    """Whether the measure is the makespan, which a deadline limits, or has no time in it, so that a goal does."""
    return is_makespan(task, value) or counts_steps(task, value) or not measures_time(value)


def _at_most(task: Task, value: Value, limit: Fraction) -> Restriction:
    """The restriction that the value's cost is at most this. It is empty if that cannot be asked."""
    assert value.measure
    if measures_time(value) and not counts_steps(task, value):
        return Restriction(deadline=limit if is_makespan(task, value) else None)
    minimizes = value.measure.direction == "minimize"
    bound = Number(round(limit if minimizes else -limit, 4))
    return Restriction(extra_goal=Compare("<=" if minimizes else ">=", value.measure.quantity, bound))

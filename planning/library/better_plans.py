"""Restrictions that ask an engine for a better plan than the known ones, or for one between two trade-offs.

They get good plans from engines that do not optimise.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise, permutations
from math import inf
from typing import NamedTuple

from planning.library.restriction import Restriction
from planning.model.domain import counted_in
from planning.model.expression import FALSE, TRUE, Compare, Condition, Not, Number, conjunction
from planning.model.ground import instantiate
from planning.model.norm import Value
from planning.model.numbers import EPSILON
from planning.model.problem import MAKESPAN
from planning.model.task import Task, is_untimed, preference_values
from planning.simulation.run import Run
from planning.simulation.state import Undefined
from planning.simulation.valuation import (
    cost,
    counts_steps,
    has_thresholds,
    is_makespan,
    measures_time,
    outcome,
)

_MARGIN = Fraction(1, 1000)
"""A better plan must beat the best by this much."""
_APART = 10 * EPSILON
"""Two trade-offs must differ by more than the small gaps between steps."""


class _Criterion(NamedTuple):
    """A plan's `cost` on one criterion (lower is better), with the goals that ask to equal it and to beat it."""

    cost: Fraction | float
    equal: Condition
    beat: Condition


def improvement_goals(runs: Sequence[Run], values: Sequence[Value]) -> Iterator[Condition]:
    """Goals that only a better plan than these meets: better on all the values in their order, or on one value.

    In these goals `(total-time)` means the sum of the durations, which an engine can add up during its search, or
    in an untimed task the number of steps. No engine takes `is-violated` in a goal, so `preference_requests`
    asks for those plans.
    """
    for ranked in dict.fromkeys([tuple(values), *((value,) for value in values)]):
        best = min((_criteria(run, ranked) for run in runs), key=lambda own: [c.cost for c in own])
        for position, criterion in enumerate(best):
            goal = conjunction([*(earlier.equal for earlier in best[:position]), criterion.beat])
            if criterion.beat != FALSE and not counted_in(goal):
                yield goal


def counted_by(values: Sequence[Value]) -> list[str]:
    """The names of the preferences that these values count, in the order of the values."""
    parts = ((v.measure.quantity if v.measure else None, v.promoted_if, v.demoted_if) for v in values)
    return list(dict.fromkeys(name for own in parts for name in counted_in(*filter(None, own))))


def keeping(task: Task, values: Sequence[Value], names: Iterable[str]) -> Restriction:
    """The request for a plan that keeps these preferences, and does well on the first value that is more than one."""
    measures = (value.measure for value in values if value not in preference_values(task).values())
    return Restriction(metric=next(filter(None, measures), MAKESPAN), kept=frozenset(names))


def preference_requests(best: Run, values: Sequence[Value]) -> Iterator[Restriction]:
    """Requests to keep all the preferences that count, then those that the best plan keeps and one more, then those."""
    counted = counted_by(values)
    kept = [name for name in counted if not best.violated.get(name)]
    for names in filter(None, (counted, *([*kept, name] for name in counted), kept)):
        yield keeping(best.task, values, names)


def _criteria(run: Run, values: Sequence[Value]) -> list[_Criterion]:
    """The plan's result on each criterion, in the order that `score` uses."""
    total_time = sum((step.duration or Fraction(0) for step in run.plan.steps), Fraction(0))
    if is_untimed(run.task):
        total_time = Fraction(len(run.plan.steps))
    with_status = list(filter(has_thresholds, values))
    first = [(_status if value in with_status else _measure)(run, value, total_time) for value in values]
    return first + [_measure(run, value, total_time) for value in with_status]


def _status(run: Run, value: Value, total_time: Fraction) -> _Criterion:
    """Whether the plan promotes the value (cost 0), demotes it (cost 2), or does neither (cost 1)."""
    promoted, demoted = (instantiate(run.task, c or FALSE, {}) for c in (value.promoted_if, value.demoted_if))
    not_demoted = TRUE if demoted == FALSE else Not(demoted)
    if outcome(run).holds(demoted, total_time):
        return _Criterion(2, TRUE, not_demoted)
    best = FALSE if promoted == FALSE else conjunction([promoted, not_demoted])
    if outcome(run).holds(promoted, total_time):
        return _Criterion(0, best, FALSE)
    return _Criterion(1, not_demoted, best)


def _measure(run: Run, value: Value, total_time: Fraction) -> _Criterion:
    if value.measure and not isinstance(value.measure.quantity, Number):
        quantity, sign = value.measure.quantity, 1 if value.measure.direction == "minimize" else -1
        with suppress(Undefined):
            amount, symbol = outcome(run).value(quantity, total_time), "<=" if sign > 0 else ">="
            # Round bounds keep an engine's fractions short.
            bounds = (Number(round(amount + sign * margin, 4)) for margin in (_MARGIN / 2, -_MARGIN))
            return _Criterion(sign * amount, *(Compare(symbol, quantity, bound) for bound in bounds))
    return _Criterion(inf, TRUE, FALSE)


def between_trade_offs(front: Sequence[Run], values: Sequence[Value]) -> Iterator[Restriction]:
    """For neighbours on two measures: the best plan on one, under a limit on the other. Wide gaps come first.

    This is the epsilon-constraint method. The first limit is halfway between the neighbours.
    The second asks only for a plan that is between them.
    """
    gaps: list[tuple[int, Fraction, Restriction]] = []
    for aim, limited in permutations((value for value in values if value.measure), 2) if front else ():
        task = front[0].task
        if not _can_be_limited(task, limited) or (is_makespan(task, limited) and _can_be_limited(task, aim)):
            continue  # A limit on a number is easier for the engines than a deadline.
        measured = (run for run in front if max(cost(run, aim), cost(run, limited)) < inf)
        points = sorted((Fraction(cost(run, limited)), Fraction(cost(run, aim))) for run in measured)
        for (low, tight_aim), (high, loose_aim) in pairwise(points):
            if high - low > _APART and loose_aim < tight_aim:
                width = (high - low) / (points[-1][0] - points[0][0])
                better = _at_most(task, aim, tight_aim - _APART)
                for rank, limit in enumerate(((low + high) / 2, high - _APART)):
                    within = _at_most(task, limited, limit)
                    goal = conjunction([within.extra_goal, better.extra_goal])
                    both = Restriction(extra_goal=goal, deadline=within.deadline or better.deadline)
                    gaps.append((rank, -width, both._replace(metric=aim.measure)))
    return (restriction for _, _, restriction in sorted(gaps, key=lambda gap: gap[:2]))


def _can_be_limited(task: Task, value: Value) -> bool:
    """Whether the measure is the makespan, which a deadline limits, or has no time in it, so that a goal does."""
    if value.adds_lateness and task.due_times:
        return False
    return is_makespan(task, value) or counts_steps(task, value) or not measures_time(value)


def _at_most(task: Task, value: Value, limit: Fraction) -> Restriction:
    """The restriction that the value's cost is at most this. It is empty if that cannot be asked."""
    assert value.measure
    if measures_time(value) and not counts_steps(task, value):
        return Restriction(deadline=limit if is_makespan(task, value) else None)
    minimizes = value.measure.direction == "minimize"
    bound = Number(round(limit if minimizes else -limit, 4))
    return Restriction(extra_goal=Compare("<=" if minimizes else ">=", value.measure.quantity, bound))

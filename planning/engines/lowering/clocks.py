"""Removing `?duration`, `(total-time)` and limits on time."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

from planning.engines.lowering.bookkeeping import Bookkeeping
from planning.engines.lowering.rewriting import Leaf, action_with, condition_with, quantity_with
from planning.model.domain import (
    Action,
    DurationBound,
    Effect,
    Moment,
    Update,
    mentions_duration,
    reads_duration,
)
from planning.model.editing import declaring, fresh_names, map_actions
from planning.model.expression import Expression, Fluent, Number, Quantity, TimeTerm, reads, walk
from planning.model.norm import Deadline, DueTime
from planning.model.problem import Metric
from planning.model.task import Task, is_constant


def _assumed_duration(action: Action, longest: bool = False) -> Quantity:
    """The duration to assume for the action: the least, or the greatest if `longest`, or else the only bound."""
    order = ("=", "<=", ">=") if longest else ("=", ">=", "<=")
    bounds = sorted(action.duration or (), key=lambda bound: order.index(bound.operator))
    return bounds[0].limit if bounds else Number(Fraction(action.durative))


def without_duration_variable(task: Task, continuous: bool = True) -> Task:
    """Give each action that reads `?duration` a fixed duration, and write that duration in place of the variable.

    If the duration depends on a fluent that actions change, the start stores it in a new fluent, for the rest of
    the step to read. Two overlapping steps of one call share that fluent. If `continuous` is true, an action with a
    continuous effect gets a fixed duration too.
    """
    extra = Bookkeeping(task, "duration")

    def fixed(action: Action) -> Action:
        if not (reads_duration if continuous else mentions_duration)(action):
            return action
        limit = _assumed_duration(action, longest=True)
        action = replace(action, duration=(DurationBound("=", limit),))
        if all(is_constant(task, v) for v in reads(limit)):
            return _with_duration(action, limit)
        stored = extra.fluent(action.parameters)
        # The start cannot read the stored value, because it stores it at the same instant.
        first, rest = _with_duration(action, limit), _with_duration(action, stored)
        conditions = [timed for timed in first.conditions if timed.moment is Moment.START]
        conditions += (timed for timed in rest.conditions if timed.moment is not Moment.START)
        effects = [effect for effect in first.effects if effect.moment is Moment.START]
        effects.append(Effect(Moment.START, Update("assign", stored, limit)))
        effects += (effect for effect in rest.effects if effect.moment is not Moment.START)
        return replace(action, conditions=tuple(conditions), effects=tuple(effects))

    return extra.added_to(map_actions(task, fixed))


def _with_duration(action: Action, duration: Quantity) -> Action:
    return action_with(action, lambda leaf: duration if leaf is TimeTerm.DURATION else leaf)


def without_total_time(task: Task) -> Task:
    """Replace `(total-time)` in the goal by the sum of all durations. Goals that ask for a better plan use it."""
    return _with_sum_for_total_time(task, _assumed_duration, None)


def with_counted_steps(task: Task) -> Task:
    """Replace `(total-time)` in the goal and the metric by a count of the steps. Engines differ on what it means."""
    return _with_sum_for_total_time(task, lambda _: Number(Fraction(1)), task.problem.metric)


def _with_sum_for_total_time(task: Task, amount: Callable[[Action], Quantity], metric: Metric | None) -> Task:
    """Replace `(total-time)` in the goal, and in `metric` if it is given, by a fluent that each step adds to."""
    if TimeTerm.TOTAL_TIME not in walk(task.problem.goal, *([metric.quantity] if metric else [])):
        return task
    total = Fluent(next(fresh_names(task, "work")))

    def counting(action: Action) -> Action:
        increase = Effect(Moment.START, Update("increase", total, amount(action)))
        return replace(action, effects=(*action.effects, increase))

    def put(leaf: Leaf) -> Expression:
        return total if leaf is TimeTerm.TOTAL_TIME else leaf

    if metric:
        task = task.with_problem(metric=replace(metric, quantity=quantity_with(metric.quantity, put)))
    return map_actions(declaring(task, total), counting).with_problem(
        values={**task.problem.values, total: Fraction(0)}, goal=condition_with(task.problem.goal, put)
    )


def without_time_limits(task: Task) -> Task:
    """The task with no deadline or due time, and every fact with windows always true."""
    windows = {timed.fact for timed in task.problem.timed if task.has_windows(timed.fact)}
    norms = tuple(norm for norm in task.norms if not isinstance(norm, Deadline | DueTime))
    timed = tuple(timed for timed in task.problem.timed if timed.fact not in windows)
    return replace(task, norms=norms).with_problem(facts=task.problem.facts | windows, timed=timed)

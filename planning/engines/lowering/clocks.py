"""Removing `?duration` and `(total-time)`, which no engine reads."""

from dataclasses import replace
from fractions import Fraction

from planning.engines.lowering.editing import declaring, fresh_names, map_actions
from planning.engines.lowering.rewriting import action_with, condition_with
from planning.model.domain import Action, DurationBound, Effect, Moment, Update, reads_duration
from planning.model.expression import Clock, Fluent, Number, Quantity, walk
from planning.model.task import Task


def _assumed_duration(action: Action, longest: bool = False) -> Quantity:
    """The duration to assume for the action: the least, or the greatest if `longest`, or else the only bound."""
    order = ("=", "<=", ">=") if longest else ("=", ">=", "<=")
    bounds = sorted(action.duration or (), key=lambda bound: order.index(bound.operator))
    return bounds[0].limit if bounds else Number(Fraction(action.durative))


def without_duration_variable(task: Task) -> Task:
    """Give each action that reads `?duration` a fixed duration, and write that duration in place of the variable."""

    def fixed(action: Action) -> Action:
        if not reads_duration(action):
            return action
        limit = _assumed_duration(action, longest=True)
        action = replace(action, duration=(DurationBound("=", limit),))
        return action_with(action, lambda leaf: limit if leaf is Clock.DURATION else leaf)

    return map_actions(task, fixed)


def without_total_time(task: Task) -> Task:
    """Replace `(total-time)` in the goal by the sum of all durations. Goals that ask for a better plan use it."""
    if Clock.TOTAL_TIME not in walk(task.problem.goal):
        return task
    total = Fluent(next(fresh_names(task, "work")))

    def counting(action: Action) -> Action:
        increase = Effect(Moment.START, Update("increase", total, _assumed_duration(action)))
        return replace(action, effects=(*action.effects, increase))

    return map_actions(declaring(task, total), counting).with_problem(
        values={**task.problem.values, total: Fraction(0)},
        goal=condition_with(task.problem.goal, lambda leaf: total if leaf is Clock.TOTAL_TIME else leaf),
    )

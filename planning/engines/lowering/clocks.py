"""`?duration` and `(total-time)`, which no engine reads."""

from dataclasses import replace
from fractions import Fraction

from planning.engines.lowering.rewriting import action_with, condition_with, declaring, fresh, with_actions
from planning.model.domain import Action, DurationBound, Effect, Moment, Update
from planning.model.expression import Clock, Fluent, Number, Quantity, walk
from planning.model.task import Task


def length(action: Action, longest: bool = False) -> Quantity:
    """The duration that the action is taken to have: its least, or else its greatest."""
    order = ("=", "<=", ">=") if longest else ("=", ">=", "<=")
    bounds = sorted(action.duration or (), key=lambda bound: order.index(bound.operator))
    return bounds[0].limit if bounds else Number(Fraction(action.durative))


def without_duration_variable(task: Task, longest: bool = True) -> Task:
    """An action that reads its own duration gets a fixed one, which is then written in its place."""

    def fixed(action: Action) -> Action:
        if not any(part is Clock.DURATION for e in action.expressions() for part in walk(e)):
            return action
        limit = length(action, longest)
        action = replace(action, duration=(DurationBound("=", limit),))
        return action_with(action, lambda leaf: limit if leaf is Clock.DURATION else leaf)

    return with_actions(task, map(fixed, task.domain.actions.values()))


def without_total_time(task: Task) -> Task:
    """In a goal that asks for a better plan, the sum of all durations stands in for the makespan."""
    if not any(part is Clock.TOTAL_TIME for part in walk(task.problem.goal)):
        return task
    work = Fluent(next(fresh(task, "work")))
    actions = (
        replace(
            action, effects=(*action.effects, Effect(Moment.START, Update("increase", work, length(action))))
        )
        for action in task.domain.actions.values()
    )
    return with_actions(declaring(task, work), actions).with_problem(
        values={**task.problem.values, work: Fraction(0)},
        goal=condition_with(task.problem.goal, lambda leaf: work if leaf is Clock.TOTAL_TIME else leaf),
    )

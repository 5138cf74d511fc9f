"""Adding the private steps of other parties to a plan, so that their durations can be varied with the rest."""

from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from planning.model.domain import Action, DurationBound
from planning.model.editing import with_domain
from planning.model.expression import Number
from planning.model.known_times import by_number, step_numbers
from planning.model.plan import Plan
from planning.model.task import Task
from planning.timing.news import News, informed


class WholeWork(NamedTuple):
    """`numbers` has a number for each step of `plan`: the one that it had, or for a private step one after those."""

    task: Task
    plan: Plan
    numbers: list[int]


def with_private_work(task: Task, plan: Plan) -> WholeWork:
    """The task and the plan with the private work that the task knows of. Such a step only takes time."""
    known = task.problem.known
    actions, steps = dict(task.domain.actions), list(plan.steps)
    for work in known.private_work:
        steps += work.steps
        for step in work.steps:
            lasts = None if step.duration is None else _bounds(step.duration, step.duration)
            actions[step.action.name] = Action(step.action.name, duration=lasts)
        for call, (shortest, longest) in work.spans.items():
            actions[call.name] = replace(actions[call.name], duration=_bounds(shortest, longest))
    seen = {work.party for work in known.private_work}
    lags = [lag for lag in known.lags if lag.party not in seen]
    lags += [lag for work in known.private_work for lag in work.lags]
    task = with_domain(task, actions=actions).with_problem(
        known=replace(known, lags=tuple(lags), private_work=())
    )

    numbers = sorted(range(1, len(steps) + 1), key=lambda number: steps[number - 1].start)
    whole = Plan(tuple(steps[number - 1] for number in numbers), plan.name)
    if known.now:
        # Nobody reports on a private step. Like any step, it has run as planned unless a delay has held it up.
        started = by_number(known.started, step_numbers(whole.steps))
        late = {number: time for number, time in started.items() if time != whole.step(number).start}
        task = informed(task, whole, News(known.now, starts=late))
    return WholeWork(task, whole, numbers)


def _bounds(shortest: Fraction, longest: Fraction | None) -> tuple[DurationBound, ...]:
    if shortest == longest:
        return (DurationBound("=", Number(shortest)),)
    at_most = () if longest is None else (DurationBound("<=", Number(longest)),)
    return (DurationBound(">=", Number(shortest)), *at_most)

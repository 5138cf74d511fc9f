"""Removing numbers that change with time: continuous effects and timed values."""

from dataclasses import replace
from itertools import groupby
from operator import attrgetter

from planning.engines.lowering.bookkeeping import Bookkeeping
from planning.engines.lowering.rewriting import Leaf, UnsupportedTask, condition_with, quantity_with
from planning.model.domain import Action, Moment, Timed, Update, target
from planning.model.editing import at, map_actions, requiring, with_constants
from planning.model.expression import (
    Arithmetic,
    Atom,
    Expression,
    Fluent,
    Not,
    Number,
    Quantity,
    TimeTerm,
    conjunction,
    reads,
)
from planning.model.task import Task


def without_continuous_effects(task: Task) -> Task:
    """Make all of a step's continuous change at its end. That is exact for steps that do not overlap."""
    return map_actions(task, _discrete) if task.domain.continuous else task


def _discrete(action: Action) -> Action:
    """What the action tests or reads at its end sees the changed values. A linear invariant is tested at both ends."""
    if not action.flows:
        return action
    totals = []
    for effect in action.effects:
        if effect.moment is Moment.THROUGHOUT and isinstance(rate := effect.change, Update):
            total = replace(rate, amount=Arithmetic("*", (TimeTerm.DURATION, rate.amount)))
            totals.append(replace(effect, moment=Moment.END, change=total))
    certain = [e.change for e in totals if isinstance(e.change, Update) and not e.guards and not e.variables]
    # Effects at the end are simultaneous, so whatever reads such a fluent there has to add the change itself.
    final: dict[Leaf, Quantity] = {}
    for update in certain:
        final[update.fluent] = update.result(final.get(update.fluent, update.fluent))

    written_at_start = {target(effect.change) for effect in action.effects if effect.moment is Moment.START}
    conditions: list[Timed] = []
    for timed in action.conditions:
        read = reads(timed.condition)
        if timed.moment is Moment.START or final.keys().isdisjoint(read):
            conditions.append(timed)
            continue
        if timed.moment is Moment.THROUGHOUT:
            conditions.append(
                Timed(Moment.START, timed.condition) if written_at_start.isdisjoint(read) else timed
            )
        conditions += at(Moment.END, condition_with(timed.condition, lambda leaf: final.get(leaf, leaf)))

    effects = []
    for effect in action.effects:
        if effect.moment is Moment.END and isinstance(change := effect.change, Update):
            if not change.additive and change.fluent in final:
                cause = f"{action.name} also sets {change.fluent} at its end"
                raise UnsupportedTask(f"it lacks continuous effects, and {cause}")
            amount = quantity_with(change.amount, lambda leaf: final.get(leaf, leaf))
            effects.append(replace(effect, change=replace(change, amount=amount)))
        elif effect.moment is not Moment.THROUGHOUT:
            effects.append(effect)
    return replace(action, conditions=tuple(conditions), effects=(*effects, *totals))


def without_timed_values(task: Task) -> Task:
    """The timed values of each time become a bookkeeping action.

    A timed literal marks the fluents as out of date. Until that action has set them, no step that uses them can start
    or end.
    """
    problem = task.problem
    if not problem.timed_values:
        return task
    extra, flags = Bookkeeping(task, "up-to-date"), list[Atom]()
    for time, changes in groupby(problem.timed_values, key=attrgetter("time")):
        flag = extra.window(end=time)
        updates = (Update("assign", change.fluent, Number(change.value)) for change in changes)
        # Each setter needs the flag of the one before it, so the values are set in order of time.
        extra.action(conjunction([Not(flag), *flags[-1:]]), flag, *updates)
        flags.append(flag)
    functions = {timed.fluent.name for timed in problem.timed_values}

    def uses_any(*expressions: Expression) -> bool:
        return any(isinstance(v, Fluent) and v.name in functions for v in reads(*expressions))

    def guarded(action: Action) -> Action:
        if not uses_any(*action.expressions()):
            return action
        at_end = at(Moment.END, *flags) if action.durative else ()
        return requiring(action, at(Moment.START, *flags) + at_end)

    goal = conjunction([problem.goal, *flags]) if uses_any(problem.goal) else problem.goal
    lowered = map_actions(with_constants(task, task.objects), guarded)
    return extra.added_to(lowered).with_problem(timed_values=(), goal=goal)

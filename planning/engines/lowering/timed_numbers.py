"""Removing numbers that change with time: continuous effects and timed values."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from operator import attrgetter

from planning.engines.lowering.rewriting import Leaf, UnsupportedTask, condition_with, quantity_with
from planning.model.domain import Action, Effect, Moment, Timed, Update, target
from planning.model.editing import (
    at,
    declaring,
    fresh_names,
    map_actions,
    requiring,
    with_actions,
    with_constants,
)
from planning.model.expression import (
    Arithmetic,
    Atom,
    Clock,
    Expression,
    Fluent,
    Not,
    Number,
    conjunction,
    reads,
)
from planning.model.problem import TimedLiteral
from planning.model.task import Task


def without_continuous_effects(task: Task) -> Task:
    """Make all of a step's continuous change at its end. That is exact for steps that do not overlap."""
    return map_actions(task, _discrete) if task.domain.continuous else task


def _discrete(action: Action) -> Action:
    """What the action tests or reads at its end sees the changed values. A linear invariant is tested at both ends."""
    if not action.flows:
        return action
    flows = [effect for effect in action.effects if effect.moment is Moment.THROUGHOUT]
    totals = [
        replace(
            effect,
            moment=Moment.END,
            change=replace(update, amount=Arithmetic("*", (Clock.DURATION, update.amount))),
        )
        for effect in flows
        if isinstance(update := effect.change, Update)
    ]
    certain = [e.change for e in totals if isinstance(e.change, Update) and not e.guards and not e.variables]

    at_start = {target(effect.change) for effect in action.effects if effect.moment is Moment.START}

    def changed(leaf: Leaf) -> Expression:
        if not isinstance(leaf, Fluent):
            return leaf
        value: Fluent | Arithmetic = leaf
        for update in (update for update in certain if update.fluent == leaf):
            value = Arithmetic("+" if update.operator == "increase" else "-", (value, update.amount))
        return value

    def conditions() -> Iterator[Timed]:
        for timed in action.conditions:
            read = reads(timed.condition)
            if timed.moment is Moment.START or not any(update.fluent in read for update in certain):
                yield timed
                continue
            if timed.moment is Moment.THROUGHOUT:
                yield Timed(Moment.START, timed.condition) if at_start.isdisjoint(read) else timed
            yield from at(Moment.END, condition_with(timed.condition, changed))

    def at_end(effect: Effect) -> Effect:
        if effect.moment is not Moment.END or not isinstance(update := effect.change, Update):
            return effect
        if not update.additive and any(update.fluent == own.fluent for own in certain):
            raise UnsupportedTask(
                f"it lacks continuous effects, and {action.name} also sets {update.fluent} at its end"
            )
        return replace(effect, change=replace(update, amount=quantity_with(update.amount, changed)))

    others = (at_end(effect) for effect in action.effects if effect not in flows)
    return replace(action, conditions=tuple(conditions()), effects=(*others, *totals))


def without_timed_values(task: Task) -> Task:
    """The timed values of each time become a bookkeeping action.

    A timed literal marks the fluents as out of date. Until that action has set them, no step that uses them can start
    or end.
    """
    problem = task.problem
    if not problem.timed_values:
        return task
    names, functions = fresh_names(task, "up-to-date"), {timed.fluent.name for timed in problem.timed_values}
    flags, setters, literals = list[Atom](), [], []
    for time, changes in groupby(problem.timed_values, key=attrgetter("time")):
        flag = Atom(next(names))
        updates = (Update("assign", change.fluent, Number(change.value)) for change in changes)
        effects = (Effect(Moment.START, flag), *(Effect(Moment.START, update) for update in updates))
        setters.append(Action(next(names), (), None, at(Moment.START, Not(flag), *flags[-1:]), effects))
        literals.append(TimedLiteral(time, flag, holds=False))
        flags.append(flag)

    def uses(*expressions: Expression) -> bool:
        return any(isinstance(v, Fluent) and v.name in functions for v in reads(*expressions))

    def guarded(action: Action) -> Action:
        moments = (Moment.START, Moment.END) if action.durative else (Moment.START,)
        return (
            requiring(action, (t for m in moments for t in at(m, *flags)))
            if uses(*action.expressions())
            else action
        )

    lowered = declaring(with_constants(task, task.objects), *flags)
    return with_actions(lowered, [*map(guarded, task.domain.actions.values()), *setters]).with_problem(
        facts=problem.facts.union(flags),
        timed=tuple(sorted((*problem.timed, *literals))),
        timed_values=(),
        goal=conjunction([problem.goal, *flags]) if uses(problem.goal) else problem.goal,
    )

"""Leaving out what cannot help: actions that lead nowhere, and counters that only feed the metric."""

from collections.abc import Iterator
from dataclasses import replace

from planning.engines.lowering.grounding import ground_task
from planning.engines.lowering.rewriting import at, linear, requiring, with_actions
from planning.model.domain import Action, Effect, Moment, Timed, Update, target
from planning.model.expression import (
    And,
    Arithmetic,
    Atom,
    Compare,
    Expression,
    Fluent,
    Not,
    Or,
    Variable,
    conjuncts,
    reads,
)
from planning.model.task import Task


def relevant(task: Task) -> Task:
    """The actions of a ground task that can lead to its goal, with their effects on what is then read."""
    suppliers: dict[tuple[Variable, bool], list[Action]] = {}
    for action in task.domain.actions.values():
        for effect in action.effects:
            if not _restores(action, effect):
                key = target(effect.change), not isinstance(effect.change, Not)
                suppliers.setdefault(key, []).append(action)
    kept: set[str] = set()
    wanted = set(_wishes(task.problem.goal))
    pending = list(wanted)
    for wish in pending:
        for action in suppliers.get(wish, ()):
            if action.name not in kept:
                kept.add(action.name)
                pending += (new := set(_needs(action)) - wanted)
                wanted |= new
    read = {variable for variable, _ in wanted}
    return ground_task(
        task.problem,
        (
            replace(action, effects=tuple(e for e in action.effects if target(e.change) in read))
            for action in task.domain.actions.values()
            if action.name in kept
        ),
    )


def _restores(action: Action, effect: Effect) -> bool:
    """Whether the effect only gives back a fact that the action's own start needed and took."""
    fact = effect.change
    return (
        isinstance(fact, Atom)
        and Timed(Moment.START, fact) in action.conditions
        and Effect(Moment.START, Not(fact)) in action.effects
    )


def _needs(action: Action) -> Iterator[tuple[Variable, bool]]:
    for timed in action.conditions:
        yield from _wishes(timed.condition)
    others: list[Expression] = [bound.limit for bound in action.duration or ()]
    for effect in action.effects:
        others += (guard.condition for guard in effect.guards)
        others += [effect.change.amount] if isinstance(effect.change, Update) else []
    yield from ((variable, truth) for variable in reads(*others) for truth in (True, False))


def _wishes(condition: Expression) -> Iterator[tuple[Variable, bool]]:
    """The variables of a condition in negation normal form, each with False if it is wanted false."""
    if isinstance(condition, And | Or):
        for operand in condition.operands:
            yield from _wishes(operand)
    else:
        yield from ((variable, not isinstance(condition, Not)) for variable in reads(condition))


def without_counters(task: Task) -> Task:
    """The task without its metric, and without the functions that nothing else reads."""
    actions = task.domain.actions.values()
    read = {v.name for v in reads(task.problem.goal) if isinstance(v, Fluent)}
    read |= {v.name for action in actions for v, _ in _needs(action) if isinstance(v, Fluent)}

    def lowered(action: Action) -> Action:
        effects = (
            e for e in action.effects if not isinstance(e.change, Update) or e.change.fluent.name in read
        )
        return replace(action, effects=tuple(effects))

    functions = {name: signature for name, signature in task.domain.functions.items() if name in read}
    task = with_actions(
        replace(task, domain=replace(task.domain, functions=functions)), map(lowered, actions)
    )
    return task.with_problem(
        values={f: v for f, v in task.problem.values.items() if f.name in read}, metric=None
    )


def with_early_bounds(task: Task) -> Task:
    """A bound in a ground goal that, once passed, stays passed is tested on the way, so that search can end."""
    actions = list(task.domain.actions.values())
    for goal in conjuncts(task.problem.goal):
        if not isinstance(goal, Compare) or goal.operator == "=":
            continue
        sides = (goal.left, goal.right) if "<" in goal.operator else (goal.right, goal.left)
        weights = linear(Arithmetic("-", sides)) or {}
        updates = [
            (a.name, u)
            for a in actions
            for e in a.effects
            if isinstance(u := e.change, Update) and u.fluent in weights
        ]
        if all(_raises(update, weights[update.fluent] > 0) for _, update in updates):
            writers = {name for name, _ in updates}
            actions = [requiring(a, at(Moment.START, goal)) if a.name in writers else a for a in actions]
    return with_actions(task, actions)


def _raises(update: Update, positive: bool) -> bool:
    amount = linear(update.amount) or {}
    if not update.additive or list(amount) != [None]:
        return False
    return amount[None] == 0 or (amount[None] > 0) == (positive == (update.operator == "increase"))

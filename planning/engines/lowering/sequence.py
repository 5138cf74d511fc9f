"""A ground task without time, in which steps follow one another. Rescheduling makes them overlap again."""

from collections.abc import Iterable
from dataclasses import replace
from typing import cast

from planning.engines.lowering.grounding import ground_task
from planning.engines.lowering.rewriting import Leaf, condition_with, linear, quantity_with, sum_of
from planning.model.domain import Action, Change, Effect, Moment, Timed, Update, target
from planning.model.editing import at, impossible
from planning.model.expression import (
    FALSE,
    TRUE,
    And,
    Arithmetic,
    Atom,
    Condition,
    Expression,
    Fluent,
    Not,
    Or,
    Quantity,
)
from planning.model.task import Task

_SYMBOLS = {"increase": "+", "decrease": "-", "scale-up": "*", "scale-down": "/"}


def without_timed_literals(task: Task) -> Task:
    """Assume that each condition on a fact that only timed literals change is met, since a step can wait for it.

    If actions change the fact too, each of its literals becomes an action. These must be taken once each, in order.
    """
    if not task.problem.timed:
        return task

    def relaxed(action: Action) -> Action:
        parts = (t for c in action.conditions for t in at(c.moment, _with_open_windows(task, c.condition)))
        return replace(action, conditions=tuple(parts))

    actions = [relaxed(action) for action in task.domain.actions.values()]
    literals = [timed for timed in task.problem.timed if not task.has_windows(timed.fact)]
    turns = [Atom(f"turn{number}") for number in range(len(literals) + 1)]
    for timed, turn, following in zip(literals, turns, turns[1:], strict=False):
        changes = (timed.fact if timed.holds else Not(timed.fact), Not(turn), following)
        actions.append(_instant(f"literal-{turn.name}", at(Moment.START, turn), changes))
    goal = condition_with(And((_with_open_windows(task, task.problem.goal), turns[-1] if literals else TRUE)))
    problem = replace(task.problem, facts=task.problem.facts | {turns[0]}, timed=(), goal=goal)
    return ground_task(problem, actions)


def _with_open_windows(task: Task, condition: Condition) -> Condition:
    """The condition with each test of a fact that only timed literals change replaced by true."""
    match condition:
        case (Atom() as fact) | Not(Atom() as fact) if task.has_windows(fact):
            return TRUE
        case And(operands) | Or(operands):
            relaxed = tuple(_with_open_windows(task, operand) for operand in operands)
            return condition_with(type(condition)(relaxed))
    return condition


def compressed(task: Task) -> Task:
    """Turn each action into an instantaneous one that does its start and then its end. No effect may be conditional."""
    actions = map(_compress, task.domain.actions.values())
    return ground_task(task.problem, (action for action in actions if not impossible(action.conditions)))


def _compress(action: Action) -> Action:
    started = _after({}, (e.change for e in action.effects if e.moment is Moment.START))
    ended = _after(started, (e.change for e in action.effects if e.moment is Moment.END))
    conditions = (
        timed.condition
        if timed.moment is Moment.START
        else condition_with(timed.condition, lambda leaf: started.get(leaf, leaf))
        for timed in action.conditions
    )
    needs = tuple(dict.fromkeys(at(Moment.START, *conditions)))
    changes = (_change(variable, value) for variable, value in ended.items())
    known = {timed.condition for timed in needs}
    return _instant(action.name, needs, (change for change in changes if change not in known))


def _after(before: dict[Leaf, Expression], changes: Iterable[Change]) -> dict[Leaf, Expression]:
    """The value of each written variable after simultaneous changes, in terms of the state before the step."""
    after = dict(before)
    for change in sorted(changes, key=lambda change: not isinstance(change, Not)):
        if isinstance(change, Update):
            amount = quantity_with(change.amount, lambda leaf: before.get(leaf, leaf))
            if change.operator != "assign":
                old = cast(Quantity, after.get(change.fluent, change.fluent))
                amount = quantity_with(Arithmetic(_SYMBOLS[change.operator], (old, amount)))
            after[change.fluent] = amount
        else:
            after[target(change)] = FALSE if isinstance(change, Not) else TRUE
    return after


def _change(variable: Leaf, value: Expression) -> Change:
    if isinstance(variable, Atom):
        return variable if value == TRUE else Not(variable)
    assert isinstance(variable, Fluent)
    terms = linear(cast(Quantity, value)) or {}
    if terms.pop(variable, None) != 1:
        return Update("assign", variable, cast(Quantity, value))
    if all(weight <= 0 for weight in terms.values()):
        return Update("decrease", variable, sum_of({key: -weight for key, weight in terms.items()}))
    return Update("increase", variable, sum_of(terms))


def _instant(name: str, conditions: tuple[Timed, ...], changes: Iterable[Change]) -> Action:
    return Action(name, (), None, conditions, tuple(Effect(Moment.START, change) for change in changes))

"""A ground task without time, in which steps follow one another. The scheduler overlaps them again."""

from collections.abc import Iterable
from dataclasses import replace
from typing import cast

from planning.engines.lowering.grounding import ground_task
from planning.engines.lowering.rewriting import (
    Leaf,
    at,
    condition_with,
    impossible,
    linear,
    quantity_with,
    sum_of,
)
from planning.model.domain import Action, Change, Effect, Moment, Timed, Update, target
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
    """A condition on a fact that only timed literals change is taken to be met: some time will suit it.

    Where actions change the fact too, each literal becomes an action, to be taken once and in its turn.
    """
    if not task.problem.timed:
        return task

    def relaxed(action: Action) -> Action:
        return replace(
            action,
            conditions=tuple(t for c in action.conditions for t in at(c.moment, _waited(task, c.condition))),
        )

    actions = [relaxed(action) for action in task.domain.actions.values()]
    literals = [timed for timed in task.problem.timed if not task.has_windows(timed.fact)]
    turns = [Atom(f"turn{number}") for number in range(len(literals) + 1)]
    for timed, turn, following in zip(literals, turns, turns[1:], strict=False):
        changes = (timed.fact if timed.holds else Not(timed.fact), Not(turn), following)
        actions.append(_instant(f"literal-{turn.name}", at(Moment.START, turn), changes))
    goal = condition_with(And((_waited(task, task.problem.goal), turns[-1] if literals else TRUE)))
    return ground_task(
        replace(task.problem, facts=task.problem.facts | {turns[0]}, timed=(), goal=goal), actions
    )


def _waited(task: Task, condition: Condition) -> Condition:
    match condition:
        case Atom() as fact if task.has_windows(fact):
            return TRUE
        case Not(Atom() as fact) if task.has_windows(fact):
            return TRUE
        case And(operands) | Or(operands):
            return condition_with(type(condition)(tuple(_waited(task, operand) for operand in operands)))
    return condition


def compressed(task: Task) -> Task:
    """Each action as one instant that does what its start and then its end would. It has no conditional effects."""
    actions = map(compress, task.domain.actions.values())
    return ground_task(task.problem, (action for action in actions if not impossible(action.conditions)))


def compress(action: Action) -> Action:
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

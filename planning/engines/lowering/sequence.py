"""A ground task without time, in which steps follow one another. Rescheduling makes them overlap again."""

from collections.abc import Iterable
from dataclasses import replace
from typing import cast

from planning.engines.lowering.grounding import ground_task
from planning.engines.lowering.rewriting import Leaf, condition_with, linear, quantity_with, sum_of
from planning.model.domain import Action, Change, Moment, Update, target
from planning.model.editing import impossible, instant_action, with_tests
from planning.model.expression import (
    FALSE,
    TRUE,
    And,
    Atom,
    Condition,
    Expression,
    Fluent,
    Not,
    Quantity,
    conjuncts,
    with_parts,
)
from planning.model.task import Task


def without_timed_literals(task: Task) -> Task:
    """Assume that each condition on a fact that only timed literals change is met, since a step can wait for it.

    If actions change the fact too, each of its literals becomes an action. These must be taken once each, in order.
    """
    if not task.problem.timed:
        return task

    def opened(condition: Condition) -> Condition:
        match condition:
            case (Atom() as fact) | Not(Atom() as fact) if task.has_windows(fact):
                return TRUE
        return condition_with(with_parts(condition, opened))

    actions = [with_tests(action, opened) for action in task.domain.actions.values()]
    literals = [timed for timed in task.problem.timed if not task.has_windows(timed.fact)]
    # Each literal's action passes the turn on to the next, and the goal needs the last turn.
    turns = [Atom(f"turn{number}") for number in range(len(literals) + 1)]
    for timed, turn, following in zip(literals, turns, turns[1:], strict=False):
        changes = (timed.fact if timed.holds else Not(timed.fact), Not(turn), following)
        actions.append(instant_action(f"literal-{turn.name}", [turn], changes))
    goal = condition_with(And((opened(task.problem.goal), turns[-1] if literals else TRUE)))
    problem = replace(task.problem, facts=task.problem.facts | {turns[0]}, timed=(), goal=goal)
    return ground_task(problem, actions)


def compressed(task: Task) -> Task:
    """Turn each action into an instantaneous one that does its start and then its end. No effect may be conditional."""
    actions = map(_compress, task.domain.actions.values())
    return ground_task(task.problem, (action for action in actions if not impossible(action.conditions)))


def _compress(action: Action) -> Action:
    started = _after({}, (e.change for e in action.effects if e.moment is Moment.START))
    ended = _after(started, (e.change for e in action.effects if e.moment is Moment.END))
    # What the step needs after its start becomes a condition on the state before it.
    needs: dict[Condition, None] = {}
    for timed in action.conditions:
        condition = timed.condition
        if timed.moment is not Moment.START:
            condition = condition_with(condition, lambda leaf: started.get(leaf, leaf))
        needs |= dict.fromkeys(conjuncts(condition))
    # To add a fact that the step needs anyway changes nothing.
    changes = (_change(variable, value) for variable, value in ended.items())
    return instant_action(action.name, needs, (change for change in changes if change not in needs))


def _after(before: dict[Leaf, Expression], changes: Iterable[Change]) -> dict[Leaf, Expression]:
    """The value of each written variable after simultaneous changes, in terms of the state before the step."""
    after = dict(before)
    # Deletes come before adds.
    for change in sorted(changes, key=lambda change: not isinstance(change, Not)):
        if isinstance(change, Update):
            # Amounts are read before any of the changes, but several updates of one fluent add up.
            update = replace(change, amount=quantity_with(change.amount, lambda leaf: before.get(leaf, leaf)))
            old = cast(Quantity, after.get(change.fluent, change.fluent))
            after[change.fluent] = quantity_with(update.result(old))
        else:
            after[target(change)] = FALSE if isinstance(change, Not) else TRUE
    return after


def _change(variable: Leaf, value: Expression) -> Change:
    """The effect that gives the variable this value. It is an `increase` or a `decrease` where it can be."""
    if isinstance(variable, Atom):
        return variable if value == TRUE else Not(variable)
    assert isinstance(variable, Fluent)
    terms = linear(cast(Quantity, value)) or {}
    if terms.pop(variable, None) != 1:
        return Update("assign", variable, cast(Quantity, value))
    if all(weight <= 0 for weight in terms.values()):
        return Update("decrease", variable, sum_of({key: -weight for key, weight in terms.items()}))
    return Update("increase", variable, sum_of(terms))

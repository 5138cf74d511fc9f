"""Handovers as anonymous actions, so that the one simulator and the planners can run them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from typing import TypeAlias

from dialogue.games.handover.protocol.content import Handover, Offer, Uses
from dialogue.support.wire import NUMBER
from planning.errors import UsageError
from planning.model.domain import Action, Change, DurationBound, Effect, Moment, Timed, Update
from planning.model.expression import (
    And,
    Atom,
    Compare,
    Condition,
    Derived,
    Exists,
    Fluent,
    Forall,
    Imply,
    Not,
    Number,
    Or,
    Variable,
    conjuncts,
    is_literal,
    reads,
)
from planning.model.ground import instantiate
from planning.model.task import Task, per_domain_and_objects
from planning.pddl.fragments import parse_condition, parse_variable

Product: TypeAlias = Atom | Not | Fluent
"""What work can bring about: a fact, the absence of a fact, or another value of a fluent."""

_UPDATE = re.compile(
    rf"\((?P<operator>assign|increase|decrease|scale-up|scale-down) (?P<fluent>\(.*\)) (?P<amount>{NUMBER})\)"
)


@per_domain_and_objects
def condition_in(task: Task, text: str) -> Condition:
    """The ground condition that a move spells. Raises `PlanmootError` if the task lacks one of its names."""
    return instantiate(task, parse_condition(text, task, "a move"), {})


@per_domain_and_objects
def variable_in(task: Task, text: str) -> Variable:
    if "?" in text:
        raise UsageError(f"{text} is not ground.")
    return parse_variable(text, task, "a move")


def product_in(task: Task, text: str) -> Product:
    negated = re.fullmatch(r"\(not (\(.*\))\)", text)
    variable = variable_in(task, negated[1] if negated else text)
    return Not(variable) if negated and isinstance(variable, Atom) else variable


@per_domain_and_objects
def change_in(task: Task, text: str) -> Change:
    if (update := _UPDATE.fullmatch(text)) and isinstance(
        fluent := variable_in(task, update["fluent"]), Fluent
    ):
        return Update(update["operator"], fluent, Number(Fraction(update["amount"])))
    if isinstance(literal := condition_in(task, text), Atom | Not) and is_literal(literal):
        return literal
    raise UsageError(f"{text} is not an effect.")


@per_domain_and_objects
def action_of(task: Task, handover: Handover) -> Action:
    """The handover as an action with no name and no parameters."""
    moments = list(zip(Moment, handover.moments, strict=True))
    return Action(
        "",
        duration=None if handover.duration is None else (DurationBound("=", Number(handover.duration)),),
        conditions=tuple(Timed(moment, c) for moment, uses in moments for c in _conditions(task, uses)),
        effects=tuple(
            Effect(moment, change_in(task, text)) for moment, uses in moments for text in uses.changes
        ),
    )


def offered_action(task: Task, offer: Offer, name: str) -> Action:
    action = replace(action_of(task, offer.work), name=name)
    if not offer.flexible:
        return action
    limits = ((">=", offer.work.duration), ("<=", offer.longest))
    return replace(action, duration=tuple(DurationBound(sign, Number(time)) for sign, time in limits if time))


def _conditions(task: Task, uses: Uses) -> Iterator[Condition]:
    """A variable that is only read gets a condition that always holds. The mutex rule then sees the read."""
    for need in uses.needs:
        yield from conjuncts(condition_in(task, need))
    for variable in (variable_in(task, text) for text in uses.reads):
        yield (
            Or((variable, Not(variable))) if isinstance(variable, Atom) else Compare("=", variable, variable)
        )


def with_anonymous(task: Task, actions: Iterable[Action]) -> Task:
    """The task with these actions as well as its own."""
    domain = replace(task.domain, actions={**task.domain.actions, **{a.name: a for a in actions}})
    return Task(domain, task.problem, task.norms)


def product_of(change: Change) -> Product:
    return change.fluent if isinstance(change, Update) else change


def variable_of(product: Product) -> Variable:
    (variable,) = reads(product)
    return variable


def helpful_to(condition: Condition, truth: bool = True) -> Iterator[Product]:
    """The products that could give a condition this truth value."""
    match condition:
        case Atom():
            yield condition if truth else Not(condition)
        case Not(operand):
            yield from helpful_to(operand, not truth)
        case Imply(premise, conclusion):
            yield from helpful_to(Or((Not(premise), conclusion)), truth)
        case Forall(_, body) | Exists(_, body):
            yield from helpful_to(body, truth)
        case Derived() if unfolded := condition.unfolded:
            yield from helpful_to(unfolded, truth)
        case Derived(fact, rules):
            for leaf in rules.basis(fact):
                yield from (*helpful_to(leaf), *helpful_to(leaf, truth=False))
        case Or((first, Not(second))) if first == second:
            pass
        case And(operands) | Or(operands):
            for operand in operands:
                yield from helpful_to(operand, truth)
        case Compare(_, left, right) if left != right:
            yield from sorted(reads(condition))

"""Substitution and simplification in expressions and actions."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from fractions import Fraction
from typing import TypeAlias, cast

from planning.model.domain import Action, Change, DurationBound, Effect, Timed, Update, target
from planning.model.editing import impossible, rewritten
from planning.model.expression import (
    FALSE,
    TRUE,
    Arithmetic,
    Atom,
    Compare,
    Condition,
    Derived,
    Equals,
    Exists,
    Expression,
    Fluent,
    Forall,
    Not,
    Number,
    Or,
    Quantity,
    TimeTerm,
    branches,
    conjunction,
)
from planning.simulation.state import COMPARE, State, Undefined
from planning.simulation.weighted_sums import NotLinear, weighted_sum

Leaf: TypeAlias = Atom | Fluent | TimeTerm | Equals
Substitution: TypeAlias = Callable[[Leaf], Expression]
"""Gives the replacement for each leaf. It raises `Undefined` for a fluent that can have no value."""

Terms: TypeAlias = dict[Fluent | None, Fraction]
"""The coefficient of each fluent. The key None holds the constant."""

_OPPOSITE = {"<": ">=", "<=": ">", ">=": "<", ">": "<="}


class UnsupportedTask(Exception):
    """The task has a feature that this engine does not support, and that no pass can remove."""


def _unchanged(leaf: Leaf) -> Expression:
    return leaf


def condition_with(condition: Condition, put: Substitution = _unchanged, truth: bool = True) -> Condition:
    """The condition after substitution, in negation normal form, with its constant parts evaluated.

    If `truth` is false, the result is the negation.
    """
    match condition:
        case Atom() | Equals():
            value = cast(Condition, put(condition))
            if truth:
                return value
            return Not(value) if isinstance(value, Atom | Equals) else condition_with(value, truth=False)
        case Derived(fact):
            return condition_with(fact, put, truth)
        case Compare("=", left, right) if not truth:
            return condition_with(Or((Compare("<", left, right), Compare(">", left, right))), put)
        case Compare(symbol, left, right):
            symbol = symbol if truth else _OPPOSITE[symbol]
            try:
                left, right = quantity_with(left, put), quantity_with(right, put)
            except Undefined:
                # A comparison with no value is not met, and neither is its negation.
                return FALSE
            if isinstance(left, Number) and isinstance(right, Number):
                return TRUE if COMPARE[symbol](left.value, right.value) else FALSE
            return Compare(symbol, left, right)
        case Forall(variables, body) | Exists(variables, body):
            quantifier = Forall if isinstance(condition, Forall) == truth else Exists
            return quantifier(variables, condition_with(body, put, truth))
    needs_all, parts = branches(condition, truth)
    cases = dict.fromkeys(condition_with(part, put, wanted) for part, wanted in parts)
    if needs_all:
        return FALSE if FALSE in cases else conjunction(cases)
    kept = tuple(case for case in cases if case != FALSE)
    return TRUE if TRUE in cases else kept[0] if len(kept) == 1 else Or(kept)


def quantity_with(quantity: Quantity, put: Substitution = _unchanged) -> Quantity:
    """The quantity after substitution: a number if it is constant, and a plain sum if it is linear."""
    if isinstance(quantity, Number):
        return quantity
    if not isinstance(quantity, Arithmetic):
        return cast(Quantity, put(quantity))
    result = Arithmetic(quantity.operator, tuple(quantity_with(q, put) for q in quantity.operands))
    if all(isinstance(operand, Number) for operand in result.operands):
        return Number(State(set(), {}).value(result))
    terms = linear(result)
    return result if terms is None else sum_of(terms)


def linear(quantity: Quantity) -> Terms | None:
    """The quantity as a weighted sum of fluents, if it is one."""
    with suppress(NotLinear, Undefined):
        return weighted_sum(quantity, _own_term)
    return None


def _own_term(leaf: Fluent | TimeTerm) -> Terms:
    if isinstance(leaf, TimeTerm):
        raise NotLinear
    return {leaf: Fraction(1)}


def sum_of(terms: Terms) -> Quantity:
    """The weighted sum as a quantity, in which each operator has two operands."""

    def term(fluent: Fluent | None, weight: Fraction) -> Quantity:
        if fluent is None:
            return Number(weight)
        return fluent if weight == 1 else Arithmetic("*", (Number(weight), fluent))

    total: Quantity | None = None
    # The positive terms come first, so that the others can be subtracted from them.
    for fluent, weight in sorted(terms.items(), key=lambda item: item[1] < 0):
        if weight and total is not None:
            total = Arithmetic("+" if weight > 0 else "-", (total, term(fluent, abs(weight))))
        elif weight:
            total = term(fluent, weight)
    return Number(Fraction(0)) if total is None else total


def action_with(action: Action, put: Substitution, written: Substitution = _unchanged) -> Action:
    """The action with `put` applied to what it reads, and `written` applied to what it writes."""

    def simplified(conditions: Iterable[Timed]) -> tuple[Timed, ...]:
        return rewritten(conditions, lambda condition: condition_with(condition, put))

    def change(old: Change) -> Change:
        if isinstance(old, Update):
            return Update(old.operator, cast(Fluent, written(old.fluent)), quantity_with(old.amount, put))
        fact = cast(Atom, written(target(old)))
        return Not(fact) if isinstance(old, Not) else fact

    effects = (
        Effect(effect.moment, change(effect.change), guards, effect.variables)
        for effect in action.effects
        if not impossible(guards := simplified(effect.guards))
    )
    bounds = (DurationBound(b.operator, quantity_with(b.limit, put), b.moment) for b in action.duration or ())
    duration = tuple(bounds) if action.durative else None
    return Action(action.name, action.parameters, duration, simplified(action.conditions), tuple(effects))

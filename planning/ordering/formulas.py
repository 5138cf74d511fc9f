"""Conditions and quantities in the simple form that a solver can take. All that no step changes is worked out."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from planning.model.expression import (
    Arithmetic,
    Atom,
    Compare,
    Condition,
    Derived,
    Fluent,
    Quantity,
    TimeTerm,
    Variable,
    branches,
    reads,
)
from planning.simulation.state import State, Undefined
from planning.simulation.weighted_sums import NotLinear, weighted_sum

_MINUS = Fraction(-1)


class Reading(NamedTuple):
    """The value of a fluent just before a point. With no `point`, it is read where its formula is."""

    fluent: Fluent
    point: int | None = None


@dataclass(frozen=True)
class Linear:
    """A constant plus a weighted sum of readings."""

    constant: Fraction = Fraction(0)
    terms: tuple[tuple[Reading, Fraction], ...] = ()

    def times(self, factor: Fraction) -> Linear:
        terms = tuple((reading, weight * factor) for reading, weight in self.terms if factor)
        return Linear(self.constant * factor, terms)

    def at(self, point: int) -> Linear:
        """The quantity as it is just before this point. A reading that has a point already keeps it."""
        terms = ((Reading(fluent, point if own is None else own), w) for (fluent, own), w in self.terms)
        return Linear(self.constant, tuple(terms))


@dataclass(frozen=True)
class Fact:
    """The fact is true, or it is false."""

    atom: Atom
    value: bool


@dataclass(frozen=True)
class Positive:
    """The quantity is above 0, or also at 0 unless `strictly`."""

    quantity: Linear
    strictly: bool = False


@dataclass(frozen=True)
class AllOf:
    parts: tuple[Formula, ...] = ()


@dataclass(frozen=True)
class AnyOf:
    parts: tuple[Formula, ...] = ()


Formula: TypeAlias = Fact | Positive | AllOf | AnyOf
"""A condition with no negation above its facts and comparisons."""

ALWAYS, NEVER = AllOf(), AnyOf()

Duration: TypeAlias = Callable[[], Linear] | None
"""Gives the value of `?duration`. It is called only if that value is used. Outside a step it is None."""


def joined(kind: type[AllOf | AnyOf], parts: Iterable[Formula]) -> Formula:
    """The conjunction or disjunction of the parts, flattened and simplified."""
    kept: list[Formula] = []
    for part in parts:
        if isinstance(part, AllOf | AnyOf) and isinstance(part, kind):
            kept += part.parts
        elif isinstance(part, AllOf | AnyOf) and not part.parts:
            # An empty one of the other kind settles the whole: NEVER in an `AllOf`, or ALWAYS in an `AnyOf`.
            return part
        else:
            kept.append(part)
    return kept[0] if len(kept) == 1 else kind(tuple(kept))


def opposite(formula: Formula) -> Formula:
    """The formula that holds exactly when this one does not."""
    if isinstance(formula, Fact):
        return Fact(formula.atom, not formula.value)
    if isinstance(formula, Positive):
        return Positive(formula.quantity.times(_MINUS), not formula.strictly)
    return (AnyOf if isinstance(formula, AllOf) else AllOf)(tuple(map(opposite, formula.parts)))


def leaves(formula: Formula) -> Iterator[Fact | Positive]:
    """The facts and comparisons in the formula."""
    if isinstance(formula, Fact | Positive):
        yield formula
    else:
        yield from (leaf for part in formula.parts for leaf in leaves(part))


def variables_of(formula: Formula) -> list[Variable]:
    """The facts and fluents in the formula, without repeats."""
    found: dict[Variable, None] = {}
    for leaf in leaves(formula):
        own = [leaf.atom] if isinstance(leaf, Fact) else [r.fluent for r, _ in leaf.quantity.terms]
        found.update(dict.fromkeys(own))
    return list(found)


@dataclass(frozen=True)
class Simplifier:
    """Turns ground expressions into formulas. A variable that is not `changing` has its value in `state`.

    >>> from planning.model.expression import Number, Or
    >>> level, size = Fluent("level"), Fluent("size")
    >>> simplifier = Simplifier(State(set(), {size: Fraction(4)}), changing={level})
    >>> simplifier.formula(Or((Atom("open"), Compare(">", size, Number(Fraction(3)))))) == ALWAYS
    True
    >>> simplifier.formula(Compare("<=", level, size)).quantity.constant
    Fraction(4, 1)
    """

    state: State
    changing: Container[Variable]

    def formula(self, condition: Condition, duration: Duration = None, value: bool = True) -> Formula:
        """The formula for "the condition has this truth value". An undefined comparison has neither value."""
        match condition:
            case Atom():
                if condition in self.changing:
                    return Fact(condition, value)
                return ALWAYS if (condition in self.state.facts) == value else NEVER
            case Compare():
                try:
                    comparison = self._comparison(condition, duration)
                except Undefined:
                    return NEVER
                return comparison if value else opposite(comparison)
            case Derived():
                if not any(variable in self.changing for variable in reads(condition)):
                    return ALWAYS if self.state.holds(condition) == value else NEVER
                if (unfolded := condition.unfolded) is None:
                    raise NotLinear
                return self.formula(unfolded, duration, value)
        needs_all, parts = branches(condition, value)
        return joined(AllOf if needs_all else AnyOf, (self.formula(c, duration, v) for c, v in parts))

    def linear(self, quantity: Quantity, duration: Duration = None) -> Linear:
        """The quantity as a weighted sum. Raises `NotLinear` if it is none, and `Undefined` if it has no value."""

        def terms_of(leaf: Fluent | TimeTerm) -> dict[Reading | None, Fraction]:
            if isinstance(leaf, Fluent) and leaf in self.changing:
                return {Reading(leaf): Fraction(1)}
            known = duration() if duration and leaf is TimeTerm.DURATION else Linear(self.state.value(leaf))
            return dict([(None, known.constant), *known.terms])

        weights = weighted_sum(quantity, terms_of)
        return Linear(weights.get(None, Fraction(0)), tuple((r, w) for r, w in weights.items() if r and w))

    def _comparison(self, compare: Compare, duration: Duration) -> Formula:
        excess = self.linear(Arithmetic("-", (compare.left, compare.right)), duration)
        sides = {">": [excess], "<": [excess.times(_MINUS)], "=": [excess, excess.times(_MINUS)]}
        strictly = compare.operator in ("<", ">")
        return joined(AllOf, (_positive(side, strictly) for side in sides[compare.operator[0]]))


def _positive(quantity: Linear, strictly: bool) -> Formula:
    if quantity.terms:
        return Positive(quantity, strictly)
    return ALWAYS if quantity.constant > 0 or (not quantity.constant and not strictly) else NEVER

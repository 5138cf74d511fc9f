"""Domains and their actions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from fractions import Fraction
from functools import cached_property
from typing import TypeAlias

from planning.model.expression import (
    Atom,
    Clock,
    Condition,
    Expression,
    Fluent,
    Not,
    Parameter,
    Quantity,
    Variable,
    form,
    walk,
)
from planning.model.graphs import closure
from planning.model.numbers import literal


class Moment(Enum):
    """When, in a durative action, something is required or happens."""

    START = "at start"
    THROUGHOUT = "over all"
    END = "at end"

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True, slots=True)
class Timed:
    """A condition, and the moment of an action at which it must hold."""

    moment: Moment
    condition: Condition

    def __str__(self) -> str:
        return form(self.moment, self.condition)


@dataclass(frozen=True, slots=True)
class Update:
    """A numeric effect: `assign`, `increase`, `decrease`, `scale-up` or `scale-down`."""

    operator: str
    fluent: Fluent
    amount: Quantity

    @property
    def additive(self) -> bool:
        """Additive updates of one fluent commute, so they may be simultaneous."""
        return self.operator in ("increase", "decrease")

    def __str__(self) -> str:
        return form(self.operator, self.fluent, self.amount)


Change: TypeAlias = Atom | Not | Update
"""An effect that adds a fact, deletes a fact, or updates a fluent."""


def target(change: Change) -> Variable:
    """The state variable that a change writes."""
    if isinstance(change, Update):
        return change.fluent
    written = change.operand if isinstance(change, Not) else change
    assert isinstance(written, Atom)
    return written


@dataclass(frozen=True, slots=True)
class Effect:
    """One change, made for every binding of `variables` under which all the `guards` hold."""

    moment: Moment
    change: Change
    guards: tuple[Timed, ...] = ()
    variables: tuple[Parameter, ...] = ()

    def __str__(self) -> str:
        text = form(self.moment, self.change)
        if self.guards:
            text = form("when", form("and", *self.guards), text)
        return form("forall", form(*self.variables), text) if self.variables else text


@dataclass(frozen=True, slots=True)
class DurationBound:
    """`?duration` is `=`, `<=` or `>=` a quantity, read in the state at `moment`."""

    operator: str
    limit: Quantity
    moment: Moment = Moment.START

    def __str__(self) -> str:
        text = form(self.operator, "?duration", self.limit)
        return text if self.moment is Moment.START else form(self.moment, text)


@dataclass(frozen=True)
class Action:
    """An action schema. An instantaneous action has the duration None, and only a start.

    No condition is an `and`: each conjunct is a condition of its own.
    """

    name: str
    parameters: tuple[Parameter, ...] = ()
    duration: tuple[DurationBound, ...] | None = None
    conditions: tuple[Timed, ...] = ()
    effects: tuple[Effect, ...] = ()

    @property
    def durative(self) -> bool:
        return self.duration is not None

    def expressions(self) -> Iterator[Expression]:
        """Every expression in the action, including the facts and fluents that it writes."""
        yield from (bound.limit for bound in self.duration or ())
        yield from (timed.condition for timed in self.conditions)
        for effect in self.effects:
            yield from (guard.condition for guard in effect.guards)
            if isinstance(effect.change, Update):
                yield from (effect.change.fluent, effect.change.amount)
            else:
                yield effect.change


@dataclass(frozen=True, slots=True)
class Constraint:
    """A hard PDDL3 constraint, such as `(within 10 (delivered ?p))`, for every binding of `variables`."""

    operator: str
    times: tuple[Fraction, ...]
    conditions: tuple[Condition, ...]
    variables: tuple[Parameter, ...] = ()

    def __str__(self) -> str:
        text = form(self.operator, *map(literal, self.times), *self.conditions)
        return form("forall", form(*self.variables), text) if self.variables else text


@dataclass(frozen=True)
class Domain:
    """A PDDL domain.

    `types` maps each type except `object` to its parents. `constants` maps each constant to its types.
    """

    name: str
    types: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    constants: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    predicates: Mapping[str, tuple[Parameter, ...]] = field(default_factory=dict)
    functions: Mapping[str, tuple[Parameter, ...]] = field(default_factory=dict)
    actions: Mapping[str, Action] = field(default_factory=dict)
    constraints: tuple[Constraint, ...] = ()

    @cached_property
    def ancestors(self) -> Mapping[str, frozenset[str]]:
        """For each type, the type itself and all of its supertypes."""
        return {
            name: frozenset(closure([name], lambda kind: self.types.get(kind, ())) | {"object"})
            for name in ("object", *self.types)
        }

    def admits(self, wanted: tuple[str, ...], types: tuple[str, ...]) -> bool:
        """Whether an object of `types` fits a parameter that accepts any of the `wanted` types."""
        return any(not self.ancestors[kind].isdisjoint(wanted) for kind in types)

    def signature(self, variable: Variable) -> tuple[Parameter, ...] | None:
        """The parameters of the variable's predicate or function, if it is declared."""
        return (self.functions if isinstance(variable, Fluent) else self.predicates).get(variable.name)

    def is_static(self, variable: Variable) -> bool:
        """Whether no action changes any variable of this name. Timed literals may still change the variable."""
        return (type(variable), variable.name) not in self._written

    @cached_property
    def _written(self) -> frozenset[tuple[type, str]]:
        targets = (target(effect.change) for action in self.actions.values() for effect in action.effects)
        return frozenset((type(variable), variable.name) for variable in targets)


def reads_duration(action: Action) -> bool:
    """Whether the action has `?duration` in a condition or an effect."""
    return any(Clock.DURATION in walk(expression) for expression in action.expressions())

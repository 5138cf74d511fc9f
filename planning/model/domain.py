"""Domains and their actions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from fractions import Fraction
from functools import cached_property
from typing import TypeAlias

from planning.model.expression import (
    Arithmetic,
    Atom,
    Condition,
    Derived,
    Expression,
    Fluent,
    Not,
    Parameter,
    Quantity,
    TimeTerm,
    Variable,
    form,
    quantified,
    reads,
    walk,
)
from planning.model.graphs import closure
from planning.model.numbers import literal

UPDATE_SYMBOLS = {"increase": "+", "decrease": "-", "scale-up": "*", "scale-down": "/"}
"""The arithmetic of each numeric effect except `assign`."""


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

    def result(self, old: Quantity) -> Quantity:
        """The fluent's new value, if `old` was its value before."""
        symbol = UPDATE_SYMBOLS.get(self.operator)
        return Arithmetic(symbol, (old, self.amount)) if symbol else self.amount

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
    """One change, made for every binding of `variables` under which all the `guards` hold.

    An effect at `Moment.THROUGHOUT` is continuous. It is an `increase` or a `decrease`, and its amount is the rate.
    """

    moment: Moment
    change: Change
    guards: tuple[Timed, ...] = ()
    variables: tuple[Parameter, ...] = ()

    def __str__(self) -> str:
        text = form(self.moment, self.change)
        if self.moment is Moment.THROUGHOUT and isinstance(self.change, Update):
            text = form(self.change.operator, self.change.fluent, form("*", "#t", self.change.amount))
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

    @property
    def has_exact_duration(self) -> bool:
        """Whether the duration is given by one equation, so that a plan has no choice of it."""
        return [bound.operator for bound in self.duration or ()] == ["="]

    @property
    def tests(self) -> list[Timed]:
        """The conditions, and the guards of the effects."""
        return [*self.conditions, *(guard for effect in self.effects for guard in effect.guards)]

    @property
    def updates(self) -> list[Update]:
        """The numeric effects, whether or not they are conditional or continuous."""
        return [effect.change for effect in self.effects if isinstance(effect.change, Update)]

    @property
    def quantified(self) -> list[Parameter]:
        """The variables of every quantifier, in a condition or around an effect."""
        return [*quantified(*self.expressions()), *(v for effect in self.effects for v in effect.variables)]

    @property
    def flows(self) -> list[Update]:
        """The continuous effects, whose amounts are rates."""
        return [
            e.change for e in self.effects if e.moment is Moment.THROUGHOUT and isinstance(e.change, Update)
        ]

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


IF_EVER_WITHIN = "if-ever-within"
"""An operator that PDDL3 lacks. It is `within` for a condition that may also never hold."""


@dataclass(frozen=True, slots=True)
class Constraint:
    """A PDDL3 constraint, such as `(within 10 (delivered ?p))`, for every binding of `variables`."""

    operator: str
    times: tuple[Fraction, ...]
    conditions: tuple[Condition, ...]
    variables: tuple[Parameter, ...] = ()

    def __str__(self) -> str:
        text = form(self.operator, *map(literal, self.times), *self.conditions)
        return form("forall", form(*self.variables), text) if self.variables else text


@dataclass(frozen=True, slots=True)
class Preference:
    """A PDDL3 preference. It is violated once for each binding of `variables` that breaks one of its `constraints`.

    A preference among the conditions of an `action` is counted for each step of that action. It has the action's
    `parameters`, and the operator of each constraint is a `Moment`.
    """

    name: str
    constraints: tuple[Constraint, ...]
    variables: tuple[Parameter, ...] = ()
    action: str | None = None
    parameters: tuple[Parameter, ...] = ()

    @property
    def conditions(self) -> list[Condition]:
        return [condition for constraint in self.constraints for condition in constraint.conditions]

    @property
    def is_goal(self) -> bool:
        """Whether the preference is about the final state alone."""
        return not self.action and [(c.operator, c.variables) for c in self.constraints] == [("at end", ())]


IS_VIOLATED = "is-violated"


def violations(preference: str) -> Fluent:
    """The number of times that a plan violates the preferences of this name. Only a metric or a value can read it."""
    return Fluent(IS_VIOLATED, (preference,))


def counted_in(*expressions: Expression) -> list[str]:
    """The names of the preferences whose violations the expressions count."""
    return sorted(variable.args[0] for variable in reads(*expressions) if variable.name == IS_VIOLATED)


@dataclass(frozen=True, slots=True)
class DerivedRule:
    """The `predicate` holds of the `parameters` in every state in which the `body` holds."""

    predicate: str
    parameters: tuple[Parameter, ...]
    body: Condition

    def __str__(self) -> str:
        return form(":derived", form(self.predicate, *self.parameters), self.body)


@dataclass(frozen=True)
class Domain:
    """A PDDL domain.

    `types` maps each type except `object` to its parents. `constants` maps each constant to its types. `derived` has
    the rules of each derived predicate, which is among the `predicates` too.
    """

    name: str
    types: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    constants: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    predicates: Mapping[str, tuple[Parameter, ...]] = field(default_factory=dict)
    functions: Mapping[str, tuple[Parameter, ...]] = field(default_factory=dict)
    actions: Mapping[str, Action] = field(default_factory=dict)
    constraints: tuple[Constraint, ...] = ()
    derived: Mapping[str, tuple[DerivedRule, ...]] = field(default_factory=dict)
    preferences: tuple[Preference, ...] = ()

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
        """Whether no action or rule decides any variable of this name. Timed literals may still change it."""
        return (type(variable), variable.name) not in self._written

    @cached_property
    def _written(self) -> frozenset[tuple[type, str]]:
        targets = [target(effect.change) for action in self.actions.values() for effect in action.effects]
        return frozenset((type(v), v.name) for v in (*targets, *map(Atom, self.derived)))

    @cached_property
    def continuous(self) -> frozenset[str]:
        """The functions that have continuous effects."""
        return frozenset(flow.fluent.name for action in self.actions.values() for flow in action.flows)

    @property
    def rules(self) -> list[DerivedRule]:
        """The rules of all the derived predicates."""
        return [rule for own in self.derived.values() for rule in own]

    def expressions(self) -> Iterator[Expression]:
        """Every expression in the rules, the actions, the constraints and the preferences."""
        yield from (rule.body for rule in self.rules)
        for action in self.actions.values():
            yield from action.expressions()
        yield from (condition for constraint in self.constraints for condition in constraint.conditions)
        yield from (condition for preference in self.preferences for condition in preference.conditions)

    @cached_property
    def beneath(self) -> Mapping[str, frozenset[str]]:
        """For each derived predicate, the derived predicates on which it depends. A recursive one is among its own."""
        direct = {
            name: {v.name for v in reads(*(rule.body for rule in rules)) if self.is_derived(v)}
            for name, rules in self.derived.items()
        }
        return {name: frozenset(closure(own, direct.__getitem__)) for name, own in direct.items()}

    def is_derived(self, expression: Expression) -> bool:
        """Whether the expression is an atom of a derived predicate."""
        return isinstance(expression, Atom) and expression.name in self.derived

    def rules_for(self, expressions: Iterable[Expression]) -> list[DerivedRule]:
        """The rules that decide the derived predicates in these expressions."""
        found = walk(*expressions) if self.derived else ()
        atoms = (part.fact if isinstance(part, Derived) else part for part in found)
        named = {atom.name for atom in atoms if isinstance(atom, Atom) and atom.name in self.derived}
        needed = named.union(*(self.beneath[name] for name in named))
        return [rule for rule in self.rules if rule.predicate in needed]

    def with_bodies(self, expressions: Iterable[Expression]) -> list[Expression]:
        """The expressions, and the bodies of the rules beneath them."""
        own = list(expressions)
        return [*own, *(rule.body for rule in self.rules_for(own))]


def mentions_duration(action: Action) -> bool:
    """Whether the action has `?duration` in a condition or an effect."""
    return TimeTerm.DURATION in walk(*action.expressions())


def reads_duration(action: Action) -> bool:
    """Whether what the action needs or does depends on its duration, through `?duration` or a continuous effect."""
    return bool(action.flows) or mentions_duration(action)

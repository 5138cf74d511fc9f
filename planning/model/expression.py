"""Conditions and quantities. `str` of an expression gives its PDDL text."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from fractions import Fraction
from math import inf
from typing import NamedTuple, Protocol, TypeAlias

from planning.model.numbers import literal

Binding: TypeAlias = Mapping[str, str]
"""From variables, such as `?truck`, to objects."""


def form(*parts: object) -> str:
    """The parts in parentheses, separated by spaces."""
    return f"({' '.join(map(str, parts))})"


def bound(args: tuple[str, ...], binding: Binding) -> tuple[str, ...]:
    """The arguments, with each variable of the binding replaced by its object."""
    return tuple(map(binding.get, args, args))


class Parameter(NamedTuple):
    """A variable and the types that it accepts. There are several types only for `either`."""

    name: str
    types: tuple[str, ...] = ("object",)

    def __str__(self) -> str:
        return f"{self.name} - {self.types[0] if len(self.types) == 1 else form('either', *self.types)}"


class Atom(NamedTuple):
    """A predicate applied to objects or variables. Without variables it is a fact."""

    name: str
    args: tuple[str, ...] = ()

    def __str__(self) -> str:
        return form(self.name, *self.args)


class Fluent(NamedTuple):
    """A function applied to objects or variables."""

    name: str
    args: tuple[str, ...] = ()
    numeric: bool = True  # Without this field, the tuple would equal an atom of the same name.

    def __str__(self) -> str:
        return form(self.name, *self.args)


@dataclass(frozen=True, slots=True)
class Number:
    value: Fraction

    def __str__(self) -> str:
        return literal(self.value)


@dataclass(frozen=True, slots=True)
class Arithmetic:
    """`+`, `-`, `*` or `/`, applied from left to right. A `-` with one operand negates the operand."""

    operator: str
    operands: tuple[Quantity, ...]

    def __str__(self) -> str:
        return form(self.operator, *self.operands)


class TimeTerm(Enum):
    """The two quantities that come from a plan, not from a state."""

    DURATION = "?duration"
    TOTAL_TIME = "(total-time)"

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True, slots=True)
class Compare:
    """`<`, `<=`, `=`, `>=` or `>` between two quantities."""

    operator: str
    left: Quantity
    right: Quantity

    def __str__(self) -> str:
        return form(self.operator, self.left, self.right)


@dataclass(frozen=True, slots=True)
class Equals:
    """The condition that two terms name the same object."""

    left: str
    right: str

    def __str__(self) -> str:
        return form("=", self.left, self.right)


@dataclass(frozen=True, slots=True)
class Not:
    operand: Condition

    def __str__(self) -> str:
        return form("not", self.operand)


@dataclass(frozen=True, slots=True)
class And:
    operands: tuple[Condition, ...] = ()

    def __str__(self) -> str:
        return form("and", *self.operands)


@dataclass(frozen=True, slots=True)
class Or:
    operands: tuple[Condition, ...] = ()

    def __str__(self) -> str:
        return form("or", *self.operands)


@dataclass(frozen=True, slots=True)
class Imply:
    premise: Condition
    conclusion: Condition

    def __str__(self) -> str:
        return form("imply", self.premise, self.conclusion)


@dataclass(frozen=True, slots=True)
class Forall:
    variables: tuple[Parameter, ...]
    body: Condition

    def __str__(self) -> str:
        return form("forall", form(*self.variables), self.body)


@dataclass(frozen=True, slots=True)
class Exists:
    variables: tuple[Parameter, ...]
    body: Condition

    def __str__(self) -> str:
        return form("exists", form(*self.variables), self.body)


class GroundRules(Protocol):
    """The rules of a task's derived predicates, for its objects."""

    def body(self, fact: Atom) -> Condition:
        """The ground condition under which the fact is derived."""

    def basis(self, fact: Atom) -> tuple[Atom | Compare, ...]:
        """The basic facts and the comparisons on which the fact can depend, through any number of rules."""

    def cycle(self, fact: Atom) -> frozenset[str]:
        """The predicates that depend on the fact's predicate, and on which it depends. Empty without recursion."""


@dataclass(frozen=True, slots=True)
class Derived:
    """A derived fact in a ground condition. No state holds it: what it reads is the basic facts beneath it."""

    fact: Atom
    rules: GroundRules = field(compare=False, repr=False)

    @property
    def unfolded(self) -> Condition | None:
        """An equal condition, one rule further down. None if the fact is recursive, or a number may be undefined."""
        rules, fact = self.rules, self.fact
        is_plain = not rules.cycle(fact) and all(isinstance(leaf, Atom) for leaf in rules.basis(fact))
        return rules.body(fact) if is_plain else None

    def __str__(self) -> str:
        return str(self.fact)


Quantity: TypeAlias = Number | Fluent | Arithmetic | TimeTerm
Condition: TypeAlias = Atom | Compare | Equals | Not | And | Or | Imply | Forall | Exists | Derived
Expression: TypeAlias = Condition | Quantity
Variable: TypeAlias = Atom | Fluent
"""A state variable: what a happening reads or writes."""

TRUE = And()
FALSE = Or()


def parts(expression: Expression) -> tuple[Expression, ...]:
    """The expressions directly inside this one."""
    match expression:
        case And(operands) | Or(operands):
            return operands
        case Arithmetic(_, quantities):
            return quantities
        case Not(inner) | Forall(_, inner) | Exists(_, inner):
            return (inner,)
        case Compare(_, left, right):
            return (left, right)
        case Imply(premise, conclusion):
            return (premise, conclusion)
        case Derived(fact, rules):
            return rules.basis(fact)
    return ()


def with_parts(condition: Condition, rewrite: Callable[[Condition], Condition]) -> Condition:
    """The condition with each condition directly inside it rewritten.

    A recursive rewriting handles its own cases, and leaves all the others to this function.
    """
    match condition:
        case And(operands) | Or(operands):
            return type(condition)(tuple(map(rewrite, operands)))
        case Not(operand):
            return Not(rewrite(operand))
        case Imply(premise, conclusion):
            return Imply(rewrite(premise), rewrite(conclusion))
        case Forall(variables, body) | Exists(variables, body):
            return type(condition)(variables, rewrite(body))
    return condition


def branches(condition: Condition, truth: bool) -> tuple[bool, list[tuple[Condition, bool]]]:
    """What it takes for a `not`, `imply`, `and` or `or` to have this truth value. These are De Morgan's laws.

    The result says whether every branch is needed, and not just one. Each branch is a part with a truth value.

    >>> every, both = branches(Imply(Atom("wet"), Atom("safe")), truth=False)
    >>> every, [(str(part), truth) for part, truth in both]
    (True, [('(wet)', True), ('(safe)', False)])
    """
    match condition:
        case Not(operand):
            return True, [(operand, not truth)]
        case Imply(premise, conclusion):
            return not truth, [(premise, not truth), (conclusion, truth)]
        case And(operands) | Or(operands):
            return isinstance(condition, And) == truth, [(operand, truth) for operand in operands]
    raise AssertionError(f"{condition} has no branches")


def walk(*expressions: Expression) -> Iterator[Expression]:
    """The expressions and every expression inside them, in reading order."""
    for expression in expressions:
        yield expression
        if inner := parts(expression):
            yield from walk(*inner)


def contains(expression: Expression, kind: type) -> bool:
    """Whether the expression, or any expression inside it, is of this kind."""
    return any(isinstance(part, kind) for part in walk(expression))


def reads(*expressions: Expression) -> frozenset[Variable]:
    """The atoms and fluents that the expressions mention."""
    found: list[Variable] = []
    pending = list(expressions)
    for expression in pending:
        # Atoms and fluents are the only expressions that are tuples. This test is faster than naming both.
        if isinstance(expression, tuple):
            found.append(expression)
        else:
            pending += parts(expression)
    return frozenset(found)


def terms_in(*expressions: Expression) -> set[str]:
    """Every object or variable that the expressions use as a term."""
    found: set[str] = set()
    for part in walk(*expressions):
        if isinstance(part, Atom | Fluent):
            found.update(part.args)
        elif isinstance(part, Equals):
            found.update((part.left, part.right))
    return found


def quantified(*expressions: Expression) -> list[Parameter]:
    """The variables of every `forall` and `exists` in the expressions."""
    return [v for part in walk(*expressions) if isinstance(part, Forall | Exists) for v in part.variables]


def signed(condition: Expression, truth: bool = True) -> Iterator[tuple[Variable, bool]]:
    """Each atom and fluent of the condition, with False if it stands under an odd number of negations.

    >>> [(str(atom), truth) for atom, truth in signed(Imply(Atom("wet"), Not(Atom("safe"))))]
    [('(wet)', False), ('(safe)', False)]
    """
    if isinstance(condition, tuple):
        yield condition, truth
    for index, part in enumerate(parts(condition)):
        negated = isinstance(condition, Not) or (isinstance(condition, Imply) and not index)
        yield from signed(part, truth != negated)


def degree(expression: Expression, functions: Container[str]) -> float:
    """The expression's degree as a polynomial in these functions. It is infinite if one of them is a divisor.

    >>> level = Fluent("level")
    >>> [degree(Arithmetic(symbol, (level, level)), {"level"}) for symbol in "+*/"]
    [1, 2, inf]
    """
    if isinstance(expression, Fluent):
        return int(expression.name in functions)
    degrees = [degree(part, functions) for part in parts(expression)]
    symbol = expression.operator if isinstance(expression, Arithmetic) else ""
    if symbol == "/" and any(degrees[1:]):
        return inf
    return sum(degrees) if symbol == "*" else max(degrees, default=0)


def is_literal(condition: Condition) -> bool:
    """Whether the condition is an atom or the negation of an atom."""
    return isinstance(condition.operand if isinstance(condition, Not) else condition, Atom)


def conjuncts(condition: Condition) -> Iterator[Condition]:
    """The parts of the condition that must all hold. Nested `and`s are flattened."""
    if isinstance(condition, And):
        for operand in condition.operands:
            yield from conjuncts(operand)
    else:
        yield condition


def conjunction(conditions: Iterable[Condition]) -> Condition:
    """The `and` of the conditions, flattened and without repeats."""
    flat = tuple(dict.fromkeys(part for condition in conditions for part in conjuncts(condition)))
    return flat[0] if len(flat) == 1 else And(flat)


def matches(pattern: tuple[str, ...], args: tuple[str, ...]) -> dict[str, str] | None:
    """The binding that turns the pattern's arguments into `args`, if there is one.

    >>> matches(("?from", "mill"), ("depot", "mill")), matches(("?x", "?x"), ("depot", "mill"))
    ({'?from': 'depot'}, None)
    """
    if len(pattern) != len(args):
        return None
    binding: dict[str, str] = {}
    for term, arg in zip(pattern, args, strict=True):
        if arg != (binding.setdefault(term, arg) if term.startswith("?") else term):
            return None
    return binding


def could_be(pattern: Variable, variable: Variable) -> bool:
    """Whether some binding turns the pattern into this fact or fluent."""
    is_alike = pattern.name == variable.name and type(pattern) is type(variable)
    return is_alike and matches(pattern.args, variable.args) is not None

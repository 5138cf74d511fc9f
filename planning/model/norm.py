"""Norms, which forbid plans, and values, which rank them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias

from planning.model.domain import Constraint
from planning.model.expression import Condition, Variable
from planning.model.numbers import decimal
from planning.model.plan import Call
from planning.model.problem import MAKESPAN, Metric


@dataclass(frozen=True, slots=True)
class Forbid:
    """The norm that no step matches the pattern."""

    name: str
    pattern: Call

    def __str__(self) -> str:
        return f"never {self.pattern}"


@dataclass(frozen=True, slots=True)
class Always:
    """The norm that the condition holds in every state that the plan passes through."""

    name: str
    condition: Condition

    def __str__(self) -> str:
        return f"always {self.condition}"


@dataclass(frozen=True, slots=True)
class Deadline:
    """The norm that the plan ends by this time."""

    name: str
    time: Fraction

    def __str__(self) -> str:
        return f"end by {decimal(self.time)}"


@dataclass(frozen=True, slots=True)
class Avoid:
    """The norm that no step reads this fact or fluent. The plan then works whoever is right about it."""

    name: str
    variable: Variable

    def __str__(self) -> str:
        return f"do not rely on {self.variable}"


@dataclass(frozen=True, slots=True)
class DueTime:
    """The norm that the condition first holds by this time. If it never holds, that is up to the goal.

    A plan may break this norm at a price: `once` for being late at all, and `rate` for each unit of time. With neither,
    the time is a hard limit.

    >>> from planning.model.expression import Atom
    >>> int(DueTime(Atom("sailed"), Fraction(600), rate=Fraction(12), once=Fraction(3000)).charge(Fraction(610)))
    3120
    """

    condition: Condition
    time: Fraction
    rate: Fraction | None = None
    once: Fraction | None = None

    name: ClassVar[str] = "due"

    @property
    def is_hard(self) -> bool:
        return self.rate is None and self.once is None

    def charge(self, holds_at: Fraction | None) -> Fraction:
        """What it costs if the condition first holds at this time, or never."""
        if holds_at is None or holds_at <= self.time:
            return Fraction(0)
        return (self.once or 0) + (self.rate or 0) * (holds_at - self.time)

    def __str__(self) -> str:
        return f"{self.condition} by {decimal(self.time)}"


Norm: TypeAlias = Forbid | Always | Deadline | Avoid | DueTime


def has_price(norm: Norm) -> bool:
    """Whether a valid plan may break the norm."""
    return isinstance(norm, DueTime) and not norm.is_hard


def rule_name(rule: object) -> str:
    """A norm, a PDDL3 constraint or an invariant, as messages name it."""
    if isinstance(rule, DueTime):
        return f"the due time {rule}"
    if isinstance(rule, Norm):
        return f"the norm {rule.name} ({rule})"
    return f"the {'constraint' if isinstance(rule, Constraint) else 'invariant'} {rule}"


class Gauge(NamedTuple):
    """How to judge a value that the final state does not show. Both functions take a run. A lower cost is better."""

    cost: Callable[[Any], Fraction]
    status: Callable[[Any], Literal["+", "=", "-"]] | None = None


@dataclass(frozen=True, slots=True)
class Value:
    """Something that an agent cares about, judged on a plan's final state. Every part is optional.

    A built-in value such as safety has a `gauge` in place of the other parts. It ranks plans, but guides no planner.
    The built-in cost `adds_lateness` to its measure: the charges for the due times that the plan misses.
    """

    name: str
    measure: Metric | None = None
    promoted_if: Condition | None = None
    demoted_if: Condition | None = None
    gauge: Gauge | None = field(default=None, repr=False)
    adds_lateness: bool = False


TIME = Value("time", MAKESPAN)

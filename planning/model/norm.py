"""Norms, which forbid plans, and values, which rank them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal, NamedTuple, TypeAlias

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


Norm: TypeAlias = Forbid | Always | Deadline | Avoid


def rule_name(rule: object) -> str:
    """A norm, a PDDL3 constraint or an invariant, as messages name it."""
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
    """

    name: str
    measure: Metric | None = None
    promoted_if: Condition | None = None
    demoted_if: Condition | None = None
    gauge: Gauge | None = field(default=None, repr=False)


TIME = Value("time", MAKESPAN)

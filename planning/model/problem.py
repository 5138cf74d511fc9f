"""Problems: objects, the initial state, the goal and the metric."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from planning.model.domain import Constraint
from planning.model.expression import TRUE, Atom, Clock, Condition, Fluent, Not, Quantity, form
from planning.model.known_times import KnownTimes
from planning.model.numbers import literal
from planning.model.uncertain import Uncertain


class TimedLiteral(NamedTuple):
    """At `time` the fact becomes true or false, whatever the plan does."""

    time: Fraction
    fact: Atom
    holds: bool = True

    def __str__(self) -> str:
        return form("at", literal(self.time), self.fact if self.holds else Not(self.fact))


class TimedValue(NamedTuple):
    """At `time` the fluent takes this value, whatever the plan does."""

    time: Fraction
    fluent: Fluent
    value: Fraction

    def __str__(self) -> str:
        return form("at", literal(self.time), form("=", self.fluent, literal(self.value)))


@dataclass(frozen=True, slots=True)
class Metric:
    """A quantity on the final state, to `minimize` or `maximize`."""

    direction: str
    quantity: Quantity

    def __str__(self) -> str:
        return f"{self.direction} {self.quantity}"


MAKESPAN = Metric("minimize", Clock.TOTAL_TIME)


@dataclass(frozen=True)
class Problem:
    """A PDDL problem.

    `objects` maps each object to its types. `timed` is sorted. A fluent that is not in `values` is undefined.

    The last three fields are not in a PDDL file. `timed_values` and `known` come from news about a running plan, and
    `uncertain` from a scenario. A planner does not see them, but every plan that it finds is judged with them.
    """

    name: str
    objects: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    facts: frozenset[Atom] = frozenset()
    values: Mapping[Fluent, Fraction] = field(default_factory=dict)
    timed: tuple[TimedLiteral, ...] = ()
    goal: Condition = TRUE
    constraints: tuple[Constraint, ...] = ()
    metric: Metric | None = None
    timed_values: tuple[TimedValue, ...] = ()
    known: KnownTimes = field(default_factory=KnownTimes)
    uncertain: tuple[Uncertain, ...] = ()

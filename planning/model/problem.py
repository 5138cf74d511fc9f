"""Problems: objects, the initial state, the goal and the metric."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from planning.model.domain import Constraint, Preference
from planning.model.expression import TRUE, Atom, Condition, Fluent, Not, Quantity, TimeTerm, form
from planning.model.known_times import KnownTimes
from planning.model.numbers import literal
from planning.model.plan import StepIds
from planning.model.uncertain import Uncertain


class TimedLiteral(NamedTuple):
    """At `time` the fact becomes true or false, whatever the plan does."""

    time: Fraction
    fact: Atom
    holds: bool = True

    @property
    def variable(self) -> Atom:
        return self.fact

    @property
    def value(self) -> bool:
        return self.holds

    def __str__(self) -> str:
        return form("at", literal(self.time), self.fact if self.holds else Not(self.fact))


class TimedValue(NamedTuple):
    """At `time` the fluent takes this value, whatever the plan does."""

    time: Fraction
    fluent: Fluent
    value: Fraction

    @property
    def variable(self) -> Fluent:
        return self.fluent

    def __str__(self) -> str:
        return form("at", literal(self.time), form("=", self.fluent, literal(self.value)))


TimedChange: TypeAlias = TimedLiteral | TimedValue
"""Both kinds have a `time`, a `variable` and a `value`."""


def timed_name(timed: TimedChange) -> str:
    """A timed literal or a timed value, as messages name it."""
    return f"the timed {'value' if isinstance(timed, TimedValue) else 'literal'} {timed}"


@dataclass(frozen=True, slots=True)
class Metric:
    """A quantity on the final state, to `minimize` or `maximize`."""

    direction: str
    quantity: Quantity

    def __str__(self) -> str:
        return f"{self.direction} {self.quantity}"


MAKESPAN = Metric("minimize", TimeTerm.TOTAL_TIME)


@dataclass(frozen=True)
class Problem:
    """A PDDL problem.

    `objects` maps each object to its types. `timed` and `timed_values` are sorted. A fluent that is not in `values` is
    undefined at first.

    `known` and `uncertain` are not in a PDDL file. The first comes from news about a running plan, and the second from
    a scenario. A planner does not see them, but every plan that it finds is judged with them. `step_ids` comes from
    a result, and only changes how steps are named.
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
    preferences: tuple[Preference, ...] = ()
    step_ids: StepIds = field(default_factory=StepIds, compare=False)

    @property
    def timed_changes(self) -> tuple[TimedChange, ...]:
        """The timed literals, and then the timed values."""
        return self.timed + self.timed_values

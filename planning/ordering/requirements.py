"""What a schedule of some steps must meet to be valid, whatever its order. This is the input of the solver."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, lcm, prod
from typing import Literal, NamedTuple

from planning.model.domain import Constraint, Moment
from planning.model.expression import Condition, Fluent, Variable
from planning.model.graphs import components
from planning.model.norm import Norm
from planning.ordering.formulas import Formula, Linear
from planning.simulation.happenings import Act
from planning.simulation.state import State
from planning.timing.encoding import Encoding
from planning.timing.network import TimeConstraint

ZERO, INITIAL, FINAL = -1, -2, -3
"""More points: the time 0, a point before every happening, and a point after every happening."""
LARGEST = 2**44
"""The largest whole number for a value or a time. It leaves room for sums within the solver's 64 bits."""

Use = Literal["adds", "deletes", "changes", "sets"]


@dataclass(frozen=True, eq=False)
class Need:
    """A formula that must hold just before a point, or else `THROUGHOUT` the open interval from `first` to `last`.

    The step is 0 for a goal, a PDDL3 constraint or a norm. `rule` is that constraint or norm.
    """

    step: int
    moment: Moment
    first: int
    last: int
    formula: Formula
    condition: Condition
    rule: Constraint | Norm | None = None


@dataclass(frozen=True, eq=False)
class Write:
    """An effect at a point, which happens if its `guards` hold.

    `amount` is what a change adds to its fluent, or what the fluent is set to. It is None for a fact, and for a
    fluent that no need depends on. `reads` is what the effect reads only if it happens.
    """

    point: int
    variable: Variable
    use: Use
    amount: Linear | None = None
    guards: tuple[Need, ...] = ()
    reads: frozenset[Variable] = frozenset()


@dataclass(frozen=True, eq=False)
class DurationLimit:
    """A step's duration is `=`, `<=` or `>=` a quantity that other steps change."""

    step: int
    operator: str
    limit: Linear


@dataclass(frozen=True, eq=False)
class TrajectoryRule:
    """A PDDL3 constraint other than `always` and `at end`, with a formula for each of its conditions."""

    constraint: Constraint
    formulas: tuple[Formula, ...]


class Digits(NamedTuple):
    """In every order, a fluent's value times `scale` is a whole number from `-limit` to `limit`."""

    scale: int
    limit: int


def digits_of(initial: State, writes: Iterable[Write]) -> dict[Fluent, Digits]:
    """The digits of each fluent whose writes have amounts. A fluent is left out if no whole number can hold it.

    That is so if it starts with no value, if it can grow too large, or if an effect takes a fraction of a fluent.
    Fluents that are computed from each other share their digits.
    """
    amounts: dict[Fluent, list[Linear]] = defaultdict(list)
    for write in writes:
        if write.amount is not None and isinstance(write.variable, Fluent):
            amounts[write.variable].append(write.amount)
    links = (
        [f, *(reading.fluent for amount in own for reading, _ in amount.terms)] for f, own in amounts.items()
    )
    found: dict[Fluent, Digits] = {}
    for group in set(components(links).values()):
        if not group <= initial.values.keys():
            continue
        own = [amount for member in group for amount in amounts[member]]
        constants = [*(initial.values[member] for member in group), *(amount.constant for amount in own)]
        scale = lcm(*(constant.denominator for constant in constants))
        # Each write happens at most once. At worst, it adds its constant and multiplies the largest value so far.
        growth = prod(1 + sum(abs(weight) for _, weight in amount.terms) for amount in own)
        limit = ceil(sum(map(abs, constants)) * growth * scale)
        if limit <= LARGEST and all(weight.denominator == 1 for amount in own for _, weight in amount.terms):
            found |= dict.fromkeys(group, Digits(scale, limit))
    return found


class Hold(NamedTuple):
    """A step has this amount of a resource while it runs. `need` is the condition that keeps it within capacity."""

    step: int
    amount: int
    need: Need


class Resource(NamedTuple):
    """Something that steps take at their starts and give back at their ends.

    A `lock` is a fact, and a `stock` is a number. A `token` is a group of facts of which at most one holds, such as
    the places of one truck, and `variable` is then one of them.

    The holds never add up to more than the capacity, and that alone meets the needs that are `covered`. With
    `gap`, what is given back can be taken only epsilon later.
    """

    kind: Literal["lock", "stock", "token"]
    variable: Variable
    capacity: int
    holds: tuple[Hold, ...]
    covered: frozenset[Need] = frozenset()
    gap: bool = True


@dataclass(frozen=True)
class Requirements:
    """The requirements on the points of `encoding`.

    `acts` has the points whose order is free, each with the effects that it always has. `initial` is the state
    before the first of them. `readers` has the points that are mutex with the writes to each variable.
    `constraints` are those of the temporal network that hold in every order, or that keep a pinned order. They
    range over `points` points.

    The variables that are `pinned` keep the plan's order of their uses, and the steps in `pinned_durations` keep
    their durations.
    """

    encoding: Encoding
    initial: State
    acts: Mapping[int, Act]
    readers: Mapping[Variable, Sequence[int]]
    writes: Mapping[Variable, Sequence[Write]]
    digits: Mapping[Fluent, Digits]
    needs: Sequence[Need]
    rules: Sequence[TrajectoryRule]
    durations: Sequence[DurationLimit]
    constraints: Sequence[TimeConstraint]
    points: int
    resources: Sequence[Resource]
    pinned: frozenset[Variable]
    pinned_durations: frozenset[int]

    @property
    def is_pinned(self) -> bool:
        """Whether the requirements may rule out valid schedules. A proof then does not cover every order."""
        return bool(self.pinned or self.pinned_durations)

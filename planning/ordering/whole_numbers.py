"""How values and times are held in whole numbers, since the solver has no fractions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from math import ceil, floor, gcd, inf, lcm, prod

from planning.model.expression import Fluent
from planning.model.graphs import components
from planning.ordering.formulas import Linear
from planning.ordering.queries import Query
from planning.ordering.requirements import Digits, Requirements, Write
from planning.simulation.state import State
from planning.timing.network import Gap, Ticks, Within, size

LARGEST = 2**44
"""The largest whole number for a value or a time. It leaves room for sums within the solver's 64 bits."""
_NEGLIGIBLE = Fraction(1, 100)
"""A larger epsilon is a real waiting time. A proof then has to count the gaps too."""
_FINEST = 100
"""Times that are not exact are rounded to epsilon divided by this."""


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


@dataclass(frozen=True)
class TimeGrid:
    """The solver counts time in whole units of `tick`.

    A constraint that is not a whole number of them is rounded so that it allows more. So a proof that there is no
    schedule still holds. A measure that is less than `margin` above a bound from this grid differs from the bound
    only through that rounding.

    No bounded measure is greater than `reach`, and the solver needs no time after `horizon`. Both are in units of
    `tick`. The grid is not `complete` if the horizon was too far away and had to be cut.
    """

    tick: Fraction
    margin: Fraction
    reach: int
    horizon: int
    complete: bool

    def down(self, time: Fraction | float) -> int:
        """The time in units of the grid, rounded down. A time far beyond every horizon is brought nearer."""
        return floor(max(min(time / self.tick, 4 * LARGEST), -4 * LARGEST))

    def up(self, time: Fraction | float) -> int:
        return -self.down(-time)


def time_grid(requirements: Requirements, query: Query, latest: Fraction | None, rough: bool) -> TimeGrid:
    """The grid for a query. If `latest` is given, only schedules that end by then matter.

    A `rough` grid has the largest tick that fits all times except epsilon. Epsilon is then rounded to 0, and
    the solver is much faster, because it spends no time on saving gaps.
    """
    encoding = requirements.encoding
    epsilon = encoding.time(encoding.epsilon)
    asked = [abs(Fraction(gap.least)) for gap in (*query.gaps, *query.either)]
    ruled = [time for rule in requirements.rules for time in rule.constraint.times]
    instants = [*map(encoding.time, set(_instants(requirements))), *ruled, *query.preferred.values()]
    lengths = [size(c.least) for c in requirements.constraints if isinstance(c, Gap)]
    given = {*instants, *asked, *map(encoding.time, set(lengths))} - {epsilon}
    waits = (r.constraint.times[0] for r in requirements.rules if r.constraint.operator == "always-within")
    # No step has to wait longer than until the last given instant, and then for every gap in turn.
    reach = max(instants, default=Fraction(0)) + encoding.time(sum(lengths)) + 2 * max(asked, default=0)
    reach += requirements.points * (epsilon + max(waits, default=0)) + _longest_durations(requirements)
    halves = 2 if len(query.pairs) > 1 else 1  # An overlap may be half a sum.
    tick, margin = _common_divisor([*given, epsilon]) / halves, Fraction(0)
    # The exact tick is of no use if a duration depends on the state, or if the tick is tiny. Times are then rounded.
    if requirements.durations or tick * _FINEST < epsilon:
        tick = epsilon / _FINEST
        margin = requirements.points * tick
    elif rough and (grain := _common_divisor(given) / halves) > epsilon:
        tick, margin = grain, min(grain, requirements.points * epsilon) * (epsilon <= _NEGLIGIBLE)
    last = ceil(latest / tick) if latest is not None else 2 * ceil(reach / tick) + 2
    return TimeGrid(tick, margin, min(ceil(reach / tick), LARGEST), min(last, LARGEST), last <= LARGEST)


def _instants(requirements: Requirements) -> Iterator[Ticks]:
    """The times that the constraints name. The ends of windows are among the times of the timed literals."""
    for constraint in requirements.constraints:
        if isinstance(constraint, Within) and constraint.origin.kind != "window":
            yield from (size(edge) for edge in constraint.windows[0] if size(edge) != inf)


def _longest_durations(requirements: Requirements) -> Fraction:
    """An upper bound on the sum of the durations that depend on the state."""
    total, digits = Fraction(0), requirements.digits
    for limit in (duration.limit for duration in requirements.durations):
        largest = (abs(w) * digits[r.fluent].limit / digits[r.fluent].scale for r, w in limit.terms)
        total += abs(limit.constant) + sum(largest)
    return total


def _common_divisor(numbers: Iterable[Fraction]) -> Fraction:
    """The largest fraction of which each number is a whole multiple."""
    ratios = [number.as_integer_ratio() for number in numbers]
    return Fraction(gcd(*(top for top, _ in ratios)), lcm(*(bottom for _, bottom in ratios)))

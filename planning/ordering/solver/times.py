"""Time in the model: a grid of whole numbers, a time on it for each point, and the order between the points."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from math import ceil, floor, inf
from typing import NamedTuple, TypeGuard

from ortools.sat.python.cp_model import Domain, IntervalVar, IntVar

from planning.model.numbers import common_divisor
from planning.ordering.queries import OrderQuery
from planning.ordering.requirements import FINAL, INITIAL, LARGEST, ZERO, Requirements
from planning.ordering.solver.logic import Logic, Truth, Whole, negated
from planning.simulation.happenings import clashes
from planning.timing.network import Gap, Ticks, TimeConstraint, Within, size
from planning.timing.trace import end, start

_NEGLIGIBLE = Fraction(1, 100)
"""A larger epsilon is a real waiting time. A proof then has to count the gaps too."""
_FINEST = 100
"""Times that are not exact are rounded to epsilon divided by this."""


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


def time_grid(
    requirements: Requirements, query: OrderQuery, latest: Fraction | None, rough: bool
) -> TimeGrid:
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
    tick, margin = common_divisor([*given, epsilon]) / halves, Fraction(0)
    # The exact tick is of no use if a duration depends on the state, or if the tick is tiny. Times are then rounded.
    if requirements.durations or tick * _FINEST < epsilon:
        tick = epsilon / _FINEST
        margin = requirements.points * tick
    elif rough and (grain := common_divisor(given) / halves) > epsilon:
        tick = grain
        if epsilon <= _NEGLIGIBLE:
            margin = min(grain, requirements.points * epsilon)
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


class _Time(NamedTuple):
    """A time that is a constant `offset` after the variable of the point `base`."""

    base: int
    offset: int = 0


class Times:
    """A time for each point. The end of a step with a fixed duration shares the variable of its start."""

    def __init__(self, logic: Logic, requirements: Requirements, grid: TimeGrid) -> None:
        self.logic, self.requirements, self.grid = logic, requirements, grid
        encoding = requirements.encoding
        self._ratio = (1 / (grid.tick * encoding.scale)).as_integer_ratio()
        self.epsilon = self.on_grid(encoding.epsilon)
        self.moment = min(self.epsilon, 1)
        """The least time between points that are not simultaneous. On a rough grid they may share a time."""
        self._times = {point: _Time(point) for point in (ZERO, *range(requirements.points))}
        for point, literal in encoding.trace.literals.items():
            self._times[point] = _Time(ZERO, grid.down(literal.time))
        spans = {c[:2]: self.on_grid(c.least) for c in requirements.constraints if _is_duration(c)}
        for step in encoding.numbers:
            shortest, longest = spans.get((start(step), end(step))), spans.get((end(step), start(step)))
            if shortest is not None and longest == -shortest:
                self._times[end(step)] = _Time(start(step), shortest)
        own = (point for point, time in self._times.items() if time.base == point != ZERO)
        self.variables: dict[int, IntVar] = {point: logic.number(0, grid.horizon) for point in own}
        self._earlier: dict[tuple[int, int], Truth] = {}

    def __getitem__(self, point: int) -> Whole:
        base, offset = self._times[point]
        if base == ZERO:
            return offset
        return self.variables[base] + offset if offset else self.variables[base]

    def on_grid(self, ticks: Ticks) -> int:
        """Ticks of the temporal network in units of the grid, rounded down."""
        if isinstance(ticks, int) and abs(ticks) < LARGEST:
            return ticks * self._ratio[0] // self._ratio[1]
        return self.grid.down(ticks / Fraction(self.requirements.encoding.scale))

    def between(self, first: int, last: int) -> Whole:
        """The time from one point to another."""
        a, b = self._times[first], self._times[last]
        return b.offset - a.offset if a.base == b.base else self[last] - self[first]

    def interval(self, step: int, extra: int) -> IntervalVar:
        """The time from the start of the step until `extra` after its end."""
        cp, length = self.logic.cp, self.between(start(step), end(step))
        if isinstance(length, int):
            return cp.new_fixed_size_interval_var(self[start(step)], length + extra, "")
        size = self.logic.number(extra, self.grid.horizon + extra)
        return cp.new_interval_var(self[start(step)], size, self[end(step)] + extra, "")

    def keep(self, constraints: Iterable[TimeConstraint]) -> None:
        """Require the constraints of a temporal network."""
        for constraint in constraints:
            if isinstance(constraint, Gap):
                self.logic.require(self.between(*constraint[:2]) >= self.on_grid(constraint.least))
            elif constraint.origin.kind != "literal":
                self._keep_within(constraint)

    def _keep_within(self, within: Within) -> None:
        first, last, logic = self[within.first], self[within.last], self.logic
        windows = [(self.on_grid(low), -self.on_grid(-high)) for low, high in within.windows]
        latest = max(self.grid.horizon, self._times[within.first].offset)
        windows = [(low, high) for low, high in windows if low <= latest]
        # With a fixed length, the windows are just the domain of the first point. Otherwise one has to be chosen.
        if isinstance(length := self.between(within.first, within.last), int):
            starts = [[low, high - length] for low, high in windows if low <= high - length]
            logic.cp.add_linear_expression_in_domain(first, Domain.from_intervals(starts))
            return
        choices = [logic.flag() for _ in windows]
        for (low, high), chosen in zip(windows, choices, strict=True):
            logic.require(first >= low, chosen)
            logic.require(last <= high, chosen)
        logic.one_of(*choices)

    def earlier(self, a: int, b: int) -> Truth:
        """Whether the first point comes strictly before the second. Points that are mutex are epsilon apart."""
        if a in (b, FINAL) or b == INITIAL:
            return False
        if a == INITIAL or b == FINAL:
            return True
        if (a, b) not in self._earlier:
            distance, mutex = self.between(a, b), self._are_mutex(a, b)
            if isinstance(distance, int):
                self.logic.one_of(not mutex or abs(distance) >= self.epsilon)
                self._earlier[a, b] = distance > 0
                return distance > 0
            flag = self._earlier[a, b] = self.logic.flag()
            if mutex:
                # They cannot be simultaneous, so one flag serves both ways round.
                self._earlier[b, a] = ~flag
            self.logic.require(distance >= (self.epsilon if mutex else self.moment), flag)
            self.logic.require(distance <= (-self.epsilon if mutex else 0), ~flag)
        return self._earlier[a, b]

    def keep_apart(self, a: int, b: int, *when: Truth) -> None:
        """Require that the two points are epsilon apart, if all of `when` hold."""
        before, after = self.earlier(a, b), self.earlier(b, a)
        if not self._are_mutex(a, b):
            self.logic.one_of(before, after, *map(negated, when))
            self.logic.require(self.between(a, b) >= self.epsilon, before, *when)
            self.logic.require(self.between(b, a) >= self.epsilon, after, *when)

    def _are_mutex(self, a: int, b: int) -> bool:
        """Whether the points are mutex whichever conditional effects happen."""
        acts = self.requirements.acts
        return a in acts and b in acts and bool(clashes([acts[a], acts[b]]))


def _is_duration(constraint: TimeConstraint) -> TypeGuard[Gap]:
    return constraint.origin.kind in ("shortest", "longest")

"""The times of the points in the model, and the order between them."""

from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple, TypeGuard

from ortools.sat.python.cp_model import Domain, IntervalVar, IntVar

from planning.ordering.requirements import FINAL, INITIAL, ZERO, Requirements
from planning.ordering.solver.logic import Logic, Truth, Whole, negated
from planning.ordering.whole_numbers import TimeGrid
from planning.simulation.happenings import clashes
from planning.timing.network import Gap, Ticks, TimeConstraint, Within
from planning.timing.trace import end, start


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
        if isinstance(ticks, int) and abs(ticks) < 2**44:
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

"""The whole model: the requirements, the query and the cost to minimize."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from itertools import chain, combinations, pairwise, product
from math import ceil, floor
from typing import NamedTuple

from ortools.sat.python.cp_model import CHOOSE_FIRST, SELECT_LOWER_HALF, BoundedLinearExpression, LinearExpr

from planning.model.expression import Variable
from planning.model.plan import Call, Step
from planning.ordering.formulas import Fact, variables_of
from planning.ordering.queries import OrderQuery
from planning.ordering.requirements import FINAL, DurationLimit, Requirements
from planning.ordering.solver.logic import LARGEST_SUM, Logic, TooLarge, Truth, Whole
from planning.ordering.solver.states import Scaled, StateAt, States, require_rule
from planning.ordering.solver.times import Times, time_grid
from planning.timing.encoding import Encoding
from planning.timing.network import Gap
from planning.timing.trace import BEGIN, FINISH, end, start, step_of

FEW_WRITES = 2
"""A fact with no more writes than this is provided once and undone once, so its order leaves little choice."""


class _Access(NamedTuple):
    """A point uses a variable in this way, if `happens`."""

    point: int
    use: str
    happens: Truth


class OrderModel:
    """The schedules that meet the requirements and the query. With `latest`, only those that end by then.

    Each constraint holds in every valid schedule that the requirements allow. So a model that lacks some of them
    still gives true bounds, and true proofs that there is no schedule. Every model has the times, the resources
    and the query. It gets as many other constraints as there is `room` for, and `is_complete` if that is all.

    A `rough` model counts epsilon as 0, and lets mutex points coincide.
    """

    def __init__(
        self,
        requirements: Requirements,
        query: OrderQuery,
        room: int,
        latest: Fraction | None,
        *,
        rough: bool,
    ) -> None:
        self.requirements, self.query, self.rough = requirements, query, rough
        self.grid = time_grid(requirements, query, latest, rough)
        self.logic = Logic(room=2**62)
        self.times = Times(self.logic, requirements, self.grid)
        self.states = States(self.logic, self.times, requirements)
        self._limits: list[tuple[DurationLimit, Scaled]] = []
        self.times.keep(requirements.constraints)
        self._add_resources()
        self._add_query()
        self.is_complete = False
        with suppress(TooLarge):
            self._add_needs(room)
            if not rough:
                self._separate(room)
            self.is_complete = True

    def _add_needs(self, room: int) -> None:
        """Add the conditions, the cheapest first, then the durations and rules that depend on the state."""
        requirements, self.logic.room = self.requirements, room
        covered = frozenset().union(*(resource.covered for resource in requirements.resources))
        needs = [need for need in requirements.needs if need not in covered]
        writes = {
            need: sum(len(requirements.writes[v]) for v in variables_of(need.formula)) for need in needs
        }
        for need in sorted(needs, key=writes.__getitem__):
            # A fact with few writes costs the solver as little as a gap, so it is given the room that it takes.
            if isinstance(need.formula, Fact) and writes[need] <= FEW_WRITES and need.first != FINAL:
                self.logic.room += 10
            self.states.require(need)
        for duration in requirements.durations:
            self._add_duration(duration)
        for rule in requirements.rules:
            require_rule(self.states, rule)
        self.states.finish()

    def _separate(self, room: int) -> None:
        """Keep all mutex points epsilon apart. Until now, only those whose order mattered to a need were."""
        self.logic.room = room
        literals = self.requirements.encoding.trace.literals
        for variable, by_use in self._uses().items():
            pairs: Iterable[tuple[_Access, _Access]]
            if variable in self.states.locks:
                # The resource keeps its holders apart, so only the other readers are left.
                holders = {write.point for write in self.requirements.writes[variable]}
                readers = [use for use in by_use["reads"] if use.point not in holders]
                pairs = product(readers, by_use["adds"] + by_use["deletes"])
            else:
                # Different uses are mutex. Equal uses commute, except that two `assign`s do not.
                across = (product(a, b) for a, b in combinations(by_use.values(), 2))
                pairs = chain(combinations(by_use.get("sets", ()), 2), *across)
            for a, b in pairs:
                self.logic.spend()
                if a.point != b.point and not (a.point in literals and b.point in literals):
                    self.times.keep_apart(a.point, b.point, a.happens, b.happens)
        self.states.define_pending()

    def _uses(self) -> dict[Variable, dict[str, list[_Access]]]:
        """For each variable and each way to use it, the points that do."""
        uses: dict[Variable, dict[str, list[_Access]]] = {}
        for variable, points in self.requirements.readers.items():
            self.logic.spend(len(points) // 10)
            uses[variable] = defaultdict(list, reads=[_Access(point, "reads", True) for point in points])
        for variable, writes in self.requirements.writes.items():
            for write in writes:
                happens = self.states.happens(write)
                uses[variable][write.use].append(_Access(write.point, write.use, happens))
                for read in sorted(write.reads & uses.keys()) if write.guards else ():
                    uses[read]["reads"].append(_Access(write.point, "reads", happens))
        return uses

    def break_symmetry(self) -> None:
        """Let steps that nothing tells apart start in the order of the plan. That spares the solver their swaps."""
        encoding = self.requirements.encoding
        options, twins = encoding.options, defaultdict[Call, list[int]](list)
        named = {*self.query.steps, *options.started, *options.took}
        for step in sorted(set(encoding.numbers) - named, key=lambda n: (encoding.printed[start(n)], n)):
            twins[encoding.trace.actions[step - 1].call].append(step)
        for steps in twins.values():
            for first, second in pairwise(steps):
                self.logic.cp.add(self.times.between(start(first), start(second)) >= 0)

    def _add_resources(self) -> None:
        needs, cp = set(self.requirements.needs), self.logic.cp
        for resource in self.requirements.resources:
            holds = [hold for hold in resource.holds if hold.need in needs]
            gap = self.times.epsilon if resource.gap else 0
            intervals = [self.times.interval(hold.step, gap) for hold in holds]
            work = [hold.amount * self.times.between(start(hold.step), end(hold.step)) for hold in holds]
            # All the work must fit into the plan's time. That is implied, but the solver is slow to see it.
            if resource.capacity * self.grid.horizon * len(holds) < LARGEST_SUM:
                cp.add(LinearExpr.sum(work) <= resource.capacity * self.times.between(BEGIN, FINISH))
            if resource.kind != "stock":
                cp.add_no_overlap(intervals)
            else:
                cp.add_cumulative(intervals, [hold.amount for hold in holds], resource.capacity)

    def _add_duration(self, duration: DurationLimit) -> None:
        """The limit is rounded so that it allows more, as every time on the grid is."""
        limit = self.states.quantity(duration.limit.times(1 / self.grid.tick), StateAt(start(duration.step)))
        if limit.scale * self.grid.horizon + abs(limit.constant) > LARGEST_SUM:
            raise TooLarge
        excess = limit.scale * self.times.between(start(duration.step), end(duration.step)) - limit.total
        if duration.operator != "<=":
            self.logic.require(excess > floor(limit.constant - limit.scale))
        if duration.operator != ">=":
            self.logic.require(excess < ceil(limit.constant + limit.scale))
        self._limits.append((duration, limit))
        self.states.define_pending()

    def _add_query(self) -> None:
        logic, times, query = self.logic, self.times, self.query

        def kept(gap: Gap) -> BoundedLinearExpression | bool:
            return times.between(gap.before, gap.after) >= self.grid.down(gap.least)

        for gap in query.gaps:
            logic.require(kept(gap))
        if query.either:
            logic.one_of(*(logic.implying(kept(gap)) for gap in query.either))
        steps = self.requirements.encoding.numbers
        # The network only puts BEGIN before every start, and FINISH after every end. Where the solver would gain
        # by moving them further out, they are tied to the first start and the last end.
        if BEGIN in query.points:
            logic.cp.add_min_equality(times[BEGIN], [times[start(step)] for step in steps])
        if FINISH in query.points and query.largest:
            logic.cp.add_max_equality(times[FINISH], [times[end(step)] for step in steps])

    @cached_property
    def cost(self) -> Whole:
        """The measure of the query, with the sign that makes less better."""
        logic, query, horizon = self.logic, self.query, self.grid.horizon
        distances = [self.times.between(*pair) for pair in query.pairs]
        measure = distances[0]
        if len(distances) > 1:
            least, measure = logic.number(-horizon, horizon), logic.number(0, horizon)
            logic.cp.add_min_equality(least, distances)
            logic.cp.add_max_equality(measure, [least, 0])
        if query.largest:  # An order that passes `reach` has no limit, so there is no need to look further.
            capped = logic.number(0, self.grid.reach + 1)
            logic.cp.add_min_equality(capped, [measure, self.grid.reach + 1])
            return -capped
        for due, point in query.charges:
            # The prices are rounded down, so that a bound is still true.
            limit, late, is_late = self.grid.up(due.time), logic.number(0, horizon), logic.flag()
            logic.require(late >= self.times[point] - limit)
            logic.require(late == 0, ~is_late)
            measure += floor(due.rate or 0) * late + floor((due.once or 0) / self.grid.tick) * is_late
        return measure

    def minimize(self, at_least: Fraction | float, at_most: Fraction | float) -> None:
        """Look for the least cost within these bounds."""
        cp = self.logic.cp
        cp.minimize(self.cost)
        if self.query.charges:  # Such a cost is no time, so it does not fit on the grid.
            return
        cp.add_linear_constraint(self.cost, self.grid.down(at_least), self.grid.up(at_most))
        if not self.query.is_makespan and not cp.proto.search_strategy:
            # The solver tries early times first. For other costs it would then gain one tick with each solution.
            cp.add((cost := self.logic.number(-self.grid.horizon - 1, self.grid.horizon)) == self.cost)
            cp.add_decision_strategy([cost], CHOOSE_FIRST, SELECT_LOWER_HALF)

    def keep_preferred(self) -> None:
        """Look for the most starts at the query's preferred times, and then for the earliest end."""
        preferred = self.query.preferred.items()
        kept = [self.logic.flag() for _ in preferred]
        for (step, time), flag in zip(preferred, kept, strict=True):
            self.logic.cp.add(self.times[start(step)] == self.grid.down(time)).only_enforce_if(flag)
        self.logic.cp.minimize(self.times[FINISH] - (self.grid.horizon + 1) * LinearExpr.sum(kept))

    def minimize_and_compact(self, at_most: Fraction | float) -> None:
        """Look for the least cost, and then for early times of the free points. That makes room for later pieces."""
        points = [self.times[point] for point in self.requirements.acts]
        if not self.query.charges:
            self.logic.cp.add(self.cost <= self.grid.up(at_most))
        self.logic.cp.minimize(self.cost * len(points) + LinearExpr.sum(points))

    def hint(self, encoding: Encoding) -> None:
        """Suggest the earliest schedule of an order as the first to try."""
        times, cp = encoding.network.earliest.times, self.logic.cp
        cp.proto.clear_solution_hint()
        for point, variable in self.times.variables.items():
            if point < len(encoding.printed):
                cp.add_hint(variable, min(self.grid.down(encoding.time(times[point])), self.grid.horizon))

    @cached_property
    def outputs(self) -> list[Whole]:
        """The numbers from which `steps` makes a schedule."""
        points = range(start(1), end(len(self.requirements.encoding.numbers)) + 1)
        return [*(self.times[point] for point in points), *(limit.total for _, limit in self._limits)]

    def steps(self, values: Sequence[int]) -> list[Step]:
        """The steps in a solution, in the order of their numbers. A duration that was rounded is made exact."""
        encoding, tick = self.requirements.encoding, self.grid.tick
        count = len(encoding.numbers)
        durations = {n: (values[2 * n - 1] - values[2 * n - 2]) * tick for n in encoding.numbers}
        for gap in self.requirements.constraints:
            if isinstance(gap, Gap) and gap.origin.kind in ("shortest", "longest"):
                step, nearest = step_of(gap.before), max if gap.origin.kind == "shortest" else min
                durations[step] = nearest(durations[step], abs(encoding.time(gap.least)))
        for (duration, limit), total in zip(self._limits, values[2 * count :], strict=True):
            exact, rounded = (total + limit.constant) / limit.scale * tick, durations[duration.step]
            nearest = min if duration.operator == "<=" else max
            durations[duration.step] = exact if duration.operator == "=" else nearest(exact, rounded)
        return [
            Step(values[2 * n - 2] * tick, action.call, durations[n] if action.end else None)
            for n, action in enumerate(encoding.trace.actions, 1)
        ]

"""The search for the order that best answers a query. It keeps its best order, so it can be stopped at any time.

`OrderSearch._search` is the plan of attack. Every way of solving offers its schedules to one `BestSoFar`, which keeps
only what the simulator accepts. So a model may leave things out, or round them, and still never give a wrong witness.
"""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from math import inf
from time import monotonic
from typing import NamedTuple

from planning.errors import OutOfTime, Undecided
from planning.limits import SEARCH, TimeLimit, cores
from planning.model.plan import Plan, Step
from planning.ordering.pieces import Piece
from planning.ordering.queries import OrderQuery, Progress, shortest_with
from planning.ordering.requirements import Requirements
from planning.ordering.solver.logic import LARGE, SMALL
from planning.ordering.solver.model import FEW_WRITES, OrderModel
from planning.ordering.solver.solving import SolverLimits, reports
from planning.ordering.translation import requirements_of
from planning.phases import phase
from planning.simulation.run import Run
from planning.simulation.simulator import simulate
from planning.timing.encoding import Encoding, ScheduleOptions
from planning.timing.findings import Finding
from planning.timing.rescheduling import earliest_valid
from planning.timing.trace import FINISH, Simulated, Trace, trace_of

Cost = Fraction | float

_BRIEF = 0.05
"""The work of the first try, on one core. A small plan needs no more, so its result is the same on every run."""
_POLISH, _RELAXATION = 0.05, 0.3
"""The work for saving gaps of epsilon, and for a bound from a relaxation."""
_FIRST_PIECE = 24
"""The number of happenings in the first pieces. It is doubled when such pieces no longer help."""
_PIECE = 0.12
"""The work for one of the first pieces."""


class FoundOrder(NamedTuple):
    """An order, its answer to the query, and the cost of that answer. A lower cost is better."""

    cost: Cost
    encoding: Encoding
    finding: Finding


@dataclass
class BestSoFar:
    """The best of the orders of the `given` steps that have been offered. `improved` is called for each better one."""

    given: Trace
    options: ScheduleOptions
    query: OrderQuery
    improved: Callable[[], object] = lambda: None
    found: FoundOrder | None = None
    checking: float = 0
    """The most seconds that it has taken to check a schedule."""

    @property
    def cost(self) -> Cost:
        return self.found.cost if self.found else inf

    @property
    def latest(self) -> Fraction | None:
        """The time after which no better schedule ends, if there is one."""
        return Fraction(self.cost) if self.found and self.query.is_makespan else None

    def offer_own_order(self) -> None:
        """Offer the order of the given steps, which must be valid."""
        own = Encoding(self.given, replace(self.options, own_gaps=True))
        self.offer(own)
        # The plan may be valid only within the tolerance, or may end sooner thanks to it.
        if not own.network.consistent or own.network.earliest.times[FINISH] > own.printed[FINISH]:
            self.offer(Encoding(self.given, replace(own.options, as_printed=True)))

    def offer(self, encoding: Encoding, *, or_equal: bool = False) -> bool:
        """Keep the order if it is the best so far. Returns whether it answers the query at all."""
        finding = self._answer(encoding)
        if finding is None and self.query.overrun is None:
            # Rarely the network allows times that the simulator rejects. The trace's own times are valid.
            finding = self._answer(_at_own_times(encoding))
        if finding is None or finding.value is False:
            return False
        measure = self._measure(finding)
        # No measure means that nothing limits it, which is the best answer of all.
        cost = -inf if measure is None else -measure if self.query.largest else measure
        if cost < self.cost or (or_equal and cost == self.cost):
            self.found = FoundOrder(cost, encoding, finding)
            self.improved()
        return True

    def _answer(self, encoding: Encoding) -> Finding | None:
        """The answer for one order, or None if it lacks the witness that it needs."""
        try:
            finding = self.query.answer(encoding) if encoding.network.consistent else Finding(False, ())
        except Undecided:
            return None
        if finding.value is False or finding.witness is not None or self.query.overrun:
            return finding
        return finding if self._measure(finding) is None else None

    def _measure(self, finding: Finding) -> Fraction | None:
        return self.query.measure(finding) if self.query.pairs else Fraction(0)

    @phase("check")
    def offer_steps(self, steps: list[Step], *, or_equal: bool = False) -> bool:
        """Simulate the solver's schedule, break its ties, and offer its order. Returns whether it was any use."""
        began, options = monotonic(), self.options
        if (overrun := self.query.overrun) and (duration := steps[overrun - 1].duration):
            options = replace(options, took={overrun: duration})
        numbers = sorted(range(1, len(steps) + 1), key=lambda number: steps[number - 1].start)
        plan = Plan(tuple(steps[number - 1] for number in numbers), self.given.run.plan.name)
        run = simulate(self.given.task, plan, options.tolerance, numbers)
        is_valid = not options.faults(Simulated(run, numbers))
        # A rough model lets mutex points coincide. `earliest_valid` looks for an order of them that works.
        trace = trace_of(run, numbers) if is_valid else earliest_valid(run, options, numbers)
        is_used = trace is not None and self.offer(Encoding(trace, options), or_equal=or_equal)
        self.checking = max(self.checking, monotonic() - began)
        return is_used


def _at_own_times(encoding: Encoding) -> Encoding:
    """The encoding whose only schedule is its trace."""
    steps = list(enumerate(encoding.trace.steps, 1))
    started = {number: step.start for number, step in steps}
    took = {number: step.duration for number, step in steps if step.duration is not None}
    return Encoding(encoding.trace, replace(encoding.options, started=started, took=took, own_gaps=True))


class OrderSearch:
    """A search over the orders of a run's steps. Every step must have an action, but the run need not be valid.

    `best` is the best order found. No valid schedule has a cost below `bound`, which is infinite if there is no
    valid schedule. Then `proof` has the model that shows it.
    """

    def __init__(
        self, run: Run, options: ScheduleOptions, query: OrderQuery, seconds: float, seed: int
    ) -> None:
        self.query, self.seed, self._end = query, seed, monotonic() + seconds
        unhurried = replace(options, deadline=None, own_gaps=False)
        own = trace_of(run) if run.valid else earliest_valid(run, unhurried)
        self.given = Encoding(own or trace_of(run), replace(options, own_gaps=True))
        self.options = replace(options, epsilon=self.given.time(self.given.epsilon), own_gaps=False)
        self.proof: OrderModel | None = None
        self.requirements: Requirements | None = None
        """The requirements on the whole plan, once the search has needed them."""
        self.is_too_large = False
        self._is_own_order_valid = own is not None
        self._progress: Progress | None = None
        self._best = BestSoFar(self.given.trace, self.options, query, self._report)
        self._bound: Cost = -inf if query.largest else Fraction(0)
        self._margin: Cost = 0
        """A cost that is less than this above a bound differs from it only by gaps of epsilon, or by rounding."""

    @property
    def best(self) -> FoundOrder | None:
        return self._best.found

    @property
    def bound(self) -> Cost:
        return min(self._bound, self._best.cost)

    @property
    def proved(self) -> bool:
        """Whether the best order is the best of all, or else that there is no valid schedule."""
        return self._reaches(self.bound)

    @property
    def left(self) -> float:
        """The seconds left for solving. Enough is kept back to check the last solution, and to work with it."""
        return max(self._end - monotonic() - 2 * self._best.checking, 0)

    def run(self, progress: Progress | None = None) -> None:
        """Search until nothing is left to do, or the time is up. `progress` is told of each better cost or bound."""
        self._progress = progress
        with suppress(OutOfTime), TimeLimit(self.left, SEARCH):
            self._search()

    def _search(self) -> None:
        """Try the plan's own order, then pieces if the plan is large, and then the whole."""
        if self._is_own_order_valid:
            self._best.offer_own_order()
        if not self.given.numbers and not self.best:  # An empty plan has no other order.
            self._bound = inf
        if self._is_done(self.bound):
            return
        self.requirements = requirements_of(Piece.whole(self.given), overrun=self.query.overrun)
        model = self._whole_model(SMALL, rough=True)
        # A pinned model gives no bound for every order, and a large one may give none in time.
        if self.requirements.is_pinned or not model:
            self._solve_relaxations()
        if not model and not self.proved:
            # Cheap gains come first. They also shorten the horizon of the large model, which is tried last.
            self.is_too_large = True
            self._solve_for_resources()
            self._improve_by_pieces()
            model = None if self._is_done(self.bound) else self._whole_model(LARGE, rough=True)
        if model and not (self.requirements.is_pinned and self.proved):
            self.is_too_large = False
            self._solve_whole(model)

    def _report(self) -> None:
        if self._progress and not isinstance(self.bound, float):  # A bound is a float only if it is infinite.
            self._progress(Fraction(self.best.cost) if self.best else None, self.bound)

    def _reaches(self, bound: Cost) -> bool:
        """Whether nothing better can be found, if no cost is below this bound."""
        return self._best.cost <= bound or self._best.cost - bound < self._margin

    def _is_done(self, bound: Cost) -> bool:
        return self._reaches(bound) or not self.left

    def _whole_model(self, room: int, *, rough: bool) -> OrderModel | None:
        """The model with all the requirements, or None if there is no room for them."""
        assert self.requirements
        model = OrderModel(self.requirements, self.query, room, self._best.latest, rough=rough)
        if not model.is_complete:
            return None
        if not self.requirements.is_pinned:
            model.break_symmetry()
        return model

    def _solve_whole(self, rough: OrderModel) -> None:
        """Solve the rough model, and then the exact one.

        The rough model lets mutex points coincide, and the ties are broken afterwards. That nearly always works,
        and the exact model then only saves a few gaps. If a tie cannot be broken, the exact model takes over.
        """
        bound, exact = self._solve_in_earnest(rough, self.bound)
        if not self.left or self._best.cost <= bound:
            return
        if self._reaches(bound):
            if model := self._whole_model(SMALL, rough=False):
                self._solve(model, SolverLimits(self.left, _POLISH), bound)
        elif exact := exact or self._whole_model(LARGE, rough=False):
            self._solve_in_earnest(exact, bound)
        else:
            self.is_too_large = True

    def _solve_in_earnest(self, model: OrderModel, bound: Cost) -> tuple[Cost, OrderModel | None]:
        """`_solve` briefly on one core, and then with all cores and all the time that is left."""
        exact = None
        for work, workers in ((_BRIEF, 1), (inf, cores())):
            if not self._is_done(bound) and not exact:
                bound, exact = self._solve(model, SolverLimits(self.left, work, workers), bound)
        return bound, exact

    def _solve(self, model: OrderModel, limits: SolverLimits, bound: Cost) -> tuple[Cost, OrderModel | None]:
        """Run the solver once. Returns the model's lower bound, and the exact model if that has to take over."""
        # Only a model that rules out no valid schedule gives a bound for every order.
        is_general = model.grid.complete and not model.requirements.is_pinned
        may_give_way = model.rough and model.requirements is self.requirements
        self._margin = max(self._margin, model.grid.margin)
        if self.query.pairs:
            model.minimize(bound, self._best.cost)
        elif self.query.preferred:
            model.keep_preferred()
        if self.best and not model.rough:  # A hint would keep the rough model near a poor order.
            model.hint(self.best.encoding)
        with phase("solve"), closing(reports(model, limits, self.seed)) as solver:
            for steps, least in solver:
                if least == inf:
                    bound = inf
                elif self.query.pairs and least != -inf:
                    bound = max(bound, round(least) * model.grid.tick)
                is_refused = steps is not None and model.is_complete and not self._best.offer_steps(steps)
                if is_general and bound > self._bound:
                    self._bound, self.proof = bound, model
                    self._report()
                if self._is_done(bound):
                    break
                if is_refused and may_give_way:
                    # The rough model's ties could not be broken. It would go on to offer more such schedules.
                    if exact := self._whole_model(LARGE, rough=False):
                        return bound, exact
                    may_give_way = False
        return bound, None

    def _solve_relaxations(self) -> None:
        """Get a bound for every order from models that leave out what is pinned or too large.

        The first has little but the resources, so it gives a bound even if the second is too slow to give one.
        """
        relaxed = requirements_of(Piece.whole(self.given), relaxed=True, overrun=self.query.overrun)
        for room in (0, SMALL):
            if not self._is_done(self.bound):
                model = OrderModel(relaxed, self.query, room, self._best.latest, rough=True)
                self._solve(model, SolverLimits(self.left / 10, _RELAXATION), self.bound)

    def _solve_for_resources(self) -> None:
        """Reorder the uses of locks and stocks over the whole plan, while all else that is costly keeps its order."""
        assert self.requirements
        free = {resource.variable for resource in self.requirements.resources if resource.kind != "token"}
        if not free or not self._is_own_order_valid or not self.left:
            return
        costly = {v for v, writes in self.requirements.writes.items() if len(writes) > FEW_WRITES} - free
        requirements = requirements_of(Piece.whole(self.given), overrun=self.query.overrun, pinning=costly)
        model = OrderModel(requirements, self.query, SMALL, self._best.latest, rough=True)
        if model.is_complete:
            self._solve(model, SolverLimits(self.left / 2, inf, cores()), self.bound)

    def _improve_by_pieces(self) -> None:
        """With no answer to improve, the pieces shorten the plan, which may lead to one."""
        guide = self._best
        if not self.best and self._is_own_order_valid:
            guide = BestSoFar(self.given.trace, replace(self.options, deadline=None), shortest_with())
            guide.offer_own_order()
        for found in sweeps(guide, lambda: self.left, self.seed):
            if guide is not self._best:
                self._best.offer(Encoding(found.encoding.trace, self.options))
            if self.proved:
                return


def sweeps(best: BestSoFar, left: Callable[[], float], seed: int) -> Iterator[FoundOrder]:
    """Sweep over the plan with ever larger pieces while time is `left`. Yields the best order after each piece."""
    size, shift = _FIRST_PIECE, 0
    while best.found and size < len(best.found.encoding.trace.groups):
        before, fitted, first = best.cost, False, -shift
        while first < len((encoding := _packed(best.found.encoding, best.query)).trace.groups):
            if not left():
                return
            happenings = range(len(encoding.trace.groups))[max(first, 0) : first + size]
            requirements = requirements_of(Piece(encoding, happenings), overrun=best.query.overrun)
            model = OrderModel(requirements, best.query, LARGE // 4, best.latest, rough=False)
            if model.is_complete:
                fitted = True
                model.minimize_and_compact(best.cost)
                for report in reports(
                    model, SolverLimits(left(), _PIECE * len(happenings) / _FIRST_PIECE), seed
                ):
                    # An order that is only as good is kept too: it is more compact, which may help the next piece.
                    if report.steps:
                        best.offer_steps(report.steps, or_equal=True)
            first += size
            yield best.found
        if not fitted:  # Larger pieces would not fit either.
            return
        if before - best.cost <= size * best.options.epsilon:
            size *= 2
        shift = 0 if shift else size // 2  # The next pieces cover the borders between these.


def _packed(encoding: Encoding, query: OrderQuery) -> Encoding:
    """The order at its earliest times, so that a piece holds the steps that compete with each other."""
    if query.is_makespan and encoding.earliest.run.valid:
        return Encoding(trace_of(*encoding.earliest), encoding.options)
    return encoding

"""The search for the order that best answers a query. It keeps its best order, so it can be stopped at any time."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from fractions import Fraction
from math import inf
from time import monotonic

from planning.limits import cores
from planning.ordering.best_so_far import BestSoFar, Cost, Found
from planning.ordering.pieces import Piece
from planning.ordering.queries import Query, shortest_with
from planning.ordering.requirements import Requirements
from planning.ordering.solver.logic import LARGE, SMALL, TooLarge
from planning.ordering.solver.model import FEW_WRITES, Model
from planning.ordering.solver.solving import Effort, reports
from planning.ordering.sweeping import sweeps
from planning.ordering.translation import requirements_of
from planning.simulation.run import Run
from planning.timing.encoding import Encoding, ScheduleOptions
from planning.timing.rescheduling import earliest_valid
from planning.timing.trace import trace_of

_BRIEF = 0.05
"""The work of the first try, on one core. A small plan needs no more, so its result is the same on every run."""
_POLISH, _RELAXATION = 0.05, 0.3
"""The work for saving gaps of epsilon, and for a bound from a relaxation."""


class Search:
    """A search over the orders of a run's steps. Every step must have an action, but the run need not be valid.

    `best` is the best order found. No valid schedule has a cost below `bound`, which is infinite if there is no
    valid schedule. Then `proof` has the model that shows it. `progress` is called when either improves.
    """

    def __init__(
        self,
        run: Run,
        options: ScheduleOptions,
        query: Query,
        seconds: float,
        seed: int = 0,
        progress: Callable[[Search], object] = lambda _: None,
    ) -> None:
        self.query, self.seed, self.progress, self._end = query, seed, progress, monotonic() + seconds
        unhurried = replace(options, deadline=None, own_gaps=False)
        own = trace_of(run) if run.valid else earliest_valid(run, unhurried)
        self.given = Encoding(own or trace_of(run), replace(options, own_gaps=True))
        self.options = replace(options, epsilon=self.given.time(self.given.epsilon), own_gaps=False)
        self.proof: Model | None = None
        self.requirements: Requirements | None = None
        """The requirements on the whole plan, once the search has needed them."""
        self.is_too_large = False
        self._is_own_order_valid = own is not None
        self._best = BestSoFar(self.given.trace, self.options, query, lambda: progress(self))
        self._bound: Cost = -inf if query.largest else Fraction(0)
        self._margin: Cost = 0
        """A cost that is less than this above a bound differs from it only by gaps of epsilon, or by rounding."""

    @property
    def best(self) -> Found | None:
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

    def run(self) -> None:
        """Try the plan's own order, then pieces if the plan is large, and then the whole."""
        if self._is_own_order_valid:
            self._best.offer_own_order()
        if not self.given.numbers and not self.best:
            self._bound = inf
        if self._is_done(self.bound):
            return
        self.requirements = requirements_of(Piece.whole(self.given), overrun=self.query.overrun)
        model = self._whole_model(SMALL, rough=True)
        if self.requirements.is_pinned or not model:
            self._solve_relaxations()
        if not model and not self.proved:
            self.is_too_large = True
            self._solve_for_resources()
            self._improve_by_pieces()
            model = None if self._is_done(self.bound) else self._whole_model(LARGE, rough=True)
        if model and not (self.requirements.is_pinned and self.proved):
            self.is_too_large = False
            self._solve_whole(model)

    def _reaches(self, bound: Cost) -> bool:
        """Whether nothing better can be found, if no cost is below this bound."""
        return self._best.cost <= bound or self._best.cost - bound < self._margin

    def _is_done(self, bound: Cost) -> bool:
        return self._reaches(bound) or not self.left

    def _whole_model(self, room: int, *, rough: bool) -> Model | None:
        assert self.requirements
        try:
            model = Model(self.requirements, self.query, self._best.latest, rough=rough)
            model.add_needs(room)
            if not rough:
                model.separate(room)
        except TooLarge:
            return None
        if not self.requirements.is_pinned:
            model.break_symmetry()
        return model

    def _solve_whole(self, rough: Model) -> None:
        """Solve the rough model, and then the exact one.

        The rough model lets mutex points coincide, and the ties are broken afterwards. That nearly always works,
        and the exact model then only saves a few gaps. If a tie cannot be broken, the exact model takes over.
        """
        bound, exact = self.bound, None
        for work, workers in ((_BRIEF, 1), (inf, cores())):
            if not self._is_done(bound) and not exact:
                bound, exact = self._solve(rough, Effort(self.left, work, workers), bound)
        if not self.left or self._best.cost <= bound:
            return
        if self._reaches(bound):
            if model := self._whole_model(SMALL, rough=False):
                self._solve(model, Effort(self.left, _POLISH), bound)
        elif exact := exact or self._whole_model(LARGE, rough=False):
            for work, workers in ((_BRIEF, 1), (inf, cores())):
                if not self._is_done(bound):
                    bound, _ = self._solve(exact, Effort(self.left, work, workers), bound)
        else:
            self.is_too_large = True

    def _solve(self, model: Model, effort: Effort, bound: Cost) -> tuple[Cost, Model | None]:
        """Run the solver once. Returns the model's lower bound, and the exact model if that has to take over."""
        is_general = model.grid.complete and not model.requirements.is_pinned
        may_give_way = model.rough and model.requirements is self.requirements
        self._margin = max(self._margin, model.grid.margin)
        if self.query.pairs:
            model.minimize(bound, self._best.cost)
        elif self.query.preferred:
            model.keep_preferred()
        if self.best and not model.rough:  # A hint would keep the rough model near a poor order.
            model.hint(self.best.encoding)
        with closing(reports(model, effort, self.seed)) as solver:
            for steps, least in solver:
                if least == inf:
                    bound = inf
                elif self.query.pairs and least != -inf:
                    bound = max(bound, round(least) * model.grid.tick)
                is_refused = steps is not None and model.has_all_needs and not self._best.offer_steps(steps)
                if is_general and bound > self._bound:
                    self._bound, self.proof = bound, model
                    self.progress(self)
                if self._is_done(bound):
                    break
                if is_refused and may_give_way:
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
                model = Model(relaxed, self.query, self._best.latest, rough=True)
                with suppress(TooLarge):
                    model.add_needs(room)
                self._solve(model, Effort(self.left / 10, _RELAXATION), self.bound)

    def _solve_for_resources(self) -> None:
        """Reorder the uses of locks and stocks over the whole plan, while all else that is costly keeps its order."""
        assert self.requirements
        free = {resource.variable for resource in self.requirements.resources if resource.kind != "token"}
        if not free or not self._is_own_order_valid or not self.left:
            return
        costly = {
            variable for variable, writes in self.requirements.writes.items() if len(writes) > FEW_WRITES
        }
        requirements = requirements_of(
            Piece.whole(self.given), overrun=self.query.overrun, pinning=costly - free
        )
        with suppress(TooLarge):
            model = Model(requirements, self.query, self._best.latest, rough=True)
            model.add_needs(SMALL)
            self._solve(model, Effort(self.left / 2, inf, cores()), self.bound)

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

"""The CP-SAT model of `Jobs`."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from fractions import Fraction
from math import floor, inf, lcm
from typing import cast

from ortools.sat.python import cp_model
from ortools.sat.python.cp_model import IntVar

from planning.limits import TimeLimit, cores
from planning.model.numbers import EPSILON, common_divisor
from planning.ordering.jobs import LAST_END, ZERO, Charge, Choice, Instant, JobPlan, Jobs, Link, Pool
from planning.ordering.solver.logic import Logic, Truth, Whole, negated
from planning.ordering.solver.solving import stop

_FEW_JOBS = 25
"""So few jobs get one core, with which the result is the same on every machine."""
_FINEST_PRICE = 10**7
_TIE_SECONDS = 1
_SOLVED = (cp_model.OPTIMAL, cp_model.FEASIBLE)


class _Model:
    def __init__(self, jobs: Jobs) -> None:
        self.jobs, self.tick, self.logic = jobs, jobs.tick, Logic(room=2**62)
        self.horizon, cp = self.ticks(jobs.horizon), self.logic.cp
        self.times: dict[Instant, Whole] = {ZERO: 0, LAST_END: self.logic.number(0, self.horizon)}
        self.taken: dict[Choice, Truth] = {}
        for number in range(len(jobs.jobs)):
            self._add_job(number)
        for link in jobs.links:
            self._require(link, *self._all_taken(link.when))
        for support in jobs.supports:
            flags = [self.logic.flag() for _ in support.links]
            for link, flag in zip(support.links, flags, strict=True):
                self._require(link, flag)
                for taken in self._all_taken(link.when):
                    self.logic.one_of(~flag, taken)
            self.logic.one_of(*flags, *map(negated, self._all_taken(support.when)))
        for pool in jobs.pools:
            self._add_pool(pool)
        for level, changes in jobs.stocks:
            times = [0, *(self.times[Instant(job)] + self.ticks(offset) for (job, _), offset, _ in changes)]
            amounts = [level, *(amount for *_, amount in changes)]
            active = [True, *(self.taken[choice] for choice, *_ in changes)]
            cp.add_reservoir_constraint_with_active(times, amounts, active, 0, sum(map(abs, amounts)))

        prices = ((jobs.jobs[job].ways[way].price, taken) for (job, way), taken in self.taken.items())
        terms = [*prices, *(term for charge in jobs.charges for term in self._charge_terms(charge))]
        self.cost = _whole_sum([(price, term) for price, term in terms if price and term is not True])

    def _charge_terms(self, charge: Charge) -> Iterator[tuple[Fraction, Whole | Truth]]:
        """Each price of the charge, with how many times it is paid."""
        logic = self.logic
        times = [self.times[instant] + self.ticks(delay) for instant, delay in charge.waits]
        if charge.rate:
            late = logic.number(0, 2 * self.horizon)
            for time in times:
                logic.require(late >= time + self.ticks(-charge.by))
            yield charge.rate * self.tick, late
        if charge.once:
            # The grid has no gaps of epsilon. With them, an event that is just in time here would be late.
            is_late = logic.flag() if charge.once < inf else False
            for time in times:
                logic.require(time <= self.ticks(charge.by - EPSILON), negated(is_late))
            yield Fraction(charge.once if charge.once < inf else 0), is_late

    def ticks(self, time: Fraction | float) -> int:
        return floor(time / self.tick)

    def taken_in(self, solver: cp_model.CpSolver) -> dict[int, tuple[int, Fraction]]:
        return {
            job: (way, solver.value(self.times[Instant(job)]) * self.tick)
            for (job, way), flag in self.taken.items()
            if solver.boolean_value(flag)
        }

    def _all_taken(self, choices: Iterable[Choice]) -> list[Truth]:
        return [self.taken[choice] for choice in choices]

    def _require(self, link: Link, *when: Truth) -> None:
        self.logic.require(self.times[link.after] - self.times[link.before] >= self.ticks(link.least), *when)

    def _add_job(self, number: int) -> None:
        logic, (ways, optional, hint) = self.logic, self.jobs.jobs[number]
        start, lengths = logic.number(0, self.horizon), [self.ticks(way.length) for way in ways]
        flags: list[Truth] = [logic.flag() for _ in ways] if optional or len(ways) > 1 else [True]
        end: Whole = start + lengths[0]
        if len(set(lengths)) > 1:
            end = logic.number(0, self.horizon)
            logic.cp.add(
                end == start + sum(flag * length for flag, length in zip(flags, lengths, strict=True))
            )
        (logic.cp.add_at_most_one if optional else logic.cp.add_exactly_one)(flags)
        self.times[Instant(number)], self.times[Instant(number, is_end=True)] = start, end
        for place, (way, flag) in enumerate(zip(ways, flags, strict=True)):
            self.taken[number, place] = flag
            starts = [
                [self.ticks(max(a, 0)), self.ticks(min(b, self.horizon * self.tick))] for a, b in way.starts
            ]
            allowed = cp_model.Domain.from_intervals([pair for pair in starts if pair[0] <= pair[1]])
            logic.cp.add_linear_expression_in_domain(start, allowed).only_enforce_if(flag)
            if hint is not None and not isinstance(flag, bool):
                logic.cp.add_hint(flag, place == 0)
        logic.require(self.times[LAST_END] >= end, *(flags if optional else ()))
        if hint is not None:
            logic.cp.add_hint(start, min(self.ticks(hint), self.horizon))

    def _add_pool(self, pool: Pool) -> None:
        cp, intervals = self.logic.cp, []
        scale = lcm(pool.capacity.denominator, *(amount.denominator for amount in pool.amounts.values()))
        for job, way in pool.amounts:
            length = self.ticks(self.jobs.jobs[job].ways[way].length) + self.ticks(pool.rest)
            start, taken = self.times[Instant(job)], self.taken[job, way]
            intervals.append(cp.new_optional_fixed_size_interval_var(start, length, taken, ""))
        amounts = [int(amount * scale) for amount in pool.amounts.values()]
        cp.add_cumulative(intervals, amounts, int(pool.capacity * scale))


def _whole_sum(terms: Sequence[tuple[Fraction, Whole | Truth]]) -> Whole | None:
    """The weighted sum, in a unit that makes the weights whole. None if it has no terms."""
    if not terms:
        return None
    prices = [price for price, _ in terms]
    unit = max(common_divisor(prices), max(map(abs, prices)) / _FINEST_PRICE)
    return cp_model.LinearExpr.weighted_sum([term for _, term in terms], [round(p / unit) for p in prices])


def solved(jobs: Jobs, seconds: float, seed: int, any_schedule: bool) -> JobPlan:
    model, solver, limit = _Model(jobs), cp_model.CpSolver(), TimeLimit(seconds)
    cp, last_end = model.logic.cp, model.times[LAST_END]
    if not any_schedule:
        cp.minimize(last_end if model.cost is None else model.cost)
    first = _best_in_turn(model, limit) if model.cost is not None and len(jobs.jobs) > _FEW_JOBS else None
    if first:
        _hint(cp, first)
    parameters = solver.parameters
    parameters.max_time_in_seconds, parameters.random_seed = max(limit.left, 0.01), seed % 2**31
    parameters.num_workers = 1 if len(jobs.jobs) <= _FEW_JOBS else cores()
    parameters.catch_sigint_signal, parameters.linearization_level = False, 0
    parameters.subsolvers.append("no_lp")
    status = _interruptible(solver, cp)
    if status == cp_model.INFEASIBLE:
        return JobPlan(None, inf)
    if status not in _SOLVED:
        return JobPlan(model.taken_in(first) if first else None, Fraction(0))
    taken, is_best = model.taken_in(solver), status == cp_model.OPTIMAL
    if model.cost is None:
        return JobPlan(taken, round(solver.best_objective_bound) * model.tick, is_best)

    # Many schedules may cost the least. If there is time, look among them for the one that ends soonest.
    if is_best and limit.left:
        cp.add(model.cost <= solver.value(model.cost))
        _hint(cp, solver)
        cp.minimize(last_end)
        parameters.max_time_in_seconds = min(limit.left, _TIE_SECONDS)
        taken = model.taken_in(solver) if _interruptible(solver, cp) in _SOLVED else taken
    return JobPlan(taken, Fraction(0), is_best)


def _best_in_turn(model: _Model, limit: TimeLimit) -> cp_model.CpSolver | None:
    """The solver that has the cheapest schedule in which each job in turn starts as early as it can.

    The search is slow to leave a poor start, and cannot mend a hint that breaks a new rule. This does both at once.
    """
    cp, found = model.logic.cp, []
    for order in model.jobs.good_orders():
        copy, solver = cp.clone(), cp_model.CpSolver()
        copy.proto.clear_solution_hint()
        firsts = [flag for (_, way), flag in model.taken.items() if not way and isinstance(flag, IntVar)]
        copy.add_decision_strategy(firsts, cp_model.CHOOSE_FIRST, cp_model.SELECT_MAX_VALUE)
        starts = [cast(IntVar, model.times[Instant(job)]) for job in order]
        copy.add_decision_strategy(starts, cp_model.CHOOSE_FIRST, cp_model.SELECT_MIN_VALUE)
        parameters = solver.parameters
        parameters.search_branching, parameters.stop_after_first_solution = cp_model.FIXED_SEARCH, True
        parameters.num_workers, parameters.max_time_in_seconds = 1, max(limit.left / 3, 0.01)
        parameters.catch_sigint_signal = parameters.cp_model_presolve = False
        parameters.linearization_level = parameters.cp_model_probing_level = parameters.symmetry_level = 0
        found += [solver] * (_interruptible(solver, copy) in _SOLVED)
    return min(found, key=lambda solver: solver.objective_value, default=None)


def _hint(cp: cp_model.CpModel, solver: cp_model.CpSolver) -> None:
    cp.proto.clear_solution_hint()
    for index, value in enumerate(solver.response_proto.solution):
        cp.add_hint(cp.get_int_var_from_proto_index(index), value)


def _interruptible(solver: cp_model.CpSolver, model: cp_model.CpModel) -> object:
    """Solve in another thread, so that Ctrl-C and time limits still reach this one."""
    with ThreadPoolExecutor(1, "solver") as pool:
        running = pool.submit(solver.solve, model)
        try:
            while not running.done():
                wait([running], 0.05)
        finally:
            stop(solver, running)
    return running.result()

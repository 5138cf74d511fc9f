"""Why this plan and not another: the best plan with or without a step or in another order, and how the two compare."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, product
from typing import Any, NamedTuple, TypeAlias

from planning.errors import OutOfTime, Undecided, UsageError
from planning.improvement.substitutions import lacking
from planning.library import Budget, Planner, Restriction
from planning.library.budget import QUICK
from planning.library.library import NO_PROOF, SearchStatus
from planning.limits import ANSWER, TimeLimit
from planning.model.norm import TIME, Value
from planning.model.numbers import EPSILON, TOLERANCE, decimal, exact
from planning.model.plan import Call, Plan
from planning.model.task import Task, default_values
from planning.ordering.all_orders import AllOrders, verdict
from planning.ordering.best_order import best_order_of
from planning.ordering.queries import shortest_with
from planning.pddl.fragments import parse_pattern
from planning.reachability import unworkable
from planning.simulation.run import Run
from planning.simulation.simulator import check
from planning.simulation.valuation import STATUS_WORDS, Status, is_makespan, measure, score, threshold_status
from planning.timing import NoSchedule, reschedule
from planning.timing.encoding import ScheduleOptions
from planning.timing.network import Gap
from planning.timing.rescheduling import at_other_times
from planning.timing.trace import end, start
from planning.words import listed

_CANDIDATES = 4

_Before: TypeAlias = tuple[Call, Call]
"""Two patterns. The steps of the first end before those of the second start."""


class Comparison(NamedTuple):
    """One value in the given plan (`before`) and in the other plan (`after`).

    The statuses are None unless the value says what promotes or demotes it.
    """

    value: str
    before: Fraction | None
    after: Fraction | None
    status_before: Status | None
    status_after: Status | None

    @property
    def difference(self) -> Fraction | None:
        return None if self.before is None or self.after is None else self.after - self.before

    def __str__(self) -> str:
        parts = []
        if self.before is not None and self.after is not None:
            amount = decimal(abs(self.after - self.before))
            change = f"{'up' if self.after > self.before else 'down'} {amount}"
            moves = f"goes from {decimal(self.before)} to {decimal(self.after)} ({change})"
            parts.append(moves if self.difference else f"stays at {decimal(self.before)}")
        if self.status_before and self.status_after:
            old, new = STATUS_WORDS[self.status_before], STATUS_WORDS[self.status_after]
            parts.append(f"stays {old}" if old == new else f"turns from {old} to {new}")
        return f"The value {self.value} {' and '.join(parts) or 'cannot be measured in both plans'}."


@dataclass(frozen=True)
class Contrast:
    """The other `plan`, if one was found, the steps that it adds and drops, and how each value changes."""

    outcome: SearchStatus
    because: tuple[str, ...]
    plan: Plan | None = None
    added: tuple[Call, ...] = ()
    dropped: tuple[Call, ...] = ()
    values: tuple[Comparison, ...] = ()

    def as_json(self) -> dict[str, Any]:
        return {
            "outcome": self.outcome,
            "plan": self.plan.as_json() if self.plan else None,
            "added": list(map(str, self.added)),
            "dropped": list(map(str, self.dropped)),
            "values": [value._asdict() | {"difference": value.difference} for value in self.values],
            "because": self.because,
        }


def why(
    task: Task,
    plan: Plan,
    *,
    require: str | Sequence[str] = (),
    forbid: str | Sequence[str] = (),
    instead: Plan | None = None,
    before: Sequence[tuple[str, str]] = (),
    values: Sequence[Value] = (),
    time_limit: float = 60,
    seed: int = 0,
    engines: Sequence[str] = (),
    tolerance: Fraction | float = TOLERANCE,
) -> Contrast:
    """Compare the plan with another plan.

    The other plan is the best one found that has a step for each pattern in `require`, and no step for any
    pattern in `forbid`. A pattern is written `(drive ?truck depot ?to)`. Or the other plan is given as `instead`,
    and is tried at whatever times, and in whatever order, are found to work.

    `before` has pairs of patterns. In the other plan, the steps of the first pattern end before those of the second
    start. If nothing else is asked for, the other plan has the same steps, in the order that ends first.

    `values` rank the plans, most important first. The default is the problem's metric, or time if it has none.

    >>> from planning import parse_plan, parse_task
    >>> task = parse_task(
    ...     '''(define (domain commute) (:predicates (there))
    ...          (:durative-action walk :duration (= ?duration 40) :effect (at end (there)))
    ...          (:durative-action cycle :duration (= ?duration 15) :effect (at end (there))))''',
    ...     "(define (problem monday) (:goal (there)))",
    ... )
    >>> print(*why(task, parse_plan("0: (cycle) [15]"), instead=parse_plan("(walk)")).values)
    The value time goes from 15 to 40 (up 25).
    """
    wanted, banned = _patterns(task, require, "require"), _patterns(task, forbid, "forbid")
    pairs = [
        (parse_pattern(first, task, "before"), parse_pattern(second, task, "before"))
        for first, second in before
    ]
    if (instead is not None and (wanted or banned)) or (instead is None and not (wanted or banned or pairs)):
        raise UsageError("Give steps to require or forbid, or a plan to try instead, or an order of steps.")
    values, tolerance = values or default_values(task), exact(tolerance)
    try:
        with TimeLimit(time_limit, ANSWER) as limit:
            run = check(task, plan, tolerance)
            if wanted or banned:
                restriction = Restriction(frozenset(banned), tuple(wanted))
                with Planner(engines, seed) as planner:
                    return _with_other_steps(run, restriction, pairs, values, tolerance, planner, limit)
            other = run if instead is None else check(task, instead, tolerance)
            orders = AllOrders(other, ScheduleOptions(tolerance=tolerance), limit, seed)
            return _in_order(run, orders, pairs, values) if pairs else _instead(run, orders, values)
    except OutOfTime as error:
        cause = error if isinstance(error, Undecided) else "No such plan was found within the time limit."
        return Contrast("not-found", (f"{cause} {NO_PROOF}",))


def _with_other_steps(
    run: Run,
    restriction: Restriction,
    pairs: Sequence[_Before],
    values: Sequence[Value],
    tolerance: Fraction,
    planner: Planner,
    limit: TimeLimit,
) -> Contrast:
    """Compare the run with the best plan found that has the required steps and none of the banned steps."""
    task, narrowed = run.task, restriction.narrowed(run.task)
    wishes = [f"with {call}" for call in restriction.required]
    wishes += [f"without {call}" for call in sorted(restriction.banned)]
    asked = listed(wishes) + (f" in which {_claim(pairs)}" if pairs else "")

    # The planner knows nothing of the order that is asked for, so time is kept back to reorder its plans.
    budget = Budget(limit.left * (0.7 if pairs else 1), _CANDIDATES)
    library = planner.solve(task, budget, restriction, [run.plan], values=values)
    plans = list(library)
    if all(any(map(pattern.covers, run.plan.actions)) for pattern in restriction.required):
        # The given plan may be the answer itself. It comes first, so that it wins a tie.
        plans.insert(0, reschedule(narrowed, run.plan, tolerance=tolerance) or run.plan)
    runs = [found for plan in plans if (found := check(narrowed, plan, tolerance)).valid]
    if pairs:
        options = ScheduleOptions(tolerance=tolerance)
        runs = list(_each_in_order([AllOrders(each, options, limit, planner.seed) for each in runs], pairs))
    if runs:
        best = min(runs, key=lambda found: score(found, values))
        return _compared(run, best, values, f"This is the best plan found {asked}.")

    broken: tuple[str, ...] = ()
    if task.norms and limit.left and not library:
        # A norm is the user's own choice, so it helps to know if that is all that is in the way.
        without_norms = Task(task.domain, task.problem)
        quick = Budget(limit.left, effort=QUICK)
        broken = _broken_norms(task, planner.solve(without_norms, quick, restriction, values=values))
    if library.unsolvable:
        return Contrast(library.status, (f"There is no plan {asked}.", library.unsolvable, *broken))
    ended = "within the time limit" if library.stopped == "time-limit" else "before the planners gave up"
    return Contrast("not-found", (f"No plan {asked} was found {ended}. {NO_PROOF}", *broken))


def _broken_norms(task: Task, plans: Sequence[Plan]) -> tuple[str, ...]:
    """Sentences on the task's norms that are broken by a plan that was found without them."""
    faults = [fault.message for plan in plans for fault in check(task, plan).faults]
    return ("With the norms set aside there is one, but it breaks them.", *faults) if faults else ()


def _patterns(task: Task, texts: str | Sequence[str], name: str) -> list[Call]:
    return [parse_pattern(text, task, name) for text in ([texts] if isinstance(texts, str) else texts)]


def _instead(run: Run, orders: AllOrders, values: Sequence[Value]) -> Contrast:
    """Compare the run with a plan that the user gave. Other orders are tried only if its own order does not work."""
    other, tolerance = orders.run, orders.options.tolerance
    messages = [fault.message for fault in other.faults]
    impossible = "The other plan cannot work, at any times and in any order."
    if proof := () if other.valid else unworkable(other):
        return Contrast("impossible", tuple(dict.fromkeys([impossible, *proof, *messages])))
    if found := at_other_times(other, tolerance):
        notes = () if other.valid else ("As written it was wrong in its times.", messages[0])
        text = "The other plan works. Here it is at its earliest times."
        return _compared(run, check(run.task, found, tolerance), values, text, *notes)
    try:
        best = best_order_of(orders, share=1)
    except NoSchedule as error:
        if error.proved:
            return Contrast("impossible", (impossible, *error.because[1:], *messages))
        return Contrast("not-found", (*error.because, *messages))
    because = ("The other plan's steps work in another order.", *best.because, f"As written: {messages[0]}")
    return _compared(run, check(run.task, best.witness, tolerance), values, *because)


def _in_order(run: Run, orders: AllOrders, pairs: Sequence[_Before], values: Sequence[Value]) -> Contrast:
    """Compare the run with the best order of some steps that has these patterns one before the other."""
    for pattern in (pattern for pair in pairs for pattern in pair):
        if not any(map(pattern.covers, orders.run.plan.actions)):
            raise UsageError(f"The plan has no step {pattern} to put in order.")
    if not (gaps := _gaps(orders.run.plan, pairs)):
        raise UsageError("A step cannot come before itself. Give patterns for different steps.")
    try:
        search = orders.search(shortest_with(gaps))
        witness = orders.best(search, _claim(pairs)).finding.witness
    except NoSchedule as error:
        scope = ("A plan with other steps may allow it.",) if error.proved else ()
        return Contrast("impossible" if error.proved else "not-found", (*error.because, *scope))
    assert witness is not None
    because = (f"This is the shortest schedule of the steps in which {_claim(pairs)}.", *verdict(search))
    return _compared(run, check(run.task, witness, orders.options.tolerance), values, *because)


def _each_in_order(candidates: Sequence[AllOrders], pairs: Sequence[_Before]) -> Iterator[Run]:
    """The best order of each plan that has the patterns one before the other, if one is found."""
    for done, orders in enumerate(candidates):
        best = orders.search(shortest_with(_gaps(orders.run.plan, pairs)), 1 / (len(candidates) - done)).best
        if best and best.finding.witness is not None:
            yield check(orders.run.task, best.finding.witness, orders.options.tolerance)


def _gaps(plan: Plan, pairs: Sequence[_Before]) -> list[Gap]:
    """A gap from each step of a first pattern to each other step of its second pattern."""

    def steps(pattern: Call) -> list[int]:
        return [number for number, step in enumerate(plan.steps, 1) if pattern.covers(step.action)]

    ordered = (product(steps(first), steps(second)) for first, second in pairs)
    return [Gap(end(a), start(b), 0) for a, b in chain.from_iterable(ordered) if a != b]


def _claim(pairs: Sequence[_Before]) -> str:
    return listed(f"{first} ends before {second} starts" for first, second in pairs)


def _compared(run: Run, other: Run, values: Sequence[Value], *because: str) -> Contrast:
    added, dropped = lacking(other.plan, run.plan), lacking(run.plan, other.plan)
    shown = values if any(is_makespan(run.task, value) for value in values) else (*values, TIME)
    comparisons = tuple(_comparison(value, run, other) for value in shown) if run.valid else ()
    because += (*map(str, comparisons), *_verdict(run, other, values))
    return Contrast("found", because, other.plan, added, dropped, comparisons)


def _comparison(value: Value, run: Run, other: Run) -> Comparison:
    before, after = threshold_status(run, value), threshold_status(other, value)
    return Comparison(value.name, measure(run, value), measure(other, value), before, after)


def _verdict(run: Run, other: Run, values: Sequence[Value]) -> Iterator[str]:
    """Which plan is better. The given plan is also judged at its earliest times, so idle time does not count."""
    if not run.valid:
        yield f"The given plan is not valid, so the values are not compared. {run.faults[0].message}"
        return
    earliest = check(run.task, reschedule(run.task, run.plan) or run.plan)
    if run.makespan - earliest.makespan > 2 * EPSILON * len(run.plan.steps):
        yield f"At its own earliest times the given plan would end at {decimal(earliest.makespan)}."
    own, theirs = min(score(run, values), score(earliest, values)), score(other, values)
    names = listed([value.name for value in values])
    yield f"By {names}, this plan is {'no different' if own == theirs else 'worse' if own < theirs else 'better'}."

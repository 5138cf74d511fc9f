"""Why this plan and not another: the best plan with or without a step or in another order, and how the two compare."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import chain, product
from typing import Any, Literal, NamedTuple, TypeAlias

from planning.engines.lowering.norms import pattern_tests
from planning.errors import OutOfTime, Undecided, UsageError
from planning.library import Library, Planner
from planning.limits import ANSWER, TimeLimit
from planning.model.domain import Effect, Moment, Timed
from planning.model.expression import Atom, conjunction
from planning.model.norm import TIME, Forbid, Value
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
from planning.timing.shifting import at_other_times
from planning.timing.trace import end, start
from planning.words import listed

SearchOutcome: TypeAlias = Literal["found", "impossible", "not-found"]
"""`impossible` comes with a proof. `not-found` means only that the search found nothing."""

NO_PROOF = "That does not prove that there is none."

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

    outcome: SearchOutcome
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
                with Planner(engines, seed) as planner:
                    return _constrained(run, wanted, banned, pairs, values, tolerance, planner, limit, seed)
            other = run if instead is None else check(task, instead, tolerance)
            orders = AllOrders(other, ScheduleOptions(tolerance=tolerance), limit, seed)
            return _in_order(run, orders, pairs, values) if pairs else _instead(run, orders, values)
    except OutOfTime as error:
        cause = error if isinstance(error, Undecided) else "No such plan was found within the time limit."
        return Contrast("not-found", (f"{cause} {NO_PROOF}",))


def _constrained(
    run: Run,
    wanted: Sequence[Call],
    banned: Sequence[Call],
    pairs: Sequence[_Before],
    values: Sequence[Value],
    tolerance: Fraction,
    planner: Planner,
    limit: TimeLimit,
    seed: int,
) -> Contrast:
    """Compare the run with the best plan found that has the wanted steps and none of the banned steps."""
    task, plan = run.task, run.plan
    bans = [Forbid("forbid", pattern) for pattern in banned]
    limited = task.with_norms(*bans)
    asked = listed([*(f"with {call}" for call in wanted), *(f"without {call}" for call in banned)])
    asked += f" in which {_claim(pairs)}" if pairs else ""
    has_wanted = all(any(map(pattern.covers, plan.actions)) for pattern in wanted)
    own = reschedule(limited, plan, tolerance=tolerance) if has_wanted else None
    seconds = limit.left * (0.7 if pairs else 1)
    library = _search(planner, limited, wanted, _CANDIDATES, values, seconds, [] if wanted else [plan])
    plans = list(library) if own is None else [own, *library]
    runs = [found for found in (check(limited, each, tolerance) for each in plans) if found.valid]
    if pairs:
        options = ScheduleOptions(tolerance=tolerance)
        runs = list(_each_in_order([AllOrders(each, options, limit, seed) for each in runs], pairs))
    if runs:
        best = min(runs, key=lambda found: score(found, values))
        return _compared(run, best, values, f"This is the best plan found {asked}.")
    broken: tuple[str, ...] = ()
    if task.norms and limit.left and not library:
        without_norms = Task(task.domain, task.problem, tuple(bans))
        broken = _broken_norms(task, _search(planner, without_norms, wanted, 1, values, limit.left))
    if library.unsolvable:
        return Contrast("impossible", (f"There is no plan {asked}.", library.unsolvable, *broken))
    ended = "within the time limit" if library.stopped == "time-limit" else "before the planners gave up"
    return Contrast("not-found", (f"No plan {asked} was found {ended}. {NO_PROOF}", *broken))


def _search(
    planner: Planner,
    task: Task,
    wanted: Sequence[Call],
    k: int,
    values: Sequence[Value],
    seconds: float,
    seeds: Sequence[Plan] = (),
) -> Library:
    """Plans that have a step for each wanted pattern. The search improves those `seeds` that work."""
    extended, names = _requiring(task, wanted)
    library = planner.library(extended, k, values=values, time_limit=seconds, seeds=seeds, quick=k == 1)
    return replace(library, plans=tuple(_renamed(plan, names) for plan in library))


def _broken_norms(task: Task, plans: Sequence[Plan]) -> tuple[str, ...]:
    """Sentences on the task's norms that are broken by a plan that was found without them."""
    faults = [fault.message for plan in plans for fault in check(task, plan).faults]
    return ("With the norms set aside there is one, but it breaks them.", *faults) if faults else ()


def lacking(plan: Plan, other: Plan) -> tuple[Call, ...]:
    """The actions of the plan that the other plan lacks, in order. Repeats are counted."""
    spare = Counter(other.actions)
    found = []
    for step in plan.steps:
        spare[step.action] -= 1
        if spare[step.action] < 0:
            found.append(step.action)
    return tuple(found)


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


def _requiring(task: Task, patterns: Sequence[Call]) -> tuple[Task, dict[str, str]]:
    """A task whose goal also asks for a step of each pattern, and the real name of each action that it adds.

    Each pattern gets a copy of its action. The copy takes only matching arguments, and adds a fact that the goal
    needs.
    """
    if not patterns:
        return task, {}
    domain, facts, goals = task.domain, set(task.problem.facts), [task.problem.goal]
    actions, predicates, norms = dict(domain.actions), dict(domain.predicates), list(task.norms)
    names: dict[str, str] = {}
    for pattern in patterns:
        action, name = actions[pattern.name], f"required-{pattern.name}"
        taken = {*actions, *predicates, *domain.functions}
        while not taken.isdisjoint([name, f"{name}-done", f"{name}-fits"]):
            name += "-too"
        fixed, repeats = pattern_tests(action, pattern)
        done, fits = Atom(f"{name}-done"), Atom(f"{name}-fits", tuple(parameter.name for parameter in fixed))
        actions[name] = replace(
            action,
            name=name,
            conditions=(*action.conditions, *(Timed(Moment.START, test) for test in (fits, *repeats))),
            effects=(*action.effects, Effect(Moment.END if action.durative else Moment.START, done)),
        )
        predicates |= {done.name: (), fits.name: tuple(fixed)}
        facts.add(Atom(fits.name, tuple(fixed.values())))
        goals.append(done)
        names[name] = action.name
        bans = (norm for norm in task.norms if isinstance(norm, Forbid) and norm.pattern.name == action.name)
        norms += [Forbid(norm.name, Call(name, norm.pattern.args)) for norm in bans]
    problem = replace(task.problem, facts=frozenset(facts), goal=conjunction(goals))
    return Task(replace(domain, actions=actions, predicates=predicates), problem, tuple(norms)), names


def _renamed(plan: Plan, names: dict[str, str]) -> Plan:
    calls = (Call(names.get(step.action.name, step.action.name), step.action.args) for step in plan.steps)
    return Plan(tuple(step._replace(action=call) for step, call in zip(plan.steps, calls, strict=True)))

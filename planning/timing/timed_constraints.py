"""The constraints on times that no step makes: PDDL3 constraints such as `within`, norms, and other parties' lags."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction

from planning.model.domain import IF_EVER_WITHIN
from planning.model.expression import Condition, reads
from planning.model.ground import instantiate
from planning.model.known_times import StepInstant, step_numbers
from planning.model.norm import Always, DueTime
from planning.model.task import Task
from planning.simulation.trajectory import TruthChange, ground_constraints, truth_histories
from planning.timing.network import Gap, Origin, Ticks, TimeConstraint, between
from planning.timing.trace import FINISH, Trace, end, start, trace_of

ToTicks = Callable[[Fraction], Ticks]

_ZERO = StepInstant(None)


def constraint_times(task: Task) -> list[Fraction]:
    return [time for constraint, _ in ground_constraints(task) for time in constraint.times]


def constraint_bounds(trace: Trace, ticks: ToTicks, epsilon: Ticks) -> Iterator[TimeConstraint]:
    """Bounds on the happenings at which the truth of each constraint's conditions changes.

    The order of those happenings is kept by `orderings`.
    """
    constraints = ((c, norm) for c, norm in ground_constraints(trace.task) if c.times)
    timed = [(c, norm) for c, norm in constraints if trace.flowing.isdisjoint(reads(*c.conditions))]
    histories = _histories(trace, [constraint.conditions for constraint, _ in timed])
    for (constraint, norm), (history, points) in zip(timed, histories, strict=True):
        limit, origin = ticks(constraint.times[0]), Origin("constraint", norm or constraint)
        if constraint.operator in ("within", IF_EVER_WITHIN):
            met = next((index for index, change in enumerate(history) if change.first), 0)
            yield from (between(point, high=limit, origin=origin) for point in points[met])
        elif constraint.operator == "always-within":
            for asked, met in _waits(history):
                yield from (Gap(b, a, -limit, origin) for a in points[asked] for b in points[met])
                if not asked:
                    yield from (between(point, high=limit, origin=origin) for point in points[met])
        elif holding := [index for index, change in enumerate(history) if change.first]:
            # `hold-during` and `hold-after`: the condition must begin to hold by the first time, and last long enough.
            held = max((i for i in holding if history[i].time <= constraint.times[0]), default=holding[0])
            held = held if len(constraint.times) > 1 else holding[-1]
            yield from (between(point, high=limit, origin=origin) for point in points[held])
            until = max(ticks(constraint.times[-1]), limit + epsilon)
            for following in points[held + 1 : held + 2]:
                yield from (between(point, until, origin=origin) for point in following)


def due_points(trace: Trace) -> list[tuple[DueTime, int]]:
    """Each due time with a price, and the point of the step that first makes its condition hold, if a step does."""
    priced = (
        (due, instantiate(trace.task, due.condition, {})) for due in trace.task.due_times if not due.is_hard
    )
    dues = {due: (condition,) for due, condition in priced if trace.flowing.isdisjoint(reads(condition))}
    found = []
    for due, (history, points) in zip(dues, _histories(trace, list(dues.values())), strict=True):
        met = next((index for index, change in enumerate(history) if change.first), 0)
        found += [(due, point) for point in points[met] if point not in trace.literals][:1]
    return found


def _histories(
    trace: Trace, watched: list[tuple[Condition, ...]]
) -> Iterator[tuple[list[TruthChange], list[list[int]]]]:
    """The history of each group of conditions, with the points that cause each change of truth."""
    if not watched:
        return
    run = trace.run
    groups = dict(zip((h.time for h in run.happenings), trace_of(run, trace.numbers).groups, strict=True))
    for conditions, history in zip(watched, truth_histories(run, watched), strict=True):
        variables = reads(*conditions)
        points: list[list[int]] = [[]]  # A history begins with the initial state, which has no cause.
        for change in history[1:]:
            points.append(
                [point for point, act in groups[change.time] if not variables.isdisjoint(act.writes)]
            )
        yield history, points


def pinned_to_the_clock(trace: Trace, times: Sequence[Ticks]) -> Iterator[TimeConstraint]:
    """Some points must keep their `times`, since they decide when continuous change meets a timed constraint."""
    for constraint, _ in ground_constraints(trace.task) if trace.flowing else ():
        if constraint.times and not trace.flowing.isdisjoint(variables := reads(*constraint.conditions)):
            for point, act in trace.acts.items():
                if act.event.step and variables & (act.writes | trace.action_at(point).throughout.writes):
                    yield between(point, times[point], times[point], Origin("pinned", constraint))


def _waits(history: list[TruthChange]) -> Iterator[tuple[int, int]]:
    """Pairs of indexes: a change that starts a wait for the last condition, and the change that ends the wait."""
    waiting = None
    for index, change in enumerate(history):
        if change.last and waiting is not None:
            yield waiting, index
        if change.last:
            waiting = None
        elif change.first and waiting is None:
            waiting = index


def before_norms_fail(trace: Trace, ticks: ToTicks, epsilon: Ticks) -> Iterator[TimeConstraint]:
    """If a timed literal breaks an `always` norm after the plan has ended, the plan must go on ending first."""
    norms = [(c.conditions, norm) for c, norm in ground_constraints(trace.task) if isinstance(norm, Always)]
    if not norms or not trace.literals:
        return
    histories = truth_histories(trace.run, [conditions for conditions, _ in norms])
    for (_, norm), history in zip(norms, histories, strict=True):
        broken = next((change.time for change in history if not change.first), None)
        if broken is not None and broken > trace.run.makespan:
            yield between(FINISH, high=ticks(broken) - epsilon, origin=Origin("constraint", norm))


def party_lags(trace: Trace, ticks: ToTicks) -> Iterator[TimeConstraint]:
    """The known lags among the steps that the trace has."""
    lags = trace.task.problem.known.lags
    points = {StepInstant(None, is_end=True): FINISH}
    for key, number in step_numbers(trace.steps).items() if lags else ():
        points |= {StepInstant(key): start(number), StepInstant(key, is_end=True): end(number)}
    for party, before, after, least, _ in lags:
        origin = Origin("lag", party)
        if before in points and after in points:
            yield Gap(points[before], points[after], ticks(least), origin)
        elif before == _ZERO and after in points:
            yield between(points[after], ticks(least), origin=origin)
        elif after == _ZERO and before in points:
            yield between(points[before], high=-ticks(least), origin=origin)

"""Moving a plan's steps to their earliest valid times.

The temporal network gives the earliest times for one order, and the simulator judges them. The order is that of the
printed times. If that does not work, other orders are guessed.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import chain, filterfalse, islice, pairwise
from math import inf

from planning.errors import UsageError
from planning.model.domain import Moment
from planning.model.expression import Atom, Condition, Variable, reads
from planning.model.norm import Deadline
from planning.model.numbers import EPSILON, TOLERANCE, exact
from planning.model.plan import Plan, Step, shifted
from planning.model.task import Task
from planning.simulation.happenings import Act
from planning.simulation.run import UNUSABLE_STEP, Fault, FaultKind, Run, faults_of
from planning.simulation.simulator import check, with_own_durations
from planning.simulation.state import State, Undefined
from planning.simulation.trajectory import ground_constraints
from planning.timing.encoding import Encoding, ScheduleOptions
from planning.timing.timed_constraints import constraint_times
from planning.timing.trace import Occurrence, Trace, step_of, trace_of

_PASSES = 50
_ROUNDING = Fraction(1, 50)
"""Two times printed to two decimals may be out of order by less than this."""
_FEW_STEPS = 200
"""For a plan up to this size, the last attempt uses only the order of the printed times."""
_MAX_OVERDUE = 500
"""If more events than this are waiting at once, more than the times of the plan is wrong."""
_MAX_SHIFTS = 5000


def reschedule(
    task: Task,
    plan: Plan,
    *,
    not_before: Sequence[Fraction] | None = None,
    epsilon: Fraction | float = EPSILON,
    tolerance: Fraction | float = TOLERANCE,
) -> Plan | None:
    """The same steps at their earliest valid times, or None if no valid times are found.

    The times of the plan may be wrong: rounded, without the needed gaps, outside a window, with durations from
    another model, or missing. `not_before` has a lower bound for the start of each step. The simulator has
    accepted the result, and rescheduling the result changes nothing.

    >>> from planning import parse_plan, parse_task
    >>> task = parse_task(
    ...     '''(define (domain kiln) (:predicates (hot) (fired))
    ...          (:durative-action fire :duration (= ?duration 8)
    ...            :condition (over all (hot)) :effect (at end (fired))))''',
    ...     "(define (problem pot) (:init (at 2 (hot))) (:goal (fired)))",
    ... )
    >>> print(reschedule(task, parse_plan("0: (fire) [5]")), end="")
    2: (fire) [8]
    """
    if not_before is not None and len(not_before) != len(plan.steps):
        raise UsageError(f"not_before has {len(not_before)} times, but the plan has {len(plan.steps)} steps.")
    bounds = {number: exact(time) for number, time in enumerate(not_before or (), 1)}
    options = ScheduleOptions(exact(epsilon), exact(tolerance), not_before=bounds)
    found = earliest_valid(check(task, plan, options.tolerance), options)
    return found.run.plan if found else None


def earliest_run(run: Run) -> Run | None:
    """`reschedule` from a run to a run, for a caller that would otherwise simulate both plans again."""
    found = earliest_valid(run, ScheduleOptions())
    return found.run if found else None


def earliest_valid(run: Run, options: ScheduleOptions, numbers: Sequence[int] | None = None) -> Trace | None:
    """The earliest valid schedule of the run's steps under the options, or None.

    Steps keep their `numbers`, which by default are their places in the run.
    """
    if faults_of(run, *UNUSABLE_STEP):
        return None
    trace = trace_of(run, numbers)
    for guess, own in _attempts(trace, options):
        # Pins may be needless. A valid plan can do without them only if it still ends with the same numbers.
        free = _stable_schedule(guess, replace(own, pins=False)) if trace.flowing else None
        if free and (not run.valid or free.run.final.values == run.final.values):
            return free
        if found := _stable_schedule(guess, own):
            return found
    return None


def is_timing_fault(fault: Fault) -> bool:
    """Whether the fault is about a window, a duration, a deadline or a constraint other than `always`.

    Such a fault leaves no doubt about the order of the happenings.
    """
    return fault.kind in (FaultKind.WINDOW, FaultKind.DURATION, FaultKind.DEADLINE, FaultKind.CONSTRAINT)


def _attempts(trace: Trace, options: ScheduleOptions) -> Iterator[tuple[Trace, ScheduleOptions]]:
    """The orders and options to try. Those closest to the plan as printed come first."""
    # With only such faults the printed order is the intended one. The plan's gaps may be smaller than epsilon.
    if all(map(is_timing_fault, trace.run.faults)):
        yield trace, options
        yield trace, replace(options, own_gaps=True)
    # A valid plan may rely on the simulator's tolerance, which the network does not have.
    if trace.run.valid:
        yield trace, replace(options, own_gaps=True, as_printed=True)
    tried = set()
    for guess in filter(None, _guesses(trace)):
        if (order := tuple(occurrence.point for (occurrence,) in guess.groups)) not in tried:
            tried.add(order)
            yield guess, options


def _guesses(trace: Trace) -> Iterator[Trace | None]:
    """Other orders of the happenings that the plan may have meant."""
    yield _reordered(trace, 0)
    yield _reordered(trace, _ROUNDING)
    if len(trace.steps) <= _FEW_STEPS:
        yield _reordered(trace, inf)
    # If another step undid a step's condition, that step may have been meant to come sooner.
    if late := next((fault.step for fault in trace.run.faults if fault.step and fault.other_step), None):
        yield _reordered(trace, 0, early_step=late)


def _stable_schedule(trace: Trace, options: ScheduleOptions) -> Trace | None:
    """Solve and simulate again and again until no step moves, and return the last valid schedule.

    One pass is not enough, because a move can change a duration or make two events simultaneous.
    """
    valid = None
    for _ in range(_PASSES):
        encoding = Encoding(trace, options)
        if not encoding.network.consistent:
            break
        simulated, faults = trace_of(*encoding.earliest), options.faults(encoding.earliest)
        valid = valid if faults else simulated
        if simulated.steps == trace.steps or not all(map(is_timing_fault, faults)):
            break
        trace = simulated
    return valid


def _reordered(trace: Trace, reach: Fraction | float, early_step: int | None = None) -> Trace | None:
    """The trace with one point in each happening, in an order in which the conditions of each point hold.

    A point waits until its conditions hold and it breaks no invariant. Among points within `reach` of each other,
    ends go first, and a point that deletes what another needs goes last. The `early_step` goes as soon as it can,
    however late its printed time is. The result is only a guess, or None: the simulator judges the schedule that
    is made from it.
    """

    def is_early(occurrence: Occurrence) -> bool:
        return step_of(occurrence.point) == early_step

    reordering = _Reordering(trace)
    waiting = list(filter(is_early, chain.from_iterable(trace.groups)))
    for cluster in _clusters(trace, reach):
        waiting = reordering.take([*waiting, *filterfalse(is_early, cluster)])
        if len(waiting) > _MAX_OVERDUE:
            return None
    return None if waiting else replace(trace, groups=[[occurrence] for occurrence in reordering.order])


def _clusters(trace: Trace, reach: Fraction | float) -> Iterator[list[Occurrence]]:
    """The occurrences, in groups of neighbours within `reach`. In a group, literals come first and starts last."""
    clusters: list[list[Occurrence]] = []
    since = Fraction(0)
    for happening, group in zip(trace.run.happenings, trace.groups, strict=True):
        if not clusters or happening.time - since > reach:
            clusters.append([])
        clusters[-1] += group
        since = happening.time
    for cluster in clusters:
        yield sorted(cluster, key=lambda o: (bool(o.act.event.step), o.act.event.moment is Moment.START))


class _Reordering:
    """The order that has been chosen so far, and the state that it leads to."""

    def __init__(self, trace: Trace) -> None:
        self.trace, self.state = trace, State.initial(trace.task)
        self.windowed = [{condition for _, condition in own.conditions} for own in trace.window_conditions]
        self.order: list[Occurrence] = []
        self.begun: set[int] = set()
        self.readers: dict[Variable, set[int]] = {}
        """For each variable, the running steps whose invariants read it."""

    def take(self, occurrences: list[Occurrence]) -> list[Occurrence]:
        """Add as many of the occurrences to the order as possible, and return the rest."""
        wanted = Counter(fact for occurrence in occurrences for fact in self._needs(occurrence))
        # A careful pass skips any occurrence that deletes what a waiting one needs. If that makes no progress, one
        # such occurrence is let through, and then the passes are careful again.
        careful = True
        while occurrences:
            left: list[Occurrence] = []
            for index, occurrence in enumerate(occurrences):
                own, act = self._needs(occurrence), occurrence.act
                harmful = any(wanted[fact] > (fact in own) for fact in act.deletes - act.adds)
                if (careful and harmful) or not self._try(occurrence):
                    left.append(occurrence)
                    continue
                wanted.subtract(own)
                if not careful:
                    left += occurrences[index + 1 :]
                    break
            if len(left) == len(occurrences) and not careful:
                break
            occurrences, careful = left, len(left) < len(occurrences)
        return occurrences

    def _needs(self, occurrence: Occurrence) -> frozenset[Atom]:
        event = occurrence.act.event
        if event.step and event.moment is Moment.START:
            return event.snap.needs | self.trace.action_at(occurrence.point).throughout.needs
        return event.snap.needs

    def _try(self, occurrence: Occurrence) -> bool:
        """Add the occurrence to the order, if it can happen now. Returns whether it was added."""
        point, act = occurrence
        event, step = act.event, step_of(point) if act.event.step else 0
        starts = event.moment is Moment.START
        if step and not ((starts or step in self.begun) and self._met(step, event.snap.conditions)):
            return False
        # Apply the effects, and undo them if they break the invariant of a running step.
        state, writes = self.state, act.writes
        held = state.facts.intersection(writes)
        values = {u.fluent: state.values[u.fluent] for u in act.updates if u.fluent in state.values}
        self._apply(act, self.trace.steps[step - 1].duration if step else None)
        affected = {n for variable in writes for n in self.readers.get(variable, ())} - {step}
        if step and starts:
            affected.add(step)
        if not all(self._met(n, self.trace.actions[n - 1].throughout.conditions) for n in affected):
            state.facts.difference_update(writes)
            state.facts |= held
            state.values.update(values)
            return False
        self.order.append(occurrence)
        self.begun.add(step)
        for variable in reads(*self.trace.actions[step - 1].throughout.conditions) if step else ():
            readers = self.readers.setdefault(variable, set())
            (readers.add if starts else readers.discard)(step)
        return True

    def _met(self, step: int, conditions: tuple[Condition, ...]) -> bool:
        duration = self.trace.steps[step - 1].duration
        return all(self.state.holds(c, duration) or c in self.windowed[step - 1] for c in conditions)

    def _apply(self, act: Act, duration: Fraction | None) -> None:
        state = self.state
        with suppress(Undefined):
            for update, amount in [(update, state.value(update.amount, duration)) for update in act.updates]:
                state.values[update.fluent] = state.updated(update, amount)
        state.facts -= act.deletes
        state.facts |= act.adds


def at_other_times(run: Run, tolerance: Fraction) -> Plan | None:
    """`reschedule`, with two more ways to try: to move the whole plan, and to run its steps in sequence.

    None means only that no times were found.
    """
    task, plan = run.task, run.plan
    if found := reschedule(task, plan, tolerance=tolerance):
        return found
    fitted = with_own_durations(task, plan, tolerance)
    for shift in islice(_shifts(fitted), _MAX_SHIFTS):
        moved = Plan(shifted(fitted.plan.steps, shift), plan.name)
        if check(task, moved, tolerance).valid:
            return reschedule(task, moved, tolerance=tolerance) or moved
    sequential = Plan(tuple(Step(step.start, step.action) for step in plan.steps), plan.name, sequential=True)
    return reschedule(task, sequential, tolerance=tolerance)


def _shifts(run: Run) -> Iterator[Fraction]:
    """The shifts to try, earliest first.

    These are the shifts at which a step meets a time that the task names, and one shift between each two of them.
    Between two such shifts the verdict stays the same. So if any shift makes the plan valid, one of these does.
    """
    task, steps = run.task, run.plan.steps
    watched = reads(*(c for constraint, _ in ground_constraints(task) for c in constraint.conditions))
    fixed = {*constraint_times(task), *(norm.time for norm in task.norms if isinstance(norm, Deadline))}
    spans = {Fraction(0), *constraint_times(task)}
    earliest = -min((step.start for step in steps), default=Fraction(0))
    shifts = {earliest}
    for step, action in zip(steps, run.actions, strict=True):
        used = action.reads | action.writes if action else watched
        literals = {
            timed.time for fact in task.timelines.keys() & (used | watched) for timed in task.timelines[fact]
        }
        times = fixed | {time + sign * span for time in literals for span in spans for sign in (1, -1)}
        shifts.update(time - own for time in times for own in (step.start, step.end))
    ordered = sorted(shift for shift in shifts if shift >= earliest)
    for shift, following in pairwise([*ordered, ordered[-1] + 2]):
        yield from (shift, (shift + following) / 2)

"""Moving a plan's steps to their earliest valid times."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from math import inf

from planning.errors import UsageError
from planning.model.numbers import EPSILON, TOLERANCE, exact
from planning.model.plan import Plan
from planning.model.task import Task
from planning.simulation.run import UNUSABLE_STEP, Fault, FaultKind, Run, faults_of
from planning.simulation.simulator import check
from planning.timing.encoding import Encoding, ScheduleOptions
from planning.timing.reordering import reordered
from planning.timing.trace import Trace, trace_of

_PASSES = 50
_ROUNDING = Fraction(1, 50)
"""Two times printed to two decimals may be out of order by less than this."""
_FEW_STEPS = 200
"""For a plan up to this size, the last attempt uses only the order of the printed times."""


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
    yield reordered(trace, 0)
    yield reordered(trace, _ROUNDING)
    if len(trace.steps) <= _FEW_STEPS:
        yield reordered(trace, inf)
    # If another step undid a step's condition, that step may have been meant to come sooner.
    if late := next((fault.step for fault in trace.run.faults if fault.step and fault.other_step), None):
        yield reordered(trace, 0, early_step=late)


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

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
from planning.timing.trace import Trace, trace_of
from planning.timing.untangle import untangled

_PASSES = 50
_ROUNDING = Fraction(1, 50)
"""Two times printed to two decimals may be out of order by less than this."""
_FEW_STEPS = 200
"""Up to this size, the last resort is to trust nothing of the printed times but their order."""


def reschedule(
    task: Task,
    plan: Plan,
    *,
    not_before: Sequence[Fraction] | None = None,
    epsilon: Fraction | float = EPSILON,
    tolerance: Fraction | float = TOLERANCE,
) -> Plan | None:
    """The same steps at their earliest valid times, or None if no valid times are found.

    The plan may be wrong in its times: rounded, short of gaps, outside a window, with durations from another
    model, or with no times at all. `not_before` holds a lower bound for the start of each step.
    The simulator has accepted the result, and rescheduling it again changes nothing.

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
    found = mended(check(task, plan, options.tolerance), options)
    return found.run.plan if found else None


def mended(run: Run, options: ScheduleOptions) -> Trace | None:
    """The earliest valid schedule of the run's steps under the terms, with the steps numbered as in the run."""
    if faults_of(run, *UNUSABLE_STEP):
        return None
    return next(filter(None, (_settled(*attempt) for attempt in _attempts(trace_of(run), options))), None)


def is_of_time(fault: Fault) -> bool:
    """Whether the fault leaves the order of the happenings in no doubt: a window, a duration or a deadline."""
    return fault.kind in (FaultKind.WINDOW, FaultKind.DURATION, FaultKind.DEADLINE, FaultKind.CONSTRAINT)


def _attempts(trace: Trace, options: ScheduleOptions) -> Iterator[tuple[Trace, ScheduleOptions]]:
    """Readings of the plan, the most faithful first."""
    if all(map(is_of_time, trace.run.faults)):
        yield trace, options
        yield trace, replace(options, own_gaps=True)
    if trace.run.valid:
        yield trace, replace(options, own_gaps=True, as_printed=True)
    tried = set()
    for guess in filter(None, _guesses(trace)):
        if (order := tuple(mark.point for (mark,) in guess.groups)) not in tried:
            tried.add(order)
            yield guess, options


def _guesses(trace: Trace) -> Iterator[Trace | None]:
    for reach in (0, _ROUNDING, inf)[: 3 if len(trace.steps) <= _FEW_STEPS else 2]:
        yield untangled(trace, reach)
    for step in [fault.step for fault in trace.run.faults if fault.step and fault.other_step][:1]:
        yield untangled(trace, 0, hastened=step)  # Another step undid what it needs, so it may be late.


def _settled(trace: Trace, options: ScheduleOptions) -> Trace | None:
    """Solve, simulate and solve again until nothing moves, since a move can change a duration or make a tie."""
    valid = None
    for _ in range(_PASSES):
        encoding = Encoding(trace, options)
        if not encoding.network.consistent:
            break
        played, faults = trace_of(*encoding.soonest), options.faults(encoding.soonest)
        valid = valid if faults else played
        if played.steps == trace.steps or not all(map(is_of_time, faults)):
            break
        trace = played
    return valid

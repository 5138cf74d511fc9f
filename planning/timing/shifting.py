"""More ways to find valid times when rescheduling fails: move the whole plan, or run its steps in sequence."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import islice, pairwise

from planning.model.expression import reads
from planning.model.norm import Deadline
from planning.model.plan import Plan, Step, shifted
from planning.simulation.run import Run
from planning.simulation.simulator import check, with_own_durations
from planning.simulation.trajectory import ground_constraints
from planning.timing.rescheduling import reschedule
from planning.timing.timed_constraints import constraint_times

_MAX_SHIFTS = 5000


def at_other_times(run: Run, tolerance: Fraction) -> Plan | None:
    """The run's steps at valid times, as early as their order allows. None means only that no times were found."""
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

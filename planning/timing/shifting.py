"""Bolder guesses at valid times than mending makes: the whole plan moved, or its steps run in turn."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import islice, pairwise

from planning.model.expression import reads
from planning.model.norm import Deadline
from planning.model.plan import Plan, Step, shifted
from planning.simulation.run import Run
from planning.simulation.simulator import check, with_own_durations
from planning.simulation.trajectory import ground_constraints
from planning.timing.clocks import clock_times
from planning.timing.mending import reschedule

_MAX_SHIFTS = 5000


def at_other_times(run: Run, tolerance: Fraction) -> Plan | None:
    """The run's steps at valid times, as early as their order allows. None says only that none were found."""
    task, plan = run.task, run.plan
    if found := reschedule(task, plan, tolerance=tolerance):
        return found
    fitted = with_own_durations(task, plan, tolerance)
    for shift in islice(_shifts(fitted), _MAX_SHIFTS):
        moved = Plan(shifted(fitted.plan.steps, shift), plan.name)
        if check(task, moved, tolerance).valid:
            return reschedule(task, moved, tolerance=tolerance) or moved
    in_turn = Plan(tuple(Step(step.start, step.action) for step in plan.steps), plan.name, sequential=True)
    return reschedule(task, in_turn, tolerance=tolerance)


def _shifts(run: Run) -> Iterator[Fraction]:
    """Each shift at which a step meets a time that the task names, and one between each two, earliest first.

    Between two such shifts the verdict stays the same, so if any shift makes the plan valid then one of these does.
    """
    task, steps = run.task, run.plan.steps
    watched = reads(*(c for constraint, _ in ground_constraints(task) for c in constraint.conditions))
    fixed = {*clock_times(task), *(norm.time for norm in task.norms if isinstance(norm, Deadline))}
    spans = {Fraction(0), *clock_times(task)}
    earliest = -min((step.start for step in steps), default=Fraction(0))
    meetings = {earliest}
    for step, action in zip(steps, run.actions, strict=True):
        used = action.reads | action.writes if action else watched
        literals = {
            timed.time for fact in task.timelines.keys() & (used | watched) for timed in task.timelines[fact]
        }
        times = fixed | {time + sign * span for time in literals for span in spans for sign in (1, -1)}
        meetings.update(time - own for time in times for own in (step.start, step.end))
    ordered = sorted(shift for shift in meetings if shift >= earliest)
    for shift, following in pairwise([*ordered, ordered[-1] + 2]):
        yield from (shift, (shift + following) / 2)

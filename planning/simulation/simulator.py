"""The simulator. Every verdict on a plan comes from here."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from planning.garbage_collection import collector_paused
from planning.model.domain import counted_in
from planning.model.numbers import EPSILON, TOLERANCE, exact
from planning.model.plan import Call, Plan, Step
from planning.model.task import Task
from planning.simulation.execution import Execution
from planning.simulation.known_times import known_time_faults
from planning.simulation.run import FaultKind, Run, faults_of
from planning.simulation.trajectory import first_held, trajectory_faults

_FF_GOAL = Call("reach-goal")
"""Planners with FF's parser add this last step for a disjunctive goal. Only the domain shows that it is not real."""
_PASSES = 20
"""The most runs used to fit durations. Through `?duration` in an effect, one duration can depend on another."""


def check(task: Task, plan: Plan, tolerance: Fraction | float = TOLERANCE) -> Run:
    """Simulate the plan in the task, and find all of its independent faults, in order of time.

    `tolerance` has VAL's meaning: a duration may be wrong by that much, and events that are a tenth of it apart
    are simultaneous.

    >>> from planning import parse_plan, parse_task
    >>> task = parse_task(
    ...     '''(define (domain kiln) (:predicates (hot) (fired))
    ...          (:durative-action fire :duration (= ?duration 8)
    ...            :condition (over all (hot)) :effect (at end (fired))))''',
    ...     "(define (problem pot) (:init (at 2 (hot))) (:goal (fired)))",
    ... )
    >>> check(task, parse_plan("2: (fire) [8]")).valid
    True
    >>> check(task, parse_plan("1: (fire) [8]")).faults[0].message
    'Step 1 (fire) needs (hot) throughout, but at 1 it does not hold, and never has. It next holds from 2.'
    """
    return simulate(task, plan, exact(tolerance))


@collector_paused()
def simulate(task: Task, plan: Plan, tolerance: Fraction, numbers: Sequence[int] = ()) -> Run:
    """`check`, with the number that the faults' messages give to each step, if that is not its place in the plan.

    A rescheduled plan may have its steps in a new order, but the user knows them by their old numbers.
    """
    if plan.steps and plan.steps[-1].action == _FF_GOAL and _FF_GOAL.name not in task.domain.actions:
        plan = replace(plan, steps=plan.steps[:-1])
    timed = _with_times(task, plan, tolerance) if plan.sequential else plan
    execution = Execution(task, timed, tolerance, numbers)
    run = execution.run()
    if task.preferences or ((metric := task.problem.metric) and counted_in(metric.quantity)):
        from planning.simulation.preferences import violation_counts  # Most tasks start sooner without it.

        run = replace(run, violated=violation_counts(run))
    if task.due_times:
        run = replace(run, first_held=first_held(run))
    faults = [*run.faults, *trajectory_faults(run, execution.log.step_name)]
    if task.problem.known:
        faults += known_time_faults(run, execution.log.step_name, tolerance)
    if not faults:
        return run
    # A step with no duration ends when it starts. Its clash with itself only repeats that fault.
    wrong = (fault.step for fault in faults_of(run, FaultKind.DURATION))
    untimed = {step for step in wrong if step and not run.plan.step(step).duration}
    faults = [f for f in faults if not (f.step == f.other_step and f.step in untimed)]
    return replace(run, faults=tuple(sorted(faults, key=lambda fault: fault.time)))


def with_own_durations(task: Task, plan: Plan, tolerance: Fraction = TOLERANCE) -> Run:
    """The run of the plan with its start times kept, and each duration the nearest that the task allows."""
    run = check(task, plan, tolerance)
    for _ in range(_PASSES):
        if not faults_of(run, FaultKind.DURATION):
            break
        fitted = Plan(_fitted_steps(run), plan.name)
        if fitted == run.plan:
            break
        run = check(task, fitted, tolerance)
    return run


def _fitted_steps(run: Run) -> tuple[Step, ...]:
    """The run's steps, each with the allowed duration that is nearest to its own."""
    return tuple(
        step._replace(duration=span.nearest(step.duration or Fraction(0))) if action and action.end else step
        for step, action, span in zip(run.plan.steps, run.actions, run.spans, strict=True)
    )


def _with_times(task: Task, plan: Plan, tolerance: Fraction) -> Plan:
    """Give times to a sequential plan, so that each step starts after the one before has ended.

    If no action is durative, step n is at time n.
    """
    durative = {action.name for action in task.domain.actions.values() if action.durative}
    if not any(step.action.name in durative for step in plan.steps):
        return Plan(plan.steps, plan.name)
    gap = max(EPSILON, tolerance)
    durations: list[Fraction | None] = [step.duration or gap for step in plan.steps]
    for _ in range(_PASSES):
        steps, time = [], Fraction(0)
        for step, duration in zip(plan.steps, durations, strict=True):
            steps.append(Step(time, step.action, duration))
            time = steps[-1].end + gap
        timed = Plan(tuple(steps), plan.name)
        allowed = _fitted_steps(Execution(task, timed, tolerance).run())
        # A duration that the plan gives is kept, right or wrong. The others come from the model.
        pairs = zip(plan.steps, allowed, strict=True)
        fitted = [own.duration if given.duration is None else given.duration for given, own in pairs]
        if fitted == durations:
            break
        durations = fitted
    return timed

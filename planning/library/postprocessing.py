"""Making an engine's plan fit for a library: valid, with no useless step, and each step as early as possible."""

from collections.abc import Sequence
from dataclasses import replace
from operator import le

from planning.model.domain import Moment
from planning.model.expression import Atom
from planning.model.ground import ground_goals
from planning.model.norm import Deadline, Value
from planning.model.plan import Plan
from planning.model.task import Task
from planning.simulation.run import Run
from planning.simulation.simulator import check, with_own_durations
from planning.simulation.valuation import score
from planning.timing import reschedule


def postprocess(task: Task, plan: Plan, values: Sequence[Value]) -> Plan | None:
    """The pruned and rescheduled plan, or None if the plan is not valid and no change of times makes it valid."""
    run = check(task, plan)
    if not run.valid:
        if (rescheduled := reschedule(task, plan)) is None:
            return _retry_after_pruning(task, run, values)
        run = check(task, rescheduled)
    shorter = _pruned(run, values)
    while True:
        run = check(task, reschedule(task, shorter.plan) or shorter.plan)
        if (shorter := _pruned(run, values)) is run:
            return Plan(run.plan.steps)


def _retry_after_pruning(task: Task, run: Run, values: Sequence[Value]) -> Plan | None:
    """Remove useless steps while ignoring time, and try again.

    If the engine ignored time, the useless steps may be the only reason why its plan misses a window or a deadline.
    """
    relaxed = _without_time_constraints(task)
    relaxed_run = check(relaxed, run.plan)
    shorter = _pruned(relaxed_run, ()).plan if relaxed_run.valid and relaxed != task else run.plan
    return postprocess(task, shorter, values) if len(shorter.steps) < len(run.plan.steps) else None


def _without_time_constraints(task: Task) -> Task:
    """The task with no deadline, and every window always open."""
    windows = {fact for fact in task.timelines if task.has_windows(fact)}
    norms = tuple(norm for norm in task.norms if not isinstance(norm, Deadline))
    timed = tuple(timed for timed in task.problem.timed if timed.fact not in windows)
    return replace(task, norms=norms).with_problem(facts=task.problem.facts | windows, timed=timed)


def _pruned(run: Run, values: Sequence[Value]) -> Run:
    """Try to remove each step, with the steps that then fail. Keep the removal if it harms no goal and no value."""
    goals = {part for part in ground_goals(run.task) if isinstance(part, Atom)}
    number = 1
    while number <= len(run.plan.steps):
        dropped = _dependents(run, number, goals)
        shorter = _without(run, dropped) if dropped else None
        if shorter and all(map(le, score(shorter, values), score(run, values))):
            run = shorter
        else:
            number += 1
    return run


def _dependents(run: Run, number: int, goals: set[Atom]) -> set[int] | None:
    """The step and the steps that would lack a fact without it, or None if the goal would lack a fact.

    This quick test avoids most simulations.
    """
    dropped, facts = {number}, set(run.task.problem.facts)
    for happening in run.happenings:
        acts = [act for act in happening.acts if act.event.step not in dropped]
        if any(act.event.snap.guarded for act in acts):
            return {number}
        added = frozenset().union(*(act.adds for act in acts))
        for event in (act.event for act in acts if act.event.step and act.event.moment is Moment.START):
            action = run.actions[event.step - 1]
            if action and not (action.start.needs <= facts and action.throughout.needs - added <= facts):
                dropped.add(event.step)
        acts = [act for act in acts if act.event.step not in dropped]
        facts.difference_update(*(act.deletes for act in acts))
        facts.update(*(act.adds for act in acts))
    return dropped if goals <= facts else None


def _without(run: Run, dropped: set[int]) -> Run | None:
    """The run without these steps and without all steps that then fail, or None if that run is not valid."""
    while dropped:
        steps = tuple(step for number, step in enumerate(run.plan.steps, 1) if number not in dropped)
        run = with_own_durations(run.task, Plan(steps))
        dropped = {fault.step for fault in run.faults if fault.step}
    return run if run.valid else None

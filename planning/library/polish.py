"""From an engine's plan to a library's: valid, with no useless step, and with every step as early as can be."""

from collections.abc import Sequence

from planning.model.domain import Moment
from planning.model.expression import Atom, conjuncts
from planning.model.ground import instantiate
from planning.model.norm import Deadline, Value
from planning.model.plan import Plan
from planning.model.task import Task
from planning.simulation.run import Run
from planning.simulation.simulator import check, with_own_durations
from planning.simulation.valuation import score
from planning.timing import reschedule


def polished(task: Task, plan: Plan, values: Sequence[Value]) -> Plan | None:
    """The plan as a library holds it, or None if it is not valid and no change of times makes it so."""
    run = check(task, plan)
    if not run.valid:
        if (mended := reschedule(task, plan)) is None:
            return _rescued(task, run, values)
        run = check(task, mended)
    shorter = _pruned(run, values)
    while True:
        run = check(task, reschedule(task, shorter.plan) or shorter.plan)
        if (shorter := _pruned(run, values)) is run:
            return Plan(run.plan.steps)


def _rescued(task: Task, run: Run, values: Sequence[Value]) -> Plan | None:
    """A plan found without regard to time may miss a window or a deadline only through its useless steps."""
    timeless = _timeless(task)
    loose = check(timeless, run.plan)
    shorter = _pruned(loose, ()).plan if loose.valid and timeless != task else run.plan
    return polished(task, shorter, values) if len(shorter.steps) < len(run.plan.steps) else None


def _timeless(task: Task) -> Task:
    """The task with no deadline, and every window always open."""
    windows = {fact for fact in task.timelines if task.has_windows(fact)}
    norms = tuple(norm for norm in task.norms if not isinstance(norm, Deadline))
    timed = tuple(timed for timed in task.problem.timed if timed.fact not in windows)
    return Task(task.domain, task.problem, norms).with_problem(
        facts=task.problem.facts | windows, timed=timed
    )


def _pruned(run: Run, values: Sequence[Value]) -> Run:
    """Each step in turn is left out, with all that then fail. That stands if the goal and every value do."""
    goals = {
        part for part in conjuncts(instantiate(run.task, run.task.problem.goal, {})) if isinstance(part, Atom)
    }
    number = 1
    while number <= len(run.plan.steps):
        dropped = _dependents(run, number, goals)
        shorter = _without(run, dropped) if dropped else None
        if shorter and all(
            new <= old for new, old in zip(score(shorter, values), score(run, values), strict=True)
        ):
            run = shorter
        else:
            number += 1
    return run


def _dependents(run: Run, number: int, goals: set[Atom]) -> set[int] | None:
    """The step and those that lack a fact without it; None if the goal then does. This spares most simulations."""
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
    while dropped:
        steps = tuple(step for number, step in enumerate(run.plan.steps, 1) if number not in dropped)
        run = with_own_durations(run.task, Plan(steps))
        dropped = {fault.step for fault in run.faults if fault.step}
    return run if run.valid else None

"""The task that is left once some steps of a plan are taken as given."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from fractions import Fraction

from planning.model.domain import Constraint, Effect, Moment, Timed
from planning.model.expression import Atom, Not, conjunction
from planning.model.known_times import KnownTimes
from planning.model.norm import Deadline
from planning.model.plan import Call
from planning.model.problem import TimedLiteral
from planning.model.task import Task
from planning.simulation.run import Run
from planning.simulation.state import State
from planning.simulation.trajectory import ground_constraints


def remainder(run: Run, since: Fraction, *, waiting: bool) -> Task:
    """The task that remains at the time `since`, if all the run's steps are carried out. `since` becomes time 0.

    With `waiting`, the facts that those steps change after `since` become timed literals. Without it, those facts
    count as changed already. Fluents always count as changed already. The later conditions of those steps are not
    protected, so a plan for this task is only a candidate for the whole task.
    """
    task, state = run.task, State.initial(run.task)
    timed: list[TimedLiteral] = []
    for happening in run.happenings:
        ahead = happening.time > since
        later = [act for act in happening.acts if ahead and (waiting or act.event.literal)]
        done = [act for act in happening.acts if not (ahead and (waiting or act.event.literal))]
        state.facts.difference_update(*(act.deletes for act in done))
        state.facts.update(*(act.adds for act in done))
        for act in later:
            changes = [(fact, False) for fact in act.deletes - act.adds] + [(fact, True) for fact in act.adds]
            timed += [TimedLiteral(happening.time - since, *change) for change in changes]
    problem = replace(
        task.problem,
        facts=frozenset(state.facts),
        values=dict(run.final.values),
        timed=tuple(sorted(timed)),
        constraints=tuple(_open_constraints(run, since)),
        timed_values=(),
        known=KnownTimes(),
    )
    norms = (
        replace(norm, time=norm.time - since) if isinstance(norm, Deadline) else norm for norm in task.norms
    )
    rest = Task(replace(task.domain, constraints=()), problem, tuple(norms))
    handovers = task.problem.known.handovers
    return _with_each_once(rest, handovers.keys() - set(run.plan.actions), handovers) if handovers else rest


def _with_each_once(task: Task, waiting: Collection[Call], handovers: Collection[Call]) -> Task:
    """The task in which each `waiting` handover must happen once, and no other handover can. None has parameters."""
    names = {call.name for call in handovers}
    actions = {name: action for name, action in task.domain.actions.items() if name not in names}
    due, done = (
        {call.name: Atom(f"{word}-{call.name}") for call in sorted(waiting)} for word in ("due", "done")
    )
    for name in due:
        action = task.domain.actions[name]
        actions[name] = replace(
            action,
            conditions=(*action.conditions, Timed(Moment.START, due[name])),
            effects=(*action.effects, Effect(Moment.START, Not(due[name])), Effect(Moment.START, done[name])),
        )
    predicates = {**task.domain.predicates, **{fact.name: () for fact in (*due.values(), *done.values())}}
    goal = conjunction([task.problem.goal, *done.values()])
    problem = replace(task.problem, facts=task.problem.facts.union(due.values()), goal=goal)
    return Task(replace(task.domain, actions=actions, predicates=predicates), problem, task.norms)


def _open_constraints(run: Run, since: Fraction) -> Sequence[Constraint]:
    """The constraints that do not depend on the past: `always`, `at end`, and unmet `within` and `sometime`."""
    unmet = {fault.condition for fault in run.faults}
    return [
        replace(constraint, times=tuple(max(time - since, Fraction(0)) for time in constraint.times))
        for constraint, norm in ground_constraints(run.task)
        if norm is None
        and (
            constraint.operator in ("always", "at end")
            or (constraint.operator in ("within", "sometime") and constraint.conditions[0] in unmet)
        )
    ]

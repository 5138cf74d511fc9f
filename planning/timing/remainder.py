"""The task that is left once some steps of a plan are taken as given."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from planning.model.domain import Constraint
from planning.model.editing import doing_once, with_actions
from planning.model.known_times import KnownTimes
from planning.model.norm import Deadline, DueTime
from planning.model.problem import TimedLiteral
from planning.model.task import Task
from planning.simulation.run import Run
from planning.simulation.state import State
from planning.simulation.trajectory import ground_constraints, values_at


def remainder(run: Run, since: Fraction, *, waiting: bool) -> Task:
    """The task that remains at the time `since`, if all the run's steps are carried out. `since` becomes time 0.

    With `waiting`, the facts that those steps change after `since` become timed literals. Without it, those facts
    count as changed already. So does each fluent that steps change. The later conditions of those steps are not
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
    to_come = [t for t in task.problem.timed_values if t.time > since and task.has_windows(t.fluent)]
    values = dict(run.final.values)
    for fluent in {change.fluent for change in to_come}:
        del values[fluent]
    values |= values_at(run, since, [change.fluent for change in to_come])
    problem = replace(
        task.problem,
        facts=frozenset(state.facts),
        values=values,
        timed=tuple(sorted(timed)),
        constraints=tuple(_open_constraints(run, since)),
        timed_values=tuple(change._replace(time=change.time - since) for change in to_come),
        preferences=tuple(preference for preference in task.problem.preferences if preference.is_goal),
        known=KnownTimes(),
    )
    met = {due for due, time in run.first_held.items() if time is not None}
    norms = (
        replace(norm, time=norm.time - since) if isinstance(norm, Deadline | DueTime) else norm
        for norm in task.norms
        if norm not in met
    )
    rest = Task(replace(task.domain, constraints=()), problem, tuple(norms))
    # Other parties will do their handovers in any case. So a plan must have each that is left exactly once.
    if not (handovers := task.problem.known.handovers.keys()):
        return rest
    given = {call.name for call in handovers & set(run.plan.actions)}
    rest = with_actions(rest, (action for name, action in rest.domain.actions.items() if name not in given))
    return doing_once(rest, sorted({call.name for call in handovers} - given))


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

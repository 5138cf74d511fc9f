"""Counting the violations of PDDL3 preferences in a run. A violation is never a fault."""

from collections.abc import Iterator, Sequence

from planning.model.domain import Moment, Preference, counted_in
from planning.model.expression import Binding, Condition, conjunction
from planning.model.ground import binding_of, extensions
from planning.model.norm import DueTime
from planning.model.preferences import insisting_on
from planning.model.task import Task, per_task, preference_values
from planning.simulation.run import Run
from planning.simulation.step_conditions import Test, first_failures
from planning.simulation.trajectory import instances, truth_histories, violation


def violation_counts(run: Run) -> dict[str, int]:
    """The count for each name of a preference. A name that only the metric has counts 0."""
    task, metric = run.task, run.task.problem.metric
    counts = dict.fromkeys([*preference_values(task), *(counted_in(metric.quantity) if metric else ())], 0)
    for case, kept in whole_plan_verdicts(run):
        counts[case.name] += not kept
    for name in _violated_by_steps(run):
        counts[name] += 1
    return counts


def keeping_as_many(run: Run) -> Task:
    """The run's task, in which a valid plan must keep the preferences that the run keeps, and be charged no more.

    An action's preference is left soft if any step violates it.
    """
    task = run.task.with_norms(*charge_limits(run))
    if not task.preferences:
        return task
    kept = [case for case, ok in whole_plan_verdicts(run) if ok]
    kept += (p for p in task.preferences if p.action and not run.violated[p.name])
    return insisting_on(task, kept)


def charge_limits(run: Run) -> Iterator[DueTime]:
    """The hard due times within which a plan is charged no more for lateness than the run is."""
    for due, time in run.first_held.items():
        # If only being late at all has a price, and the run pays it, then a later time is free.
        if time is not None and (due.rate or (due.once and time <= due.time)):
            yield DueTime(due.condition, max(due.time, time))


def job_in(case: Preference) -> Condition | None:
    """If this ground preference only asks that something comes about, then that. It is an optional job."""
    is_job = all(rule.operator in ("at end", "sometime", "within") for rule in case.constraints)
    return conjunction(rule.conditions[0] for rule in case.constraints) if is_job else None


def _cases(task: Task, preference: Preference, binding: Binding) -> Iterator[Preference]:
    """The preference with objects for its variables. A case with any broken constraint counts as one violation."""
    for full in extensions(task, binding, preference.variables, *preference.conditions):
        ground = (each for constraint in preference.constraints for each in instances(task, constraint, full))
        yield Preference(preference.name, tuple(ground))


@per_task
def whole_plan_cases(task: Task) -> Sequence[Preference]:
    """The cases of the preferences that belong to no action."""
    whole = (preference for preference in task.preferences if not preference.action)
    return [case for preference in whole for case in _cases(task, preference, {})]


def whole_plan_verdicts(run: Run) -> Iterator[tuple[Preference, bool]]:
    """Each of the `whole_plan_cases`, and whether the run keeps it."""
    cases = whole_plan_cases(run.task)
    # One walk over the run gives the histories of all the constraints, in this order.
    watched = [constraint.conditions for case in cases for constraint in case.constraints]
    histories = iter(truth_histories(run, watched) if watched else ())
    for case in cases:
        breaks = [violation(constraint, next(histories)) for constraint in case.constraints]
        yield case, not any(breaks)


def _violated_by_steps(run: Run) -> list[str]:
    """The name of each case of an action's preference, once for each step that violates it."""
    cases: list[tuple[str, list[Test]]] = []
    for preference in run.task.domain.preferences:
        for number, action in enumerate(run.actions, 1):
            if action and action.call.name == preference.action:
                for case in _cases(run.task, preference, binding_of(preference.parameters, action.call.args)):
                    tests = [Test(number, Moment(c.operator), c.conditions[0]) for c in case.constraints]
                    cases.append((case.name, tests))
    failures = first_failures(run, (test for _, tests in cases for test in tests))
    return [name for name, tests in cases if not failures.keys().isdisjoint(tests)]

"""Counting the violations of PDDL3 preferences in a run. A violation is never a fault."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from planning.model.domain import Constraint, Moment, Preference, counted_in
from planning.model.expression import Binding
from planning.model.ground import binding_of, extensions
from planning.model.preferences import insisting_on
from planning.model.task import Task, per_task, preference_values
from planning.simulation.run import Run
from planning.simulation.step_conditions import Test, first_failures
from planning.simulation.trajectory import instances, truth_histories, violation


class Case(NamedTuple):
    """A preference with objects for its variables. It counts as one violation if any of its constraints is broken."""

    name: str
    constraints: Sequence[Constraint]


def violation_counts(run: Run) -> dict[str, int]:
    """The count for each name of a preference. A name that only the metric has counts 0."""
    task, metric = run.task, run.task.problem.metric
    counts = dict.fromkeys([*preference_values(task), *(counted_in(metric.quantity) if metric else ())], 0)
    for case, kept in _whole_plan_verdicts(run):
        counts[case.name] += not kept
    for name in _violated_by_steps(run):
        counts[name] += 1
    return counts


def keeping_as_many(run: Run) -> Task:
    """The run's task, in which a valid plan must keep the preferences that the run keeps.

    An action's preference is left soft if any step violates it.
    """
    if not run.task.preferences:
        return run.task
    kept = [
        Preference(case.name, tuple(case.constraints)) for case, kept in _whole_plan_verdicts(run) if kept
    ]
    return insisting_on(
        run.task, [*kept, *(p for p in run.task.preferences if p.action and not run.violated[p.name])]
    )


def _cases(task: Task, preference: Preference, binding: Binding) -> Iterator[Case]:
    for full in extensions(task, binding, preference.variables, *preference.conditions):
        yield Case(
            preference.name,
            [g for constraint in preference.constraints for g in instances(task, constraint, full)],
        )


@per_task
def whole_plan_cases(task: Task) -> Sequence[Case]:
    """The cases of the preferences that belong to no action."""
    return [
        case
        for preference in task.preferences
        if not preference.action
        for case in _cases(task, preference, {})
    ]


def _whole_plan_verdicts(run: Run) -> Iterator[tuple[Case, bool]]:
    """Each of the `whole_plan_cases`, and whether the run keeps it."""
    cases = whole_plan_cases(run.task)
    histories = iter(
        truth_histories(run, [c.conditions for case in cases for c in case.constraints]) if cases else ()
    )
    for case in cases:
        breaks = [violation(constraint, next(histories)) for constraint in case.constraints]
        yield case, not any(breaks)


def _violated_by_steps(run: Run) -> Iterator[str]:
    """The name of each case of an action's preference, once for each step that violates it."""
    cases = [
        (number, case)
        for preference in run.task.domain.preferences
        for number, action in enumerate(run.actions, 1)
        if action and action.call.name == preference.action
        for case in _cases(run.task, preference, binding_of(preference.parameters, action.call.args))
    ]
    tests = [
        Test(number, Moment(constraint.operator), constraint.conditions[0])
        for number, case in cases
        for constraint in case.constraints
    ]
    failures = first_failures(run, tests)
    for number, case in cases:
        if any(Test(number, Moment(c.operator), c.conditions[0]) in failures for c in case.constraints):
            yield case.name

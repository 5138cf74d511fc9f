"""Turning PDDL3 preferences into hard conditions, and leaving them out."""

from collections.abc import Iterable
from dataclasses import replace

from planning.model.domain import Action, Moment, Preference, Timed, counted_in
from planning.model.editing import requiring, with_domain
from planning.model.expression import Forall, Parameter, conjunction
from planning.model.ground import apart_from, binding_of, substituted
from planning.model.task import Task


def as_conditions(preference: Preference, action: Action) -> tuple[tuple[Parameter, ...], list[Timed]]:
    """The variables and the conditions of an action's preference, over the action's present parameters.

    Those have other names if an agent has adopted another's definition of the action.
    """
    binding = binding_of(preference.parameters, [parameter.name for parameter in action.parameters])
    variables, binding = apart_from(preference.variables, binding)
    timed = []
    for constraint in preference.constraints:
        moment = Moment(constraint.operator) if action.durative else Moment.START
        timed += [Timed(moment, substituted(condition, binding)) for condition in constraint.conditions]
    return variables, timed


def insisting_on(task: Task, preferences: Iterable[Preference]) -> Task:
    """The task in which a valid plan must also keep these preferences."""
    goals, constraints = [task.problem.goal], list(task.problem.constraints)
    actions = dict(task.domain.actions)
    for preference in preferences:
        if preference.is_goal:
            (goal,) = preference.constraints[0].conditions
            goals.append(Forall(preference.variables, goal) if preference.variables else goal)
        elif not preference.action:
            constraints += (
                replace(c, variables=preference.variables + c.variables) for c in preference.constraints
            )
        elif action := actions.get(preference.action):
            variables, timed = as_conditions(preference, action)
            hard = (Timed(t.moment, Forall(variables, t.condition)) if variables else t for t in timed)
            actions[action.name] = requiring(action, hard)
    # A task with a new domain has to ground its actions again, so the old domain is kept if it can be.
    task = task if actions == task.domain.actions else with_domain(task, actions=actions)
    return task.with_problem(goal=conjunction(goals), constraints=tuple(constraints))


def without_preferences(task: Task) -> Task:
    """The task with no preferences, and no metric that counts them. It has the same valid plans."""
    metric = task.problem.metric
    if metric and counted_in(metric.quantity):
        task = task.with_problem(metric=None)
    task = with_domain(task, preferences=()) if task.domain.preferences else task
    return task.with_problem(preferences=()) if task.problem.preferences else task

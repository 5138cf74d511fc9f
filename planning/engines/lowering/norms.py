"""Norms as plain PDDL, so that an engine plans under them."""

from dataclasses import replace

from planning.engines.lowering.rewriting import at, declaring, fresh, requiring, with_actions
from planning.model.domain import Action, Constraint, Moment
from planning.model.expression import Atom, walk
from planning.model.norm import Always, Avoid, Deadline, Forbid, Norm
from planning.model.problem import TimedLiteral
from planning.model.task import Task
from planning.reachability import reachable


def without_bans(task: Task) -> Task:
    """`Forbid` and `Avoid`: an action that either touches needs a fact from a table of its reachable calls."""
    predicates, facts = dict(task.domain.predicates), set(task.problem.facts)
    names, actions = fresh(task, "allowed"), []
    for action in task.domain.actions.values():
        if not any(_touches(norm, action) for norm in task.norms):
            actions.append(action)
        elif calls := [call for call in reachable(task).calls if call.name == action.name]:
            name = next(names)
            predicates[name] = action.parameters
            facts.update(Atom(name, call.args) for call in calls)
            guard = Atom(name, tuple(parameter.name for parameter in action.parameters))
            actions.append(requiring(action, at(Moment.START, guard)))
    norms = tuple(norm for norm in task.norms if not isinstance(norm, Forbid | Avoid))
    domain = replace(task.domain, predicates=predicates)
    return with_actions(Task(domain, replace(task.problem, facts=frozenset(facts)), norms), actions)


def _touches(norm: Norm, action: Action) -> bool:
    if isinstance(norm, Avoid):
        parts = (part for expression in action.expressions() for part in walk(expression))
        return any(isinstance(part, tuple) and part.name == norm.variable.name for part in parts)
    return isinstance(norm, Forbid) and norm.pattern.name == action.name


def without_deadlines(task: Task) -> Task:
    """`Deadline`: every action needs a fact that a timed literal takes away."""
    times = [norm.time for norm in task.norms if isinstance(norm, Deadline)]
    if not times:
        return task
    in_time = Atom(next(fresh(task, "in-time")))
    actions = (
        requiring(action, at(Moment.THROUGHOUT if action.durative else Moment.START, in_time))
        for action in task.domain.actions.values()
    )
    task = replace(task, norms=tuple(norm for norm in task.norms if not isinstance(norm, Deadline)))
    timed = tuple(sorted((*task.problem.timed, TimedLiteral(min(times), in_time, False))))
    return with_actions(declaring(task, in_time), actions).with_problem(
        facts=task.problem.facts | {in_time}, timed=timed
    )


def without_always(task: Task) -> Task:
    """`Always`: a constraint of the problem."""
    always = tuple(Constraint("always", (), (n.condition,)) for n in task.norms if isinstance(n, Always))
    task = replace(task, norms=tuple(norm for norm in task.norms if not isinstance(norm, Always)))
    return task.with_problem(constraints=task.problem.constraints + always)

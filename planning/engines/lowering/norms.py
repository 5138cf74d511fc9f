"""Compiling norms into plain PDDL, so that an engine's plans obey them."""

from dataclasses import replace

from planning.engines.lowering.editing import (
    at,
    declaring,
    fresh_names,
    map_actions,
    requiring,
    with_actions,
    with_domain,
)
from planning.model.domain import Action, Constraint, Moment
from planning.model.expression import Atom, walk
from planning.model.norm import Always, Avoid, Deadline, Forbid, Norm
from planning.model.problem import TimedLiteral
from planning.model.task import Task
from planning.reachability import reachable


def without_bans(task: Task) -> Task:
    """Compile `Forbid` and `Avoid`. Each affected action needs a new fact, which holds only for its allowed calls."""
    predicates, facts = dict(task.domain.predicates), set(task.problem.facts)
    names, actions = fresh_names(task, "allowed"), []
    for action in task.domain.actions.values():
        if not any(_affects(norm, action) for norm in task.norms):
            actions.append(action)
        elif calls := [call for call in reachable(task).calls if call.name == action.name]:
            name = next(names)
            predicates[name] = action.parameters
            facts.update(Atom(name, call.args) for call in calls)
            guard = Atom(name, tuple(parameter.name for parameter in action.parameters))
            actions.append(requiring(action, at(Moment.START, guard)))
    lowered = with_domain(_drop_norms(task, Forbid, Avoid), predicates=predicates)
    return with_actions(lowered, actions).with_problem(facts=frozenset(facts))


def _affects(norm: Norm, action: Action) -> bool:
    if isinstance(norm, Avoid):
        parts = (part for expression in action.expressions() for part in walk(expression))
        return any(isinstance(part, tuple) and part.name == norm.variable.name for part in parts)
    return isinstance(norm, Forbid) and norm.pattern.name == action.name


def without_deadlines(task: Task) -> Task:
    """Compile `Deadline`. Every action needs a new fact, which a timed literal deletes at the deadline."""
    times = [norm.time for norm in task.norms if isinstance(norm, Deadline)]
    if not times:
        return task
    in_time = Atom(next(fresh_names(task, "in-time")))

    def guarded(action: Action) -> Action:
        return requiring(action, at(Moment.THROUGHOUT if action.durative else Moment.START, in_time))

    timed = tuple(sorted((*task.problem.timed, TimedLiteral(min(times), in_time, False))))
    lowered = map_actions(declaring(_drop_norms(task, Deadline), in_time), guarded)
    return lowered.with_problem(facts=task.problem.facts | {in_time}, timed=timed)


def without_always(task: Task) -> Task:
    """Compile `Always` into a PDDL3 constraint of the problem."""
    always = tuple(Constraint("always", (), (n.condition,)) for n in task.norms if isinstance(n, Always))
    return _drop_norms(task, Always).with_problem(constraints=task.problem.constraints + always)


def _drop_norms(task: Task, *kinds: type) -> Task:
    return replace(task, norms=tuple(norm for norm in task.norms if not isinstance(norm, kinds)))

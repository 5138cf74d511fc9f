"""Compiling norms into plain PDDL, so that an engine's plans obey them."""

from dataclasses import replace

from planning.engines.lowering.bookkeeping import Bookkeeping
from planning.model.domain import Action, Constraint, Moment
from planning.model.editing import at, map_actions, requiring, with_actions, with_domain
from planning.model.expression import Condition, Equals, Not, Parameter, conjunction, reads
from planning.model.norm import Always, Avoid, Deadline, DueTime, Forbid, Norm
from planning.model.plan import Call
from planning.model.task import Task
from planning.reachability import reachable
from planning.simulation.trajectory import constraint_for


def without_bans(task: Task) -> Task:
    """Compile `Forbid` and `Avoid`. Each affected action needs a new fact, which holds only for its allowed calls."""
    extra, actions = Bookkeeping(task, "allowed"), []
    for action in task.domain.actions.values():
        if not any(_affects(task, norm, action) for norm in task.norms):
            actions.append(action)
        elif allowed := [call.args for call in reachable(task).calls if call.name == action.name]:
            # Reachability obeys the bans, so these are the allowed calls. An action with none is left out.
            actions.append(requiring(action, at(Moment.START, extra.fact(action.parameters, allowed))))
    return extra.added_to(with_actions(_drop_norms(task, Forbid, Avoid), actions))


def with_forbidding_facts(task: Task) -> Task:
    """Compile `Forbid` for an engine that reads negative conditions. This needs no list of the reachable calls.

    Each pattern gets a new fact over its fixed arguments, and the action needs that fact to be false.
    """
    extra, actions = Bookkeeping(task, "forbidden"), dict(task.domain.actions)
    for pattern in (norm.pattern for norm in task.norms if isinstance(norm, Forbid)):
        if (action := actions.get(pattern.name)) is None or len(action.parameters) != len(pattern.args):
            continue
        fixed, repeats = pattern_tests(action, pattern)
        if all(arg in task.objects_of(parameter.types) for parameter, arg in fixed.items()):
            matched = conjunction([extra.fact(tuple(fixed), [tuple(fixed.values())]), *repeats])
            actions[action.name] = requiring(action, at(Moment.START, Not(matched)))
    return extra.added_to(with_domain(_drop_norms(task, Forbid), actions=actions))


def pattern_tests(action: Action, pattern: Call) -> tuple[dict[Parameter, str], list[Condition]]:
    """The object that the pattern asks of each parameter, and an equality for each variable that it repeats."""
    bound = list(zip(action.parameters, pattern.args, strict=True))
    fixed = {parameter: arg for parameter, arg in bound if not arg.startswith("?")}
    last = {arg: parameter.name for parameter, arg in bound}
    return fixed, [Equals(p.name, last[arg]) for p, arg in bound if p not in fixed and last[arg] != p.name]


def _affects(task: Task, norm: Norm, action: Action) -> bool:
    if isinstance(norm, Avoid):
        return any(
            v.name == norm.variable.name for v in reads(*task.domain.with_bodies(action.expressions()))
        )
    return isinstance(norm, Forbid) and norm.pattern.name == action.name


def without_deadlines(task: Task) -> Task:
    """Compile `Deadline`. Every action needs a new fact, which a timed literal deletes at the deadline."""
    times = [norm.time for norm in task.norms if isinstance(norm, Deadline)]
    if not times:
        return task
    extra = Bookkeeping(task, "in-time")
    in_time = extra.window(end=min(times))

    def guarded(action: Action) -> Action:
        return requiring(action, at(Moment.THROUGHOUT if action.durative else Moment.START, in_time))

    return extra.added_to(map_actions(_drop_norms(task, Deadline), guarded))


def without_always(task: Task) -> Task:
    """Compile `Always` and the hard due times of goals into PDDL3 constraints. No engine knows the other due times."""
    rules = [Constraint("always", (), (n.condition,)) for n in task.norms if isinstance(n, Always)]
    limits = (constraint_for(task, due) for due in task.due_times if due.is_hard)
    rules += (limit for limit in limits if limit.operator == "within")
    return _drop_norms(task, Always, DueTime).with_problem(constraints=(*task.problem.constraints, *rules))


def _drop_norms(task: Task, *kinds: type) -> Task:
    return replace(task, norms=tuple(norm for norm in task.norms if not isinstance(norm, kinds)))

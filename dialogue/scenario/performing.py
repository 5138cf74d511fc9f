"""A party's own work: the steps that it `performs`, as against its guesses at the work of others."""

import re
from collections.abc import Sequence

from planning.engines.lowering.norms import pattern_tests
from planning.model.domain import Action, Moment
from planning.model.editing import at, requiring, with_actions
from planning.model.expression import TRUE, Condition, Equals, Or, conjunction
from planning.model.plan import Call, Plan
from planning.model.task import Task


def is_anonymous(action: str) -> bool:
    """Whether this is the name under which a result's model has a handover of another party."""
    return bool(re.fullmatch(r"handover-\d+", action))


def foreign_handovers(plan: Plan) -> dict[int, int]:
    """For each step of a result's plan that is a handover of another party, the number of that handover."""
    names = enumerate((step.action.name for step in plan.steps), 1)
    return {step: int(name.removeprefix("handover-")) for step, name in names if is_anonymous(name)}


def is_performed(call: Call, performs: Sequence[Call] | None) -> bool:
    """Whether one of the patterns covers the call. With None, every call is performed."""
    return performs is None or any(pattern.covers(call) for pattern in performs)


def performed_only(task: Task, performs: Sequence[Call] | None) -> Task:
    """The task whose actions allow only the calls that are performed.

    An object in a pattern then appears in an action, so it must be a constant before the task is written as PDDL.
    """
    if performs is None:
        return task
    actions = []
    for action in task.domain.actions.values():
        ways = [_matching(action, pattern) for pattern in performs if pattern.name == action.name]
        if TRUE in ways:
            actions.append(action)
        elif ways:
            actions.append(
                requiring(action, at(Moment.START, ways[0] if len(ways) == 1 else Or(tuple(ways))))
            )
    return with_actions(task, actions)


def _matching(action: Action, pattern: Call) -> Condition:
    fixed, repeats = pattern_tests(action, pattern)
    return conjunction([*(Equals(parameter.name, name) for parameter, name in fixed.items()), *repeats])

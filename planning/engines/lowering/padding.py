"""Filler where a parser refuses an empty list."""

from planning.engines.lowering.rewriting import at, declaring, fresh, requiring, with_actions
from planning.model.domain import Moment
from planning.model.expression import Atom
from planning.model.task import Task


def with_some_condition(task: Task) -> Task:
    """LPG cannot read a durative action with no condition, so such an action needs a fact that always holds."""
    actions = task.domain.actions.values()
    if all(action.conditions for action in actions):
        return task
    fact = Atom(next(fresh(task, "true")))
    padded = (
        action if action.conditions else requiring(action, at(Moment.START, fact)) for action in actions
    )
    return with_actions(declaring(task, fact), padded).with_problem(facts=task.problem.facts | {fact})

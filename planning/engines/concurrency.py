"""Testing whether a task may need steps that overlap."""

from collections.abc import Iterator

from planning.model.domain import Action, Effect, Moment, Update, reads_duration, target
from planning.model.expression import Condition, Fluent, Not, reads, signed
from planning.model.task import Task

_Literal = tuple[str, bool]
"""The name of a predicate, with the truth value that is written or wanted. A function counts as wanted true."""


def sequence_suffices(task: Task) -> bool:
    """Whether overlap is never needed: a task with no sequential plan, ignoring windows and deadlines, has no plan."""
    actions = task.domain.actions.values()
    timed = [t for a in actions for t in (*a.conditions, *(g for e in a.effects for g in e.guards))]
    wanted = {literal for t in timed for literal in _literals(t.condition)}
    return (
        all(map(task.has_windows, task.timelines))
        and not (task.domain.constraints or task.problem.constraints)
        and not (task.domain.derived or task.domain.continuous or task.problem.timed_values)
        and all(_compressible(task, action, wanted) for action in actions)
    )


def _compressible(task: Task, action: Action, wanted: set[_Literal]) -> bool:
    """Whether no plan is lost if the action's end comes right after its start."""
    flexible = [bound.operator for bound in action.duration or ()] != ["="]
    if flexible and reads_duration(action):
        return False
    if any(_harms(effect, wanted) for effect in action.effects if effect.moment is Moment.END):
        return False
    invariants = {timed.condition for timed in action.conditions if timed.moment is Moment.THROUGHOUT}
    at_end = {timed.condition for timed in action.conditions if timed.moment is Moment.END}
    return all(map(task.domain.is_static, reads(*at_end - invariants)))


def _harms(effect: Effect, wanted: set[_Literal]) -> bool:
    """Whether the effect may make some wanted condition false."""
    name = target(effect.change).name
    return (name, isinstance(effect.change, Not | Update)) in wanted


def _literals(condition: Condition) -> Iterator[_Literal]:
    return ((variable.name, truth or isinstance(variable, Fluent)) for variable, truth in signed(condition))

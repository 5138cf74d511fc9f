"""Testing whether a task may need steps that overlap."""

from planning.model.domain import Action, Effect, Moment, Update, reads_duration, target
from planning.model.expression import Fluent, Not, reads, signed
from planning.model.task import Task

_Literal = tuple[str, bool]
"""The name of a predicate, with the truth value that is written or wanted. A function counts as wanted true."""


def sequence_suffices(task: Task) -> bool:
    """Whether overlap is never needed: a task with no sequential plan, ignoring windows and deadlines, has no plan."""
    actions = task.domain.actions.values()
    wanted: set[_Literal] = set()
    for timed in (timed for action in actions for timed in action.tests):
        wanted.update((v.name, truth or isinstance(v, Fluent)) for v, truth in signed(timed.condition))
    return (
        all(map(task.has_windows, task.timelines))
        and not (task.domain.constraints or task.problem.constraints)
        and not (task.domain.derived or task.domain.continuous or task.problem.timed_values)
        and all(_compressible(task, action, wanted) for action in actions)
    )


def _compressible(task: Task, action: Action, wanted: set[_Literal]) -> bool:
    """Whether no plan is lost if the action's end comes right after its start."""
    if not action.has_exact_duration and reads_duration(action):
        return False
    # Another step may have to run before a harmful end, or to provide what the end needs.
    if any(_harms(effect, wanted) for effect in action.effects if effect.moment is Moment.END):
        return False
    invariants = {timed.condition for timed in action.conditions if timed.moment is Moment.THROUGHOUT}
    at_end = {timed.condition for timed in action.conditions if timed.moment is Moment.END}
    return all(map(task.domain.is_static, reads(*at_end - invariants)))


def _harms(effect: Effect, wanted: set[_Literal]) -> bool:
    """Whether the effect may make some wanted condition false."""
    name = target(effect.change).name
    return (name, isinstance(effect.change, Not | Update)) in wanted

"""Whether a task might need steps to overlap, or can do all that it can do one step after another."""

from collections.abc import Iterator

from planning.engines.lowering.rewriting import condition_with
from planning.model.domain import Action, Effect, Moment, Update, target
from planning.model.expression import Atom, Clock, Expression, Fluent, Not, parts, reads, walk
from planning.model.task import Task

_Sense = tuple[str, bool]
"""A predicate made or wanted true or false. A function counts as wanted true."""


def sequence_suffices(task: Task) -> bool:
    """If true, a task with no plan in sequence, windows and deadlines aside, has none at all."""
    actions = task.domain.actions.values()
    conditions = [
        t.condition for a in actions for t in (*a.conditions, *(g for e in a.effects for g in e.guards))
    ]
    wanted = {sense for condition in conditions for sense in _senses(condition_with(condition))}
    return (
        all(map(task.has_windows, task.timelines))
        and not (task.domain.constraints or task.problem.constraints)
        and all(_compressible(task, action, wanted) for action in actions)
    )


def _compressible(task: Task, action: Action, wanted: set[_Sense]) -> bool:
    """Nothing is lost if the action's end comes right after its start."""
    flexible = [bound.operator for bound in action.duration or ()] != ["="]
    if flexible and any(part is Clock.DURATION for e in action.expressions() for part in walk(e)):
        return False
    if any(_harms(effect, wanted) for effect in action.effects if effect.moment is Moment.END):
        return False
    invariants = {timed.condition for timed in action.conditions if timed.moment is Moment.THROUGHOUT}
    awaited = [
        t.condition for t in action.conditions if t.moment is Moment.END and t.condition not in invariants
    ]
    return all(map(task.domain.is_static, reads(*awaited)))


def _harms(effect: Effect, wanted: set[_Sense]) -> bool:
    name = target(effect.change).name
    return (name, isinstance(effect.change, Not | Update)) in wanted


def _senses(expression: Expression, truth: bool = True) -> Iterator[_Sense]:
    if isinstance(expression, Atom | Fluent):
        yield expression.name, truth
    for part in parts(expression):
        yield from _senses(part, truth != isinstance(expression, Not))

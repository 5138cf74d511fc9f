"""Small edits to tasks and actions, which all the passes share."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import count
from typing import Any

from planning.model.domain import Action, Moment, Timed
from planning.model.expression import FALSE, Atom, Condition, Expression, Fluent, conjuncts, walk
from planning.model.task import Task


def at(moment: Moment, *conditions: Condition) -> tuple[Timed, ...]:
    """Each conjunct of the conditions, as required at the moment."""
    return tuple(Timed(moment, part) for condition in conditions for part in conjuncts(condition))


def impossible(conditions: Iterable[Timed]) -> bool:
    """Whether one of the conditions is the constant false."""
    return any(timed.condition == FALSE for timed in conditions)


def requiring(action: Action, conditions: Iterable[Timed]) -> Action:
    """The action with these conditions added."""
    return replace(action, conditions=tuple(dict.fromkeys((*action.conditions, *conditions))))


def with_domain(task: Task, **changes: Any) -> Task:
    return replace(task, domain=replace(task.domain, **changes))


def with_actions(task: Task, actions: Iterable[Action]) -> Task:
    return with_domain(task, actions={action.name: action for action in actions})


def map_actions(task: Task, rewrite: Callable[[Action], Action]) -> Task:
    return with_actions(task, map(rewrite, task.domain.actions.values()))


def declaring(task: Task, *variables: Atom | Fluent) -> Task:
    """The task with these facts and fluents declared. They take no arguments."""
    predicates = {**task.domain.predicates, **{v.name: () for v in variables if isinstance(v, Atom)}}
    functions = {**task.domain.functions, **{v.name: () for v in variables if isinstance(v, Fluent)}}
    return with_domain(task, predicates=predicates, functions=functions)


def subexpressions(task: Task) -> list[Expression]:
    """Every expression in the task's goal and actions, at any depth."""
    roots = [task.problem.goal, *(e for action in task.domain.actions.values() for e in action.expressions())]
    return [part for root in roots for part in walk(root)]


def fresh_names(task: Task, stem: str) -> Iterator[str]:
    """Those of the names `stem-0`, `stem-1` and so on that the task does not use for anything."""
    domain = task.domain
    taken = {*domain.predicates, *domain.functions, *domain.actions, *domain.types, *task.objects}
    return (name for number in count() if (name := f"{stem}-{number}") not in taken)

"""Small edits to tasks and actions."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from planning.model.domain import Action, Change, Effect, Moment, Timed
from planning.model.expression import (
    FALSE,
    Atom,
    Condition,
    Expression,
    Fluent,
    Not,
    conjunction,
    conjuncts,
    walk,
)
from planning.model.problem import TimedLiteral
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


def rewritten(conditions: Iterable[Timed], rewrite: Callable[[Condition], Condition]) -> tuple[Timed, ...]:
    """The conjuncts of the rewritten conditions, each at its old moment, and without repeats."""
    return tuple(dict.fromkeys(new for old in conditions for new in at(old.moment, rewrite(old.condition))))


def with_tests(action: Action, rewrite: Callable[[Condition], Condition]) -> Action:
    """The action with each of its conditions and guards rewritten."""
    effects = (replace(e, guards=rewritten(e.guards, rewrite)) if e.guards else e for e in action.effects)
    return replace(action, conditions=rewritten(action.conditions, rewrite), effects=tuple(effects))


def instant_action(name: str, conditions: Iterable[Condition], changes: Iterable[Change]) -> Action:
    """An instantaneous action with no parameters."""
    effects = tuple(Effect(Moment.START, change) for change in changes)
    return Action(name, (), None, tuple(dict.fromkeys(at(Moment.START, *conditions))), effects)


def with_domain(task: Task, **changes: Any) -> Task:
    return replace(task, domain=replace(task.domain, **changes))


def with_actions(task: Task, actions: Iterable[Action]) -> Task:
    return with_domain(task, actions={action.name: action for action in actions})


def map_actions(task: Task, rewrite: Callable[[Action], Action]) -> Task:
    return with_actions(task, map(rewrite, task.domain.actions.values()))


def with_constants(task: Task, names: Container[str]) -> Task:
    """The task in which those of its objects that have these names are constants, so that the domain may name them."""
    objects = task.problem.objects
    constants = {**task.domain.constants, **{name: own for name, own in objects.items() if name in names}}
    problem = replace(task.problem, objects={name: own for name, own in objects.items() if name not in names})
    return Task(replace(task.domain, constants=constants), problem, task.norms)


def declaring(task: Task, *variables: Atom | Fluent) -> Task:
    """The task with these facts and fluents declared. They take no arguments."""
    predicates = {**task.domain.predicates, **{v.name: () for v in variables if isinstance(v, Atom)}}
    functions = {**task.domain.functions, **{v.name: () for v in variables if isinstance(v, Fluent)}}
    return with_domain(task, predicates=predicates, functions=functions)


def starting_with(task: Task, facts: Iterable[Atom], timed: Iterable[TimedLiteral] = ()) -> Task:
    """The task with these initial facts and timed literals added."""
    problem = task.problem
    return task.with_problem(facts=problem.facts.union(facts), timed=tuple(sorted((*problem.timed, *timed))))


def mark(word: str, action: str) -> Atom:
    """The fact that an action is `due`, `begun` or `done`."""
    return Atom(f"{word}-{action}")


def doing_once(task: Task, names: Sequence[str]) -> Task:
    """The task in which each of these actions must happen exactly once, and leaves its marks. None has parameters."""
    due, begun, done = ([mark(word, name) for name in names] for word in ("due", "begun", "done"))
    actions = dict(task.domain.actions)
    for name, is_due, has_begun, is_done in zip(names, due, begun, done, strict=True):
        action = actions[name]
        last = Moment.END if action.durative else Moment.START
        marks = Effect(Moment.START, Not(is_due)), Effect(Moment.START, has_begun), Effect(last, is_done)
        actions[name] = requiring(replace(action, effects=action.effects + marks), at(Moment.START, is_due))
    return declaring(with_domain(task, actions=actions), *due, *begun, *done).with_problem(
        facts=task.problem.facts.union(due), goal=conjunction([task.problem.goal, *done])
    )


def subexpressions(task: Task) -> list[Expression]:
    """Every expression in the task's goal and domain, at any depth."""
    return list(walk(task.problem.goal, *task.domain.expressions()))


def fresh_names(task: Task, stem: str) -> Iterator[str]:
    """Those of the names `stem-0`, `stem-1` and so on that the task does not use for anything."""
    domain = task.domain
    taken = {*domain.predicates, *domain.functions, *domain.actions, *domain.types, *task.objects}
    return (name for number in count() if (name := f"{stem}-{number}") not in taken)

"""Removing undefined fluents, which engines refuse or treat as zero."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from math import prod

from planning.engines.lowering.rewriting import condition_with
from planning.model.domain import Action, Effect, Timed, Update
from planning.model.editing import at, fresh_names, map_actions, requiring, with_domain
from planning.model.expression import (
    And,
    Atom,
    Compare,
    Condition,
    Exists,
    Expression,
    Fluent,
    Forall,
    Or,
    conjunction,
    reads,
)
from planning.model.task import Task
from planning.reachability.exploration import fluents_needed


def with_defined_fluents(task: Task, static: bool = True) -> Task:
    """Give each function that lacks some values a predicate that says which are defined. Every read requires it.

    The missing values can then be anything. If `static` is false, functions that never change are left alone.
    """
    counts, names = Counter(fluent.name for fluent in task.problem.values), fresh_names(task, "defined")
    guards = {
        name: next(names)
        for name, parameters in task.domain.functions.items()
        if counts[name] < prod(len(task.objects_of(parameter.types)) for parameter in parameters)
        and (static or not task.domain.is_static(Fluent(name)))
    }
    if not guards:
        return task

    def defined(expressions: Iterable[Expression]) -> list[Atom]:
        fluents = sorted(v for v in reads(*expressions) if isinstance(v, Fluent) and v.name in guards)
        return [Atom(guards[fluent.name], fluent.args) for fluent in fluents]

    def guarded(condition: Condition) -> Condition:
        match condition:
            case Compare():
                return conjunction([*defined([condition]), condition])
            case And(operands) | Or(operands):
                return type(condition)(tuple(map(guarded, operands)))
            case Forall(variables, body) | Exists(variables, body):
                return type(condition)(variables, guarded(body))
        return condition

    def tests(conditions: Iterable[Timed]) -> tuple[Timed, ...]:
        return tuple(t for c in conditions for t in at(c.moment, guarded(condition_with(c.condition))))

    def lowered(action: Action) -> Action:
        needs = [t for bound in action.duration or () for t in at(bound.moment, *defined([bound.limit]))]
        effects: list[Effect] = []
        for effect in action.effects:
            change = effect.change
            effects.append(replace(effect, guards=tests(effect.guards)))
            if not effect.guards and not effect.variables:
                needs += at(effect.moment, *defined(fluents_needed(change)))
            if isinstance(change, Update) and change.operator == "assign":
                effects += [replace(effects[-1], change=fact) for fact in defined([change.fluent])]
        return requiring(replace(action, conditions=tests(action.conditions), effects=tuple(effects)), needs)

    predicates = {**task.domain.predicates, **{guards[name]: task.domain.functions[name] for name in guards}}
    return map_actions(with_domain(task, predicates=predicates), lowered).with_problem(
        facts=task.problem.facts.union(defined(task.problem.values)),
        goal=guarded(condition_with(task.problem.goal)),
    )

"""Removing undefined fluents, which engines refuse or treat as zero."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from math import prod

from planning.engines.lowering.bookkeeping import Bookkeeping
from planning.engines.lowering.rewriting import condition_with
from planning.model.domain import Action, Effect, Update
from planning.model.editing import at, map_actions, requiring, with_tests
from planning.model.expression import (
    Atom,
    Compare,
    Condition,
    Expression,
    Fluent,
    conjunction,
    reads,
    with_parts,
)
from planning.model.task import Task
from planning.reachability.exploration import fluents_needed


def with_defined_fluents(task: Task, static: bool = True) -> Task:
    """Give each function that lacks some values a predicate that says which are defined. Every read requires it.

    The missing values can then be anything. If `static` is false, functions that never change are left alone.
    """
    counts, extra = Counter(fluent.name for fluent in task.problem.values), Bookkeeping(task, "defined")
    guards = {
        name: extra.fact(parameters).name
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
        """A comparison holds only if its fluents are defined. That is right once no negation stands above it."""
        if isinstance(condition, Compare):
            return conjunction([*defined([condition]), condition])
        return with_parts(condition, guarded)

    def lowered(action: Action) -> Action:
        needs = [t for bound in action.duration or () for t in at(bound.moment, *defined([bound.limit]))]
        plain = with_tests(action, lambda condition: guarded(condition_with(condition)))
        effects: list[Effect] = []
        for effect in plain.effects:
            change = effect.change
            effects.append(effect)
            if not effect.guards and not effect.variables:
                needs += at(effect.moment, *defined(fluents_needed(change)))
            # Only `assign` can give a value to a fluent that has none.
            if isinstance(change, Update) and change.operator == "assign":
                effects += [replace(effect, change=fact) for fact in defined([change.fluent])]
        return requiring(replace(plain, effects=tuple(effects)), needs)

    return extra.added_to(map_actions(task, lowered)).with_problem(
        facts=task.problem.facts.union(defined(task.problem.values)),
        goal=guarded(condition_with(task.problem.goal)),
    )

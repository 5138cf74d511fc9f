"""Removing `either` and multiple inheritance. The types become a tree, and predicates say what the tree cannot."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from planning.engines.lowering.bookkeeping import Bookkeeping
from planning.model.domain import Action, Effect, Moment
from planning.model.editing import at, map_actions, requiring, with_domain, with_tests
from planning.model.expression import And, Atom, Condition, Exists, Forall, Imply, Parameter, with_parts
from planning.model.task import Task


def with_type_tree(task: Task) -> Task:
    """Give every type one parent, and every object and parameter one type. The task must have no constraints."""
    tree, extra = _with_deepest_types(task), Bookkeeping(task, "is")

    def widened(parameters: tuple[Parameter, ...]) -> tuple[Parameter, ...]:
        return tuple(Parameter(name, _common_type(task, tree, types)) for name, types in parameters)

    @cache
    def predicate_for(types: tuple[str, ...]) -> str:
        return extra.fact(
            widened((Parameter("?x", types),)), [(name,) for name in task.objects_of(types)]
        ).name

    def type_tests(parameters: tuple[Parameter, ...]) -> Iterator[Atom]:
        """A membership test for each parameter whose type in the tree admits too many objects."""
        for name, types in parameters:
            if task.objects_of(types) != tree.objects_of(_common_type(task, tree, types)):
                yield Atom(predicate_for(types), (name,))

    def condition(old: Condition) -> Condition:
        new = with_parts(old, condition)
        if not isinstance(new, Forall | Exists):
            return new
        body = new.body
        if tests := tuple(type_tests(new.variables)):
            body = Imply(And(tests), body) if isinstance(new, Forall) else And((*tests, body))
        return type(new)(widened(new.variables), body)

    def effect(old: Effect) -> Effect:
        guards = at(old.moment, *type_tests(old.variables)) + old.guards
        return replace(old, guards=guards, variables=widened(old.variables))

    def action(old: Action) -> Action:
        new = with_tests(old, condition)
        new = replace(new, parameters=widened(old.parameters), effects=tuple(map(effect, new.effects)))
        return requiring(new, at(Moment.START, *type_tests(old.parameters)))

    predicates = {name: widened(parameters) for name, parameters in task.domain.predicates.items()}
    functions = {name: widened(parameters) for name, parameters in task.domain.functions.items()}
    lowered = map_actions(with_domain(tree, predicates=predicates, functions=functions), action)
    return extra.added_to(lowered.with_problem(goal=condition(task.problem.goal)))


def _with_deepest_types(task: Task) -> Task:
    """The task in which each type keeps only its deepest parent, and each object only its deepest type."""
    domain = task.domain

    def deepest(types: tuple[str, ...]) -> tuple[str, ...]:
        return (max(types, key=lambda kind: len(domain.ancestors[kind]), default="object"),)

    types = {name: deepest(parents) for name, parents in domain.types.items()}
    constants = {name: deepest(kinds) for name, kinds in domain.constants.items()}
    objects = {name: deepest(kinds) for name, kinds in task.problem.objects.items()}
    return with_domain(task, types=types, constants=constants).with_problem(objects=objects)


def _common_type(task: Task, tree: Task, types: tuple[str, ...]) -> tuple[str]:
    """The lowest type in the `tree` that includes every object that these types admit in the task."""
    ancestors = tree.domain.ancestors
    below = {kind for kind in ancestors if task.domain.admits(types, (kind,))}
    below.update(tree.objects[name][0] for name in task.objects_of(types))
    common = frozenset.intersection(*(ancestors[kind] for kind in below))
    return (max(common, key=lambda kind: len(ancestors[kind])),)

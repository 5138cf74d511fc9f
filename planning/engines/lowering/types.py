"""Removing `either` and multiple inheritance. The types become a tree, and predicates say what the tree cannot."""

from dataclasses import replace

from planning.model.domain import Action, Effect, Moment
from planning.model.editing import at, fresh_names, requiring, with_actions, with_domain, with_tests
from planning.model.expression import And, Atom, Condition, Exists, Forall, Imply, Parameter, with_parts
from planning.model.task import Task


def with_type_tree(task: Task) -> Task:
    """Give every type one parent, and every object and parameter one type. The task must have no constraints."""
    tree = _TypeTree(task)
    actions = [tree.action(action) for action in task.domain.actions.values()]
    goal = tree.condition(task.problem.goal)
    guards = {name: (Parameter("?x", tree.common_type(types)),) for types, name in tree.guards.items()}
    members = (Atom(name, (o,)) for types, name in tree.guards.items() for o in task.objects_of(types))
    lowered = with_domain(
        with_actions(tree.plain, actions),
        predicates={name: tree.widened(p) for name, p in task.domain.predicates.items()} | guards,
        functions={name: tree.widened(p) for name, p in task.domain.functions.items()},
    )
    return lowered.with_problem(facts=task.problem.facts.union(members), goal=goal)


class _TypeTree:
    """Rewrites a task for a tree of types. `guards` names the predicate for each set of types that needs one."""

    def __init__(self, task: Task) -> None:
        self.task, self.names = task, fresh_names(task, "is")
        self.guards: dict[tuple[str, ...], str] = {}
        domain = task.domain

        def deepest(types: tuple[str, ...]) -> tuple[str, ...]:
            return (max(types, key=lambda kind: len(domain.ancestors[kind]), default="object"),)

        types = {name: deepest(parents) for name, parents in domain.types.items()}
        constants = {name: deepest(kinds) for name, kinds in domain.constants.items()}
        objects = {name: deepest(kinds) for name, kinds in task.problem.objects.items()}
        self.plain = with_domain(task, types=types, constants=constants).with_problem(objects=objects)

    def common_type(self, types: tuple[str, ...]) -> tuple[str]:
        """The lowest type in the tree that includes every object that these types admit."""
        domain, ancestors = self.task.domain, self.plain.domain.ancestors
        below = {kind for kind in ancestors if domain.admits(types, (kind,))}
        below.update(self.plain.objects[name][0] for name in self.task.objects_of(types))
        common = frozenset.intersection(*(ancestors[kind] for kind in below))
        return (max(common, key=lambda kind: len(ancestors[kind])),)

    def widened(self, parameters: tuple[Parameter, ...]) -> tuple[Parameter, ...]:
        return tuple(Parameter(name, self.common_type(types)) for name, types in parameters)

    def type_tests(self, parameters: tuple[Parameter, ...]) -> list[Atom]:
        """A membership test for each parameter whose type in the tree admits too many objects."""
        wanted, admitted = self.task.objects_of, self.plain.objects_of
        too_wide = [p for p in parameters if wanted(p.types) != admitted(self.common_type(p.types))]
        self.guards.update({p.types: next(self.names) for p in too_wide if p.types not in self.guards})
        return [Atom(self.guards[types], (name,)) for name, types in too_wide]

    def condition(self, condition: Condition) -> Condition:
        """The condition with the types of the tree in its quantifiers, and tests for what those do not say."""
        condition = with_parts(condition, self.condition)
        if not isinstance(condition, Forall | Exists):
            return condition
        body = condition.body
        if tests := tuple(self.type_tests(condition.variables)):
            body = Imply(And(tests), body) if isinstance(condition, Forall) else And((*tests, body))
        return type(condition)(self.widened(condition.variables), body)

    def effect(self, effect: Effect) -> Effect:
        guards = at(effect.moment, *self.type_tests(effect.variables)) + effect.guards
        return replace(effect, guards=guards, variables=self.widened(effect.variables))

    def action(self, action: Action) -> Action:
        plain = with_tests(action, self.condition)
        effects = tuple(map(self.effect, plain.effects))
        plain = replace(plain, parameters=self.widened(action.parameters), effects=effects)
        return requiring(plain, at(Moment.START, *self.type_tests(action.parameters)))

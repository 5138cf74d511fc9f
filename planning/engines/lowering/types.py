"""`either`, and things of several types, as a tree of types with a predicate for what the tree cannot say."""

from dataclasses import replace

from planning.engines.lowering.rewriting import at, fresh, requiring, with_actions
from planning.model.domain import Action, Effect, Moment, Timed
from planning.model.expression import And, Atom, Condition, Exists, Forall, Imply, Not, Or, Parameter
from planning.model.task import Task


def with_type_tree(task: Task) -> Task:
    """Every type has one parent, and every object and parameter one type. The task has no constraints."""
    tree = _Tree(task)
    actions = [tree.action(action) for action in task.domain.actions.values()]
    goal = tree.condition(task.problem.goal)
    guards = {name: (Parameter("?x", tree.cover(types)),) for types, name in tree.guards.items()}
    members = (Atom(name, (o,)) for types, name in tree.guards.items() for o in task.objects_of(types))
    domain = replace(
        tree.plain.domain,
        predicates={name: tree.widened(p) for name, p in task.domain.predicates.items()} | guards,
        functions={name: tree.widened(p) for name, p in task.domain.functions.items()},
    )
    lowered = with_actions(replace(tree.plain, domain=domain), actions)
    return lowered.with_problem(facts=task.problem.facts.union(members), goal=goal)


class _Tree:
    def __init__(self, task: Task) -> None:
        self.task, self.names = task, fresh(task, "is")
        self.guards: dict[tuple[str, ...], str] = {}
        domain = task.domain

        def first(types: tuple[str, ...]) -> tuple[str, ...]:
            return (max(types, key=lambda kind: len(domain.ancestors[kind]), default="object"),)

        types = {name: first(parents) for name, parents in domain.types.items()}
        constants = {name: first(kinds) for name, kinds in domain.constants.items()}
        objects = {name: first(kinds) for name, kinds in task.problem.objects.items()}
        self.plain = replace(task, domain=replace(domain, types=types, constants=constants)).with_problem(
            objects=objects
        )

    def cover(self, types: tuple[str, ...]) -> tuple[str]:
        """The lowest type of the tree that takes in all that these types admit."""
        domain, ancestors = self.task.domain, self.plain.domain.ancestors
        below = {kind for kind in ancestors if domain.admits(types, (kind,))}
        below.update(self.plain.objects[name][0] for name in self.task.objects_of(types))
        common = frozenset.intersection(*(ancestors[kind] for kind in below))
        return (max(common, key=lambda kind: len(ancestors[kind])),)

    def widened(self, parameters: tuple[Parameter, ...]) -> tuple[Parameter, ...]:
        return tuple(Parameter(name, self.cover(types)) for name, types in parameters)

    def tests(self, parameters: tuple[Parameter, ...]) -> list[Atom]:
        loose = [
            p
            for p in parameters
            if self.task.objects_of(p.types) != self.plain.objects_of(self.cover(p.types))
        ]
        self.guards.update({p.types: next(self.names) for p in loose if p.types not in self.guards})
        return [Atom(self.guards[types], (name,)) for name, types in loose]

    def condition(self, condition: Condition) -> Condition:
        match condition:
            case Forall(variables, body) | Exists(variables, body):
                body, tests = self.condition(body), tuple(self.tests(variables))
                if tests:
                    body = Imply(And(tests), body) if isinstance(condition, Forall) else And((*tests, body))
                return type(condition)(self.widened(variables), body)
            case And(operands) | Or(operands):
                return type(condition)(tuple(map(self.condition, operands)))
            case Imply(premise, conclusion):
                return Imply(self.condition(premise), self.condition(conclusion))
            case Not(operand):
                return Not(self.condition(operand))
        return condition

    def timed(self, conditions: tuple[Timed, ...]) -> tuple[Timed, ...]:
        return tuple(Timed(timed.moment, self.condition(timed.condition)) for timed in conditions)

    def action(self, action: Action) -> Action:
        effects = tuple(
            Effect(
                e.moment,
                e.change,
                at(e.moment, *self.tests(e.variables)) + self.timed(e.guards),
                self.widened(e.variables),
            )
            for e in action.effects
        )
        plain = Action(
            action.name,
            self.widened(action.parameters),
            action.duration,
            self.timed(action.conditions),
            effects,
        )
        return requiring(plain, at(Moment.START, *self.tests(action.parameters)))

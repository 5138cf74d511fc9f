"""Removing derived predicates. A rule's body takes the place of its head, and a fixed recursion is worked out."""

from dataclasses import replace

from planning.engines.lowering.rewriting import Leaf, UnsupportedTask, action_with, condition_with
from planning.model.domain import Constraint, DerivedRule
from planning.model.editing import map_actions, with_domain
from planning.model.expression import And, Atom, Condition, Equals, Exists, Expression, Or, reads
from planning.model.ground import binding_of, extensions, instantiate, substituted
from planning.model.norm import Always, DueTime
from planning.model.task import Task, is_constant
from planning.simulation.state import State


def without_derived(task: Task) -> Task:
    """The task with basic predicates only. Raises `UnsupportedTask` for recursion over facts that change."""
    domain, problem = task.domain, task.problem
    if not domain.derived:
        return task
    recursive: dict[str, list[Atom]] = {}

    def put(leaf: Leaf) -> Expression:
        if not isinstance(leaf, Atom) or leaf.name not in domain.derived:
            return leaf
        if leaf.name not in domain.beneath[leaf.name]:
            ways = tuple(_applied(task, rule, leaf) for rule in domain.derived[leaf.name])
            return condition_with(Or(ways), put)
        # A recursive rule cannot be written out. Its predicate becomes a basic one, with its facts in the problem.
        if leaf.name not in recursive:
            recursive[leaf.name] = _fixed_facts(task, leaf)
        return leaf

    def plain(constraints: tuple[Constraint, ...]) -> tuple[Constraint, ...]:
        return tuple(
            replace(c, conditions=tuple(condition_with(p, put) for p in c.conditions)) for c in constraints
        )

    norms = (
        replace(n, condition=condition_with(n.condition, put)) if isinstance(n, Always | DueTime) else n
        for n in task.norms
    )
    lowered = map_actions(replace(task, norms=tuple(norms)), lambda action: action_with(action, put))
    lowered = with_domain(lowered, constraints=plain(domain.constraints), derived={})
    goal, constraints = condition_with(problem.goal, put), plain(problem.constraints)
    return lowered.with_problem(
        goal=goal, constraints=constraints, facts=problem.facts.union(*recursive.values())
    )


def _applied(task: Task, rule: DerivedRule, atom: Atom) -> Condition:
    """The rule's body for these arguments. A rule may be for narrower types than its predicate is."""
    if [p.types for p in rule.parameters] == [p.types for p in task.domain.predicates[atom.name]]:
        return substituted(rule.body, binding_of(rule.parameters, atom.args))
    holes = [f"?{place}" for place, _ in enumerate(atom.args)]
    same = (Equals(parameter.name, hole) for parameter, hole in zip(rule.parameters, holes, strict=True))
    narrow = Exists(rule.parameters, And((*same, rule.body)))
    return substituted(narrow, dict(zip(holes, atom.args, strict=True)))


def _fixed_facts(task: Task, atom: Atom) -> list[Atom]:
    """The true facts of the atom's recursive predicate, if nothing beneath it changes."""
    beneath = reads(*task.domain.with_bodies([atom]))
    if not all(is_constant(task, variable) or task.domain.is_derived(variable) for variable in beneath):
        raise UnsupportedTask(f"it lacks recursive derived predicates, such as {atom.name}")
    state, parameters = State.initial(task), task.domain.predicates[atom.name]
    parameters = tuple(parameter._replace(name=f"?{place}") for place, parameter in enumerate(parameters))
    facts = (Atom(atom.name, tuple(binding.values())) for binding in extensions(task, {}, parameters))
    return [fact for fact in facts if state.holds(instantiate(task, fact, {}))]

"""Grounding. A ground task has no types, quantifiers, static facts or user's names that could make an engine fail."""

from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from typing import cast

from planning.engines.lowering.rewriting import Leaf, action_with, condition_with
from planning.model.domain import Action, Domain, Timed
from planning.model.editing import impossible
from planning.model.expression import FALSE, TRUE, Atom, Expression, Fluent, Number, Variable, reads
from planning.model.ground import bind_quantity, binding_of, ground_effects, instantiate
from planning.model.plan import Call
from planning.model.problem import Problem
from planning.model.task import Task
from planning.reachability import reachable
from planning.simulation.state import Undefined


def grounded(task: Task) -> tuple[Task, dict[str, Call]]:
    """A task with one action for each reachable call, and the call that each action stands for.

    Whatever can never change becomes a constant. Facts, fluents and actions are numbered, and take no arguments.
    """
    found, problem = reachable(task), task.problem
    names: dict[Variable, Variable] = {}

    def written(leaf: Leaf) -> Variable:
        assert isinstance(leaf, tuple)
        if leaf not in names:
            names[leaf] = Fluent(f"f{len(names)}") if isinstance(leaf, Fluent) else Atom(f"p{len(names)}")
        return names[leaf]

    def put(leaf: Leaf) -> Expression:
        if isinstance(leaf, Fluent) and leaf not in found.changed:
            return Number(found.initial.value(leaf))
        if isinstance(leaf, Atom) and leaf not in found.facts:
            return FALSE
        if isinstance(leaf, Atom) and leaf in problem.facts and leaf not in found.deleted:
            return TRUE
        return written(leaf)

    actions, calls = {}, {}
    for number, call in enumerate(sorted(found.calls)):
        try:
            action = action_with(instance(task, call, f"a{number}"), put, written)
        except Undefined:
            # A duration or an amount can never have a value, so no valid plan has this call.
            continue
        if not impossible(action.conditions):
            actions[action.name], calls[action.name] = action, call
    goal = condition_with(instantiate(task, problem.goal, {}), put)
    # A fluent with no initial value gets 0. `with_defined_fluents` has made sure that no step reads that.
    fluents = {old: cast(Fluent, new) for old, new in names.items() if isinstance(old, Fluent)}
    ground = Problem(
        "ground",
        facts=frozenset(cast(Atom, new) for old, new in names.items() if old in problem.facts),
        values={new: problem.values.get(old, Fraction(0)) for old, new in fluents.items()},
        timed=tuple(t._replace(fact=cast(Atom, names[t.fact])) for t in problem.timed if t.fact in names),
        goal=goal,
    )
    return ground_task(ground, actions.values()), calls


def ground_task(problem: Problem, actions: Iterable[Action]) -> Task:
    """The task of these ground actions. It declares only what the actions and the goal mention."""
    table = {action.name: action for action in actions}
    used = reads(problem.goal, *(e for action in table.values() for e in action.expressions()))
    domain = Domain(
        "ground",
        predicates={v.name: () for v in sorted(used) if isinstance(v, Atom)},
        functions={v.name: () for v in sorted(used) if isinstance(v, Fluent)},
        actions=table,
    )
    values = {fluent: value for fluent, value in problem.values.items() if fluent in used}
    timed = tuple(literal for literal in problem.timed if literal.fact in used)
    return Task(domain, replace(problem, facts=problem.facts & used, values=values, timed=timed))


def instance(task: Task, call: Call, name: str) -> Action:
    """The call's action with its arguments put in and its quantifiers expanded."""
    action = task.domain.actions[call.name]
    binding = binding_of(action.parameters, call.args)
    bounds = (replace(b, limit=bind_quantity(b.limit, binding)) for b in action.duration or ())
    conditions = tuple(Timed(t.moment, instantiate(task, t.condition, binding)) for t in action.conditions)
    effects = tuple(ground_effects(task, action, binding))
    return Action(name, (), tuple(bounds) if action.durative else None, conditions, effects)

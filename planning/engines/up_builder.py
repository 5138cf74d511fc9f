"""Building a Unified Planning problem from a task that has been lowered far enough."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, reduce
from random import Random
from typing import Any, cast

import unified_planning.model as up

from planning.engines.lowering.rewriting import UnsupportedTask
from planning.model.domain import Action, Effect, Moment, Update, target
from planning.model.editing import with_actions
from planning.model.expression import (
    And,
    Arithmetic,
    Atom,
    Compare,
    Equals,
    Exists,
    Expression,
    Fluent,
    Forall,
    Imply,
    Not,
    Number,
    Or,
    Parameter,
    parts,
    quantified,
)
from planning.model.numbers import EPSILON
from planning.model.task import Task

_OPERATORS = {
    "<": "LT", "<=": "LE", "=": "Equals", ">=": "GE", ">": "GT",
    "+": "Plus", "-": "Minus", "*": "Times", "/": "Div",
}  # fmt: skip
_MAX_DURATION = Fraction(10**6)
"""Unified Planning needs an upper bound on every duration."""

_Variables = Mapping[str, Any]
"""The Unified Planning object for each PDDL variable in scope."""


class _FastProblem(up.Problem):  # type: ignore[misc]
    """A problem that is built once, with distinct names.

    The base class searches for each new name, and computes its kind again on every use.
    """

    kind = cached_property(up.Problem.kind.fget)

    def has_name(self, name: str) -> bool:
        return False


def lowered_problem(task: Task, seed: int, whole: bool = False) -> Any:
    """The problem to give to an engine. A seed other than 0 shuffles the actions."""
    actions = list(task.domain.actions.values())
    if seed:
        Random(seed).shuffle(actions)
    problem = _FastProblem("lowered")
    problem.epsilon = None if whole else EPSILON
    ProblemBuilder(with_actions(task, actions), problem, whole, default=0)
    return problem


class ProblemBuilder:
    """Fills `problem` from a task that has a tree of types and no `?duration`. Metric and constraints are left out.

    Unified Planning has a single namespace, so a name that is taken gets its kind added, as in `lift_type`.
    If `whole` is true, functions are integers. `default` is the value of a fluent that has no initial value.
    """

    def __init__(self, task: Task, problem: Any, whole: bool = False, default: int | None = None) -> None:
        self.task, self.problem = task, problem
        self.manager, kinds = problem.environment.expression_manager, problem.environment.type_manager
        self.taken = set(task.objects)
        self._cache: dict[Expression, Any] = {}
        names = {name: self._unique_name(name, "action") for name in task.domain.actions}
        root = kinds.UserType(self._unique_name("object", "type")) if _uses_object(task) else None
        self.types = {"object": root}
        for name in sorted(task.domain.types, key=lambda kind: len(task.domain.ancestors[kind])):
            parent = task.domain.types[name][0]
            self.types[name] = kinds.UserType(self._unique_name(name, "type"), self.types[parent])
        self.objects = {name: up.Object(name, self.types[kind]) for name, (kind,) in task.objects.items()}
        problem.add_objects(self.objects.values())
        self.predicates = self._declare(task.domain.predicates, "predicate", kinds.BoolType(), False)
        number_type = kinds.IntType() if whole else kinds.RealType()
        self.functions = self._declare(task.domain.functions, "function", number_type, default)
        for name, action in task.domain.actions.items():
            problem.add_action(self._action(names[name], action))
        self._state_and_goal()

    def _unique_name(self, name: str, kind: str) -> str:
        while name in self.taken:
            name += f"_{kind}"
        self.taken.add(name)
        return name

    def _declare(
        self, signatures: Mapping[str, tuple[Parameter, ...]], kind: str, value_type: Any, default: int | None
    ) -> dict[str, Any]:
        """Add a fluent to the problem for each predicate or function, and return the fluents by name."""
        fluents = {}
        for name, parameters in signatures.items():
            signature = [up.Parameter(f"x{n}", self.types[p.types[0]]) for n, p in enumerate(parameters)]
            fluents[name] = up.Fluent(self._unique_name(name, kind), value_type, signature)
            self.problem.add_fluent(fluents[name], default_initial_value=default)
        return fluents

    def _state_and_goal(self) -> None:
        given, problem = self.task.problem, self.problem
        for fact in sorted(given.facts):
            problem.set_initial_value(self.expression(fact), True)
        for fluent, value in given.values.items():
            problem.set_initial_value(self.expression(fluent), self.expression(Number(value)))
        # Unified Planning refuses an add and a delete of one fact at one time. The add sorts last, and so wins.
        for (time, fact), holds in {(t.time, t.fact): t.holds for t in given.timed}.items():
            problem.add_timed_effect(up.GlobalStartTiming(time), self.expression(fact), holds)
        for time, fluent, value in given.timed_values:
            new = self.expression(Number(value))
            problem.add_timed_effect(up.GlobalStartTiming(time), self.expression(fluent), new)
        for goal in given.goal.operands if isinstance(given.goal, And) else (given.goal,):
            problem.add_goal(self.expression(goal))

    def expression(self, expression: Expression, scope: _Variables | None = None) -> Any:
        """The expression in Unified Planning. One with no variables in scope is built only once."""
        if scope:
            return self._expression(expression, scope)
        if expression not in self._cache:
            self._cache[expression] = self._expression(expression, {})
        return self._cache[expression]

    def _expression(self, expression: Expression, scope: _Variables) -> Any:
        manager = self.manager
        match expression:
            case Atom(name, args) | Fluent(name, args):
                declared = self.predicates if isinstance(expression, Atom) else self.functions
                return declared[name](*(self._term(arg, scope) for arg in args))
            case Number(value):
                return manager.Int(int(value)) if value.denominator == 1 else manager.Real(value)
            case Arithmetic(_, (operand,)):
                return manager.Minus(0, self.expression(operand, scope))
            case Arithmetic(symbol, _) | Compare(symbol, _, _):
                arguments = (self.expression(part, scope) for part in parts(expression))
                return reduce(getattr(manager, _OPERATORS[symbol]), arguments)
            case Equals(first, second):
                return manager.Equals(self._term(first, scope), self._term(second, scope))
            case Not() | Imply() | And() | Or():
                joins = {Not: manager.Not, Imply: manager.Implies, And: manager.And, Or: manager.Or}
                return joins[type(expression)](*(self.expression(part, scope) for part in parts(expression)))
            case Forall(variables, body) | Exists(variables, body):
                own = self._variables(variables)
                quantify = manager.Forall if isinstance(expression, Forall) else manager.Exists
                return quantify(self.expression(body, {**scope, **own}), *own.values())
        raise UnsupportedTask(f"Unified Planning has no {expression}")

    def _term(self, term: str, scope: _Variables) -> Any:
        return scope[term] if term in scope else self.objects[term]

    def _variables(self, variables: tuple[Parameter, ...]) -> dict[str, Any]:
        return {name: up.Variable(name[1:], self.types[kind]) for name, (kind,) in variables}

    def _action(self, name: str, action: Action) -> Any:
        signature = {parameter[1:]: self.types[kind] for parameter, (kind,) in action.parameters}
        built = (up.DurativeAction if action.durative else up.InstantaneousAction)(name, signature)
        scope = {f"?{parameter.name}": parameter for parameter in built.parameters}
        start, end = up.StartTiming(), up.EndTiming()
        when = {Moment.START: start, Moment.THROUGHOUT: up.OpenTimeInterval(start, end), Moment.END: end}
        for timed in action.conditions:
            if action.durative:
                built.add_condition(when[timed.moment], self.expression(timed.condition, scope))
            else:
                built.add_precondition(self.expression(timed.condition, scope))
        if action.duration is not None:
            limits = {bound.operator: self.expression(bound.limit, scope) for bound in action.duration}
            least, most = limits.get("=", limits.get(">=")), limits.get("=", limits.get("<="))
            interval = up.LeftOpenDurationInterval if least is None else up.ClosedDurationInterval
            zero, longest = self.manager.Int(0), self.expression(Number(_MAX_DURATION))
            bounds = (zero if least is None else least, longest if most is None else most)
            built.set_duration_constraint(interval(*bounds))
        adds = (e for e in action.effects if isinstance(e.change, Atom))
        overridden = {replace(e, change=Not(cast(Atom, e.change))) for e in adds}  # Deletes go before adds.
        for effect in action.effects:
            if effect.moment is Moment.THROUGHOUT:
                self._continuous_effect(built, effect, scope)
            elif effect not in overridden:
                self._effect(built, [when[effect.moment]] if action.durative else [], effect, scope)
        return built

    def _continuous_effect(self, built: Any, effect: Effect, scope: _Variables) -> None:
        if effect.guards or effect.variables or not isinstance(update := effect.change, Update):
            raise UnsupportedTask(f"Unified Planning has no continuous effect like {effect}")
        add = getattr(built, f"add_{update.operator}_continuous_effect")
        interval = up.ClosedTimeInterval(up.StartTiming(), up.EndTiming())
        add(interval, self.expression(update.fluent, scope), self.expression(update.amount, scope))

    def _effect(self, built: Any, timing: list[Any], effect: Effect, scope: _Variables) -> None:
        if any(guard.moment is not effect.moment for guard in effect.guards):
            raise UnsupportedTask(
                f"Unified Planning has no effect that is decided before it happens, as {effect} is"
            )
        own, change = self._variables(effect.variables), effect.change
        scope = {**scope, **own}
        written, add = self.expression(target(change), scope), built.add_effect
        value: Any = isinstance(change, Atom)
        if isinstance(change, Update):
            # Unified Planning has no effect that scales, so such an effect assigns its result.
            value = self.expression(change.amount if change.additive else change.result(change.fluent), scope)
            add = getattr(built, f"add_{change.operator}_effect") if change.additive else add
        guard = self.expression(And(tuple(guard.condition for guard in effect.guards)), scope)
        add(*timing, written, value, guard, forall=tuple(own.values()))


def _uses_object(task: Task) -> bool:
    """Whether the task needs the root type. It is left out otherwise, because some engines take only flat types."""
    domain = task.domain
    actions = domain.actions.values()
    signatures = [*domain.predicates.values(), *domain.functions.values(), *(a.parameters for a in actions)]
    signatures += [effect.variables for action in actions for effect in action.effects]
    if task.objects:  # A ground task has no quantifiers, and is too large to search for them in vain.
        signatures += [tuple(quantified(task.problem.goal, *domain.expressions()))]
    return ("object",) in {*task.objects.values(), *(p.types for signature in signatures for p in signature)}

"""Building a Unified Planning problem from a task that has been lowered far enough."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from typing import Any, cast

import unified_planning.model as up

from planning.engines.lowering.rewriting import Unsuited
from planning.model.domain import Action, Effect, Moment, Update, target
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
    walk,
)
from planning.model.task import Task

_OPERATORS = {
    "<": "LT", "<=": "LE", "=": "Equals", ">=": "GE", ">": "GT",
    "+": "Plus", "-": "Minus", "*": "Times", "/": "Div", "scale-up": "Times", "scale-down": "Div",
}  # fmt: skip
_FOREVER = Fraction(10**6)
"""Unified Planning wants an upper bound on every duration."""

Scope = Mapping[str, Any]


class Builder:
    """Fills `problem`. The task has a tree of types, and no `?duration`. Its metric and constraints are left out.

    Unified Planning has one space of names, so a name that is taken gets its kind added: `lift_type`.
    """

    def __init__(self, task: Task, problem: Any, whole: bool = False, default: int | None = None) -> None:
        self.task, self.problem = task, problem
        self.manager, kinds = problem.environment.expression_manager, problem.environment.type_manager
        self.taken = set(task.objects)
        self.ground: dict[Expression, Any] = {}
        names = {name: self._name(name, "action") for name in task.domain.actions}
        self.types: dict[str, Any] = {
            "object": kinds.UserType(self._name("object", "type")) if _uses_object(task) else None
        }
        for name in sorted(task.domain.types, key=lambda kind: len(task.domain.ancestors[kind])):
            self.types[name] = kinds.UserType(
                self._name(name, "type"), self.types[task.domain.types[name][0]]
            )
        self.objects = {name: up.Object(name, self.types[kind]) for name, (kind,) in task.objects.items()}
        problem.add_objects(self.objects.values())
        self.fluents = {}
        for kind, label, table, value_type, initial in (
            (Atom, "predicate", task.domain.predicates, kinds.BoolType(), False),
            (
                Fluent,
                "function",
                task.domain.functions,
                kinds.IntType() if whole else kinds.RealType(),
                default,
            ),
        ):
            for name, parameters in table.items():
                signature = [up.Parameter(f"x{n}", self.types[p.types[0]]) for n, p in enumerate(parameters)]
                fluent = self.fluents[kind, name] = up.Fluent(self._name(name, label), value_type, signature)
                problem.add_fluent(fluent, default_initial_value=initial)
        for name, action in task.domain.actions.items():
            problem.add_action(self._action(names[name], action))
        self._state_and_goal()

    def _name(self, name: str, kind: str) -> str:
        while name in self.taken:
            name += f"_{kind}"
        self.taken.add(name)
        return name

    def _state_and_goal(self) -> None:
        given, problem = self.task.problem, self.problem
        for fact in sorted(given.facts):
            problem.set_initial_value(self.expression(fact), True)
        for fluent, value in given.values.items():
            problem.set_initial_value(self.expression(fluent), self.expression(Number(value)))
        for (time, fact), holds in {(t.time, t.fact): t.holds for t in given.timed}.items():
            problem.add_timed_effect(up.GlobalStartTiming(time), self.expression(fact), holds)
        for goal in given.goal.operands if isinstance(given.goal, And) else (given.goal,):
            problem.add_goal(self.expression(goal))

    def expression(self, expression: Expression, scope: Scope | None = None) -> Any:
        if scope:
            return self._expression(expression, scope)
        if expression not in self.ground:
            self.ground[expression] = self._expression(expression, {})
        return self.ground[expression]

    def _expression(self, expression: Expression, scope: Scope) -> Any:
        manager = self.manager
        match expression:
            case Atom(name, args) | Fluent(name, args):
                return self.fluents[type(expression), name](*(self._term(arg, scope) for arg in args))
            case Number(value):
                return manager.Int(int(value)) if value.denominator == 1 else manager.Real(value)
            case Arithmetic(_, (operand,)):
                return manager.Minus(0, self.expression(operand, scope))
            case Arithmetic(symbol, quantities):
                return reduce(
                    getattr(manager, _OPERATORS[symbol]), (self.expression(q, scope) for q in quantities)
                )
            case Compare(symbol, left, right):
                return getattr(manager, _OPERATORS[symbol])(
                    self.expression(left, scope), self.expression(right, scope)
                )
            case Equals(first, second):
                return manager.Equals(self._term(first, scope), self._term(second, scope))
            case Not(inner):
                return manager.Not(self.expression(inner, scope))
            case Imply(premise, conclusion):
                return manager.Implies(self.expression(premise, scope), self.expression(conclusion, scope))
            case And(operands) | Or(operands):
                join = manager.And if isinstance(expression, And) else manager.Or
                return join([self.expression(operand, scope) for operand in operands])
            case Forall(variables, body) | Exists(variables, body):
                own = self._variables(variables)
                quantify = manager.Forall if isinstance(expression, Forall) else manager.Exists
                return quantify(self.expression(body, {**scope, **own}), *own.values())
        raise Unsuited(f"Unified Planning has no {expression}")

    def _term(self, term: str, scope: Scope) -> Any:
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
            zero, forever = self.manager.Int(0), self.expression(Number(_FOREVER))
            built.set_duration_constraint(
                interval(zero if least is None else least, forever if most is None else most)
            )
        adds = (e for e in action.effects if isinstance(e.change, Atom))
        undone = {replace(e, change=Not(cast(Atom, e.change))) for e in adds}  # Deletes go before adds.
        for effect in action.effects:
            if effect not in undone:
                self._effect(built, [when[effect.moment]] if action.durative else [], effect, scope)
        return built

    def _effect(self, built: Any, timing: list[Any], effect: Effect, scope: Scope) -> None:
        if any(guard.moment is not effect.moment for guard in effect.guards):
            raise Unsuited(
                f"Unified Planning has no effect that is decided before it happens, as {effect} is"
            )
        own, change = self._variables(effect.variables), effect.change
        scope = {**scope, **own}
        written, add = self.expression(target(change), scope), built.add_effect
        value = (
            self.expression(change.amount, scope) if isinstance(change, Update) else isinstance(change, Atom)
        )
        if isinstance(change, Update) and change.additive:
            add = built.add_increase_effect if change.operator == "increase" else built.add_decrease_effect
        elif isinstance(change, Update) and change.operator != "assign":
            value = getattr(self.manager, _OPERATORS[change.operator])(written, value)
        guard = self.expression(And(tuple(guard.condition for guard in effect.guards)), scope)
        add(*timing, written, value, guard, forall=tuple(own.values()))


def _uses_object(task: Task) -> bool:
    """Without need, there is no root type: some engines take only flat types."""
    domain = task.domain
    actions = domain.actions.values()
    signatures = [*domain.predicates.values(), *domain.functions.values(), *(a.parameters for a in actions)]
    signatures += [effect.variables for action in actions for effect in action.effects]
    if task.objects:
        expressions = (task.problem.goal, *(e for action in actions for e in action.expressions()))
        parts = [part for expression in expressions for part in walk(expression)]
        signatures += [part.variables for part in parts if isinstance(part, Forall | Exists)]
    return ("object",) in {*task.objects.values(), *(p.types for signature in signatures for p in signature)}

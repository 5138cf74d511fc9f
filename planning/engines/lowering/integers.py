"""Whole numbers, for engines that have no others. Times are rounded; the scheduler makes them exact again."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from math import ceil, lcm

from planning.engines.lowering.rewriting import Unsuited, fresh, linear, sum_of, with_actions
from planning.model.domain import Action, DurationBound, Effect, Timed, Update
from planning.model.expression import (
    And,
    Arithmetic,
    Compare,
    Condition,
    Fluent,
    Number,
    Or,
    Quantity,
    reads,
    walk,
)
from planning.model.ground import bind_quantity, extensions
from planning.model.task import Task
from planning.simulation.state import State, Undefined

MAX_TICKS = 20_000
"""The longest duration, or latest timed literal, after scaling. It keeps sums of them within 32 bits."""

MAX_UNITS = 1_000_000
"""The same for the values of fluents."""


def with_whole_times(task: Task) -> tuple[Task, Fraction]:
    """The task with its times multiplied by a scale, and that scale.

    Each duration becomes a number or an entry in a table. One that hangs on the state is read in the initial state.
    """
    initial, names = State.initial(task), fresh(task, "ticks")
    functions = dict(task.domain.functions)
    table: dict[Fluent, Fraction] = {}

    def tabulated(action: Action, limit: Quantity) -> Quantity:
        if isinstance(limit, Number):
            return limit
        terms = {term for variable in reads(limit) for term in variable.args}
        name, parameters = next(names), tuple(p for p in action.parameters if p.name in terms)
        functions[name] = parameters
        for binding in extensions(task, {}, parameters):
            entry = Fluent(name, tuple(binding.values()))
            table[entry] = Fraction(1)
            with suppress(Undefined):
                table[entry] = initial.value(bind_quantity(limit, binding))
        return Fluent(name, tuple(p.name for p in parameters))

    limits = {
        a.name: [(b, tabulated(a, b.limit)) for b in a.duration or ()] for a in task.domain.actions.values()
    }
    numbers = [limit.value for own in limits.values() for _, limit in own if isinstance(limit, Number)]
    scale = _scale([*numbers, *table.values(), *(timed.time for timed in task.problem.timed)], MAX_TICKS)

    def ticks(time: Fraction) -> Fraction:
        return Fraction(max(1, ceil(time * scale)))

    def scaled(action: Action) -> Action:
        bounds = (
            DurationBound(bound.operator, Number(ticks(limit.value)) if isinstance(limit, Number) else limit)
            for bound, limit in limits[action.name]
        )
        return replace(action, duration=tuple(bounds)) if action.durative else action

    lowered = replace(task, domain=replace(task.domain, functions=functions))
    return with_actions(lowered, map(scaled, task.domain.actions.values())).with_problem(
        values={**task.problem.values, **{entry: ticks(time) for entry, time in table.items()}},
        timed=tuple(timed._replace(time=ticks(timed.time)) for timed in task.problem.timed),
    ), scale


def _scale(numbers: Iterable[Fraction], most: int) -> Fraction:
    """What makes the numbers whole, or else the greatest power of ten that keeps them all under `most`."""
    distinct = set(numbers)
    exact, largest = lcm(*(n.denominator for n in distinct)), max(map(abs, distinct), default=0)
    if largest * exact <= most:
        return Fraction(exact)
    scale = Fraction(10**12)
    while largest * scale > most:
        scale /= 10
    return scale


def with_whole_values(task: Task) -> Task:
    """A ground task with its fluents counted in a unit so small that all amounts are whole, or nearly."""
    actions = task.domain.actions.values()
    parts = (p for e in (task.problem.goal, *(e for a in actions for e in a.expressions())) for p in walk(e))
    quantities: list[Quantity] = [Arithmetic("-", (p.left, p.right)) for p in parts if isinstance(p, Compare)]
    quantities += [e.change.amount for a in actions for e in a.effects if isinstance(e.change, Update)]
    constants = (_terms(quantity).get(None, Fraction(0)) for quantity in quantities)
    scale = _scale([*constants, *task.problem.values.values()], MAX_UNITS)

    def whole(quantity: Quantity, factor: int = 1) -> Quantity:
        terms = {fluent: weight * factor for fluent, weight in _terms(quantity).items()}
        terms[None] = Fraction(round(terms.get(None, 0) * scale))
        if any(weight.denominator > 1 for weight in terms.values()):
            raise Unsuited("an effect takes a fraction of a fluent")
        return sum_of(terms)

    def condition(old: Condition) -> Condition:
        if isinstance(old, Compare):
            weights = (w for side in (old.left, old.right) for fluent, w in _terms(side).items() if fluent)
            factor = lcm(*(weight.denominator for weight in weights))
            return Compare(old.operator, whole(old.left, factor), whole(old.right, factor))
        return type(old)(tuple(map(condition, old.operands))) if isinstance(old, And | Or) else old

    def effect(old: Effect) -> Effect:
        change = old.change
        if not isinstance(change, Update):
            return old
        if change.operator.startswith("scale"):
            raise Unsuited("an effect scales a fluent")
        return replace(old, change=replace(change, amount=whole(change.amount)))

    def lowered(action: Action) -> Action:
        conditions = tuple(Timed(timed.moment, condition(timed.condition)) for timed in action.conditions)
        return replace(action, conditions=conditions, effects=tuple(map(effect, action.effects)))

    values = {fluent: Fraction(round(value * scale)) for fluent, value in task.problem.values.items()}
    return with_actions(task, map(lowered, actions)).with_problem(
        values=values, goal=condition(task.problem.goal)
    )


def _terms(quantity: Quantity) -> dict[Fluent | None, Fraction]:
    if (terms := linear(quantity)) is None:
        raise Unsuited("a quantity is not linear")
    return terms

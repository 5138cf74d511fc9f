"""Whole numbers, for engines that support no others. Times are rounded, and rescheduling makes them exact again."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from math import ceil, lcm
from typing import cast

from planning.engines.lowering.bookkeeping import Bookkeeping
from planning.engines.lowering.rewriting import Terms, UnsupportedTask, linear, sum_of
from planning.model.domain import Action, DurationBound, Effect, Update
from planning.model.editing import map_actions, subexpressions, with_tests
from planning.model.expression import (
    Arithmetic,
    Compare,
    Condition,
    Fluent,
    Number,
    Quantity,
    TimeTerm,
    reads,
    walk,
    with_parts,
)
from planning.model.graphs import closure, components
from planning.model.ground import bind_quantity, extensions
from planning.model.task import Task
from planning.simulation.state import State, Undefined

MAX_TICKS = 20_000
"""The longest duration, or latest timed literal, after scaling. It keeps sums of them within 32 bits."""

MAX_UNITS = 1_000_000
"""The largest value of a fluent after scaling."""

_SMALL = 1000
"""Numbers of up to this many units are counted exactly, even if the task also has far larger numbers."""


def counts_in_whole_numbers(task: Task) -> bool:
    """Whether all that the task compares is made from moderate whole numbers, by adding and multiplying."""
    tests = [part for part in subexpressions(task) if isinstance(part, Compare)]
    updates = [update for action in task.domain.actions.values() for update in action.updates]
    # A function matters if it is compared, or if its value flows into one that is. A mere total cost does not.
    sources: dict[str, set[str]] = defaultdict(set)
    for update in updates:
        sources[update.fluent.name].update(variable.name for variable in reads(update.amount))
    tested = closure((variable.name for variable in reads(*tests)), sources.__getitem__)
    updates = [update for update in updates if update.fluent.name in tested]
    parts = list(walk(*tests, *(update.amount for update in updates)))
    numbers = [value for fluent, value in task.problem.values.items() if fluent.name in tested]
    numbers += (part.value for part in parts if isinstance(part, Number))
    return (
        all(number.denominator == 1 and abs(number) <= MAX_UNITS for number in numbers)
        and not any(
            isinstance(p, TimeTerm) or (isinstance(p, Arithmetic) and p.operator == "/") for p in parts
        )
        and not any(update.operator == "scale-down" for update in updates)
    )


def with_whole_times(task: Task) -> tuple[Task, Fraction]:
    """The task with its times multiplied by a scale, and that scale.

    Each duration becomes a number or an entry in a table. A duration that depends on the state is read in the
    initial state.
    """
    initial, extra = State.initial(task), Bookkeeping(task, "ticks")
    table: dict[Fluent, Fraction] = {}

    def tabulated(action: Action, limit: Quantity) -> Quantity:
        if isinstance(limit, Number):
            return limit
        terms = {term for variable in reads(limit) for term in variable.args}
        parameters = tuple(p for p in action.parameters if p.name in terms)
        fluent = extra.fluent(parameters)
        for binding in extensions(task, {}, parameters):
            entry = Fluent(fluent.name, tuple(binding.values()))
            # An undefined duration gets any value, since `with_defined_fluents` keeps its call out of every plan.
            table[entry] = Fraction(1)
            with suppress(Undefined):
                table[entry] = initial.value(bind_quantity(limit, binding))
        return fluent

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

    return extra.added_to(map_actions(task, scaled)).with_problem(
        values={**task.problem.values, **{entry: ticks(time) for entry, time in table.items()}},
        timed=tuple(timed._replace(time=ticks(timed.time)) for timed in task.problem.timed),
    ), scale


def _scale(numbers: Iterable[Fraction], most: int) -> Fraction:
    """The factor that makes the numbers whole, or else the greatest power of ten that keeps them all under `most`."""
    distinct = set(numbers)
    exact, largest = lcm(*(n.denominator for n in distinct)), max(map(abs, distinct), default=0)
    if largest * exact <= most:
        return Fraction(exact)
    scale = Fraction(10**12)
    while largest * scale > most:
        scale /= 10
    return scale


@dataclass(frozen=True)
class _Unit:
    """How a group of fluents is counted in whole numbers.

    Numbers are multiplied by `scale`, but small numbers by `fine` if that gives more. A fluent that is in `origins`
    is counted from that value.
    """

    scale: Fraction
    fine: Fraction = Fraction(0)
    origins: Terms = field(default_factory=dict)

    def count(self, number: Fraction) -> Fraction:
        size = max(abs(number) * self.scale, min(abs(number) * self.fine, Fraction(_SMALL)))
        return Fraction(round(size if number > 0 else -size))

    def constant(self, terms: Terms) -> Fraction:
        """The constant part of a sum, once its fluents are counted from their origins."""
        return terms.get(None, Fraction(0)) + sum(w * self.origins.get(f, 0) for f, w in terms.items() if f)


def with_whole_values(task: Task) -> Task:
    """A ground task with its fluents counted in units so small that all amounts are whole, or nearly.

    Fluents share a unit only if they are compared or added. No amount is rounded to zero.
    """
    units = _units(task)

    def unit_of(terms: Terms) -> _Unit:
        return next((units[fluent] for fluent in terms if fluent), _Unit(Fraction(1), Fraction(_SMALL)))

    def condition(old: Condition) -> Condition:
        if isinstance(old, Compare):
            # Both sides are multiplied until their weights are whole, and the constants all go to the right.
            sides = [{f: w for f, w in _terms(side).items() if f} for side in (old.left, old.right)]
            factor = lcm(*(weight.denominator for side in sides for weight in side.values()))
            left, right = (cast(Terms, {f: w * factor for f, w in side.items()}) for side in sides)
            unit = unit_of(difference := _difference(old))
            right[None] = unit.count(-unit.constant(difference) * factor)
            return Compare(old.operator, sum_of(left), sum_of(right))
        return with_parts(old, condition)

    def effect(old: Effect) -> Effect:
        change = old.change
        if not isinstance(change, Update):
            return old
        if change.operator.startswith("scale"):
            raise UnsupportedTask("an effect scales a fluent")
        unit, terms = units[change.fluent], _terms(change.amount)
        if any(weight.denominator > 1 for fluent, weight in terms.items() if fluent):
            raise UnsupportedTask("an effect takes a fraction of a fluent")
        amount = sum_of({**terms, None: unit.count(unit.constant(_change(change)))})
        return replace(old, change=replace(change, amount=amount))

    def lowered(action: Action) -> Action:
        return with_tests(replace(action, effects=tuple(map(effect, action.effects))), condition)

    values = {f: units[f].count(v - units[f].origins.get(f, 0)) for f, v in task.problem.values.items()}
    return map_actions(task, lowered).with_problem(values=values, goal=condition(task.problem.goal))


def _units(task: Task) -> dict[Fluent, _Unit]:
    """The unit of each fluent. Fluents that appear in the same sum are in one group, and share a unit."""
    values, sums = task.problem.values, [terms for terms in _sums(task) if any(terms)]
    groups = components([*([fluent] for fluent in values), *([f for f in terms if f] for terms in sums)])
    sums_of: dict[frozenset[Fluent], list[Terms]] = defaultdict(list)
    for terms in sums:
        sums_of[groups[next(filter(None, terms))]].append(terms)
    units: dict[Fluent, _Unit] = {}
    for group in set(groups.values()):
        units |= dict.fromkeys(group, _unit(sums_of[group], {f: values[f] for f in group if f in values}))
    return units


def _unit(sums: Sequence[Terms], values: Terms) -> _Unit:
    """The unit of one group of fluents.

    If a single scale would round some number to zero, the fluents are counted from their initial values, and small
    numbers get a finer scale.
    """
    numbers = [*(terms.get(None, Fraction(0)) for terms in sums), *values.values()]
    scale = _scale(numbers, MAX_UNITS)
    if all(round(number * scale) for number in numbers if number):
        return _Unit(scale)
    numbers = list(map(_Unit(scale, origins=values).constant, sums))
    scale = _scale(numbers, MAX_UNITS)
    small = [number for number in numbers if number and abs(number) * scale < 1]
    return _Unit(scale, Fraction(lcm(*(number.denominator for number in small))), values)


def _sums(task: Task) -> Iterator[Terms]:
    """Each comparison and each numeric effect as a sum of all the fluents that it relates."""
    yield from (_difference(part) for part in subexpressions(task) if isinstance(part, Compare))
    yield from (_change(update) for action in task.domain.actions.values() for update in action.updates)


def _difference(comparison: Compare) -> Terms:
    """The left side minus the right side."""
    return _terms(Arithmetic("-", (comparison.left, comparison.right)))


def _change(update: Update) -> Terms:
    """By how much the update moves its fluent, up or down."""
    if update.operator == "assign":
        return _terms(Arithmetic("-", (update.amount, update.fluent)))
    return {update.fluent: Fraction(0), **_terms(update.amount)}


def _terms(quantity: Quantity) -> Terms:
    if (terms := linear(quantity)) is None:
        raise UnsupportedTask("a quantity is not linear")
    return terms

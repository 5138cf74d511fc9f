"""How to get a good plan for each value from engines that optimise nothing: ask for better than the best."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from math import inf
from typing import NamedTuple

from planning.model.expression import FALSE, TRUE, Compare, Condition, Not, Number, conjunction
from planning.model.ground import instantiate
from planning.model.norm import Value
from planning.simulation.run import Run
from planning.simulation.state import Undefined

_MARGIN = Fraction(1, 1000)


class _Standing(NamedTuple):
    """A plan's mark on one criterion, lower being better, and the goals that ask to equal it and to beat it."""

    mark: Fraction | float
    equal: Condition
    beat: Condition


def wishes(runs: Sequence[Run], values: Sequence[Value]) -> Iterator[Condition]:
    """Goals that only a better plan than these meets: better on all the values in their order, or on one.

    In them `(total-time)` is the sum of the durations, which an engine can count as it goes.
    """
    for ranked in dict.fromkeys([tuple(values), *((value,) for value in values)]):
        best = min((_standings(run, ranked) for run in runs), key=lambda own: [s.mark for s in own])
        for position, standing in enumerate(best):
            if standing.beat != FALSE:
                yield conjunction([*(earlier.equal for earlier in best[:position]), standing.beat])


def _standings(run: Run, values: Sequence[Value]) -> list[_Standing]:
    """In the order of `score`."""
    work = sum((step.duration or Fraction(0) for step in run.plan.steps), Fraction(0))
    judged = [value for value in values if value.promoted_if or value.demoted_if]
    first = [(_status if value in judged else _measure)(run, value, work) for value in values]
    return first + [_measure(run, value, work) for value in judged]


def _status(run: Run, value: Value, work: Fraction) -> _Standing:
    promoted, demoted = (instantiate(run.task, c or FALSE, {}) for c in (value.promoted_if, value.demoted_if))
    spared = TRUE if demoted == FALSE else Not(demoted)
    if run.final.holds(demoted, work):
        return _Standing(2, TRUE, spared)
    best = FALSE if promoted == FALSE else conjunction([promoted, spared])
    return _Standing(0, best, FALSE) if run.final.holds(promoted, work) else _Standing(1, spared, best)


def _measure(run: Run, value: Value, work: Fraction) -> _Standing:
    if value.measure:
        quantity, sign = value.measure.quantity, 1 if value.measure.direction == "minimize" else -1
        with suppress(Undefined):
            amount, symbol = run.final.value(quantity, work), "<=" if sign > 0 else ">="
            # Round bounds keep an engine's fractions short.
            bounds = (Number(round(amount + sign * margin, 4)) for margin in (_MARGIN / 2, -_MARGIN))
            return _Standing(sign * amount, *(Compare(symbol, quantity, bound) for bound in bounds))
    return _Standing(inf, TRUE, FALSE)

"""Ground conditions and effects as rows, with all that never changes worked out."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import inf
from typing import TypeAlias

from planning.choosing.tables import (
    ADD,
    DURATION,
    FIRST_VARIABLE,
    GAP,
    GUARD,
    NEED,
    NEVER,
    PAY,
    READ,
    SET,
    TINY,
    WINDOW,
)
from planning.engines.lowering.rewriting import UnsupportedTask
from planning.model.domain import IS_VIOLATED, Effect, Moment, Update, target
from planning.model.expression import (
    Arithmetic,
    Atom,
    Compare,
    Condition,
    Derived,
    Fluent,
    Number,
    Quantity,
    TimeTerm,
    Variable,
    branches,
    conjuncts,
    reads,
)
from planning.model.task import Task
from planning.reachability import reachable
from planning.simulation.state import Undefined

Terms: TypeAlias = tuple[tuple[int, float], ...]
Sum: TypeAlias = dict[int | None, float]
"""The weight of each variable in a linear sum. The key None has the constant."""

_MOST_CLAUSES = 256
_SPANS = {Moment.START: (0, 0), Moment.THROUGHOUT: (0, 1), Moment.END: (1, 1)}


@dataclass(eq=False, slots=True)
class Row:
    """A row as in `tables.ROW`. Many steps share one row, so a change to it reaches them all.

    A `plain` row is a whole condition, or an unconditional effect, on its variable alone.
    """

    kind: int
    variable: int = NEVER
    low: float = -inf
    high: float = inf
    first: int = 0
    last: int = 0
    terms: Terms = ()
    negated: bool = False
    more: bool = False
    plain: bool = False
    windows: tuple[tuple[float, float], ...] = ()


_Test: TypeAlias = tuple[int, float, float, Terms, bool]
"""A variable, its range, the terms that are added to it, and whether the test is negated."""


class NotLinear(UnsupportedTask):
    """A quantity is not a weighted sum, or a condition has too many cases."""


class ReadsClock(Exception):
    """An expression reads a variable that only the clock changes, and no time is given."""


class RowMaker:
    """Makes the rows of one task, and numbers the variables that they use.

    If `now` is set, each variable that only the clock changes has the value that it has from that time on.
    """

    def __init__(self, task: Task) -> None:
        self.task, self._found = task, reachable(task)
        self.numbers: dict[Variable | TimeTerm, int] = {}
        self.weights: Mapping[int | None, float] = {}
        """The weight of each variable in the metric."""
        self.now: Fraction | None = None

    def number(self, variable: Variable | TimeTerm) -> int:
        return self.numbers.setdefault(variable, FIRST_VARIABLE + len(self.numbers))

    def condition(self, condition: Condition, moment: Moment) -> list[Row] | None:
        """The rows of a condition, or None if it can never hold."""
        rows = []
        for part in conjuncts(condition):
            timed = [v for v in reads(part) if v in self.task.timelines] if self.task.timelines else []
            if timed and self.now is None:
                try:
                    rows.append(self.window(self._open_times(part, timed), moment))
                except ReadsClock:
                    # Steps change the variable too. Only for a single fact can the two be kept apart.
                    if any(map(self.task.has_windows, timed)):
                        raise
                else:
                    if not rows[-1].windows:
                        return None
                    if all(map(self.task.has_windows, timed)):
                        continue
            clauses = self._clauses(part, True)
            if [] in clauses:
                return None
            rows += self._tests(NEED, clauses, moment)
        return rows

    def window(self, spans: list[tuple[float, float]], moment: Moment) -> Row:
        """A start or an end must keep a gap from the timed changes that it reads. An invariant need not."""
        gap = 0 if moment is Moment.THROUGHOUT else GAP
        windows = tuple((opens + gap, closes - gap) for opens, closes in spans)
        return Row(WINDOW, NEVER, -inf, inf, *_SPANS[moment], windows=windows)

    def spans(self, variables: list[Variable]) -> Iterator[tuple[float, float]]:
        """The stretches of time between the variables' timed changes. During each, `now` is in that stretch."""
        times = sorted({timed.time for variable in variables for timed in self.task.timelines[variable]})
        try:
            for opens, closes in zip([Fraction(-1), *times], [*map(float, times), inf], strict=True):
                self.now = opens
                yield float(opens), closes
        finally:
            self.now = None

    def _open_times(self, condition: Condition, timed: list[Variable]) -> list[tuple[float, float]]:
        """The windows in which the timed changes alone let the condition hold."""
        if len(reads(condition)) > 1 and not all(map(self.task.has_windows, timed)):
            raise ReadsClock
        windows: list[tuple[float, float]] = []
        for opens, closes in self.spans(timed):
            clauses = self._clauses(condition, True, clock_alone=True)
            if clauses and [] not in clauses:
                self.now = None
                raise ReadsClock
            if not clauses:
                joins = bool(windows) and windows[-1][1] == opens
                windows.append((windows.pop()[0] if joins else opens, closes))
        return windows

    def effect(self, effect: Effect) -> list[Row]:
        """The rows of a ground effect. An update of the metric is also paid for."""
        moment, change = effect.moment, effect.change
        clauses = [clause for guard in effect.guards for clause in self._clauses(guard.condition, True)]
        if [] in clauses:
            return []
        guards = self._tests(GUARD, clauses, moment)
        variable, span = self.number(target(change)), _SPANS[moment]
        if not isinstance(change, Update):
            holds = float(isinstance(change, Atom))
            return [*guards, Row(SET, variable, holds, holds, *span, plain=not guards)]
        quantity = change.amount if change.additive else change.result(change.fluent)
        if moment is Moment.THROUGHOUT:
            quantity = Arithmetic("*", (quantity, TimeTerm.DURATION))
        amount = _scaled(self.sum(quantity), -1 if change.operator == "decrease" else 1)
        rows = self.reading(amount, moment)
        if weight := self.weights.get(variable):
            paid = amount if change.additive else _added(amount, {variable: -1})
            rows += [*guards, _amount_row(PAY, NEVER, _scaled(paid, weight), span, not guards)]
        return [
            *rows,
            *guards,
            _amount_row(ADD if change.additive else SET, variable, amount, span, not guards),
        ]

    def reading(self, amount: Sum, moment: Moment) -> list[Row]:
        return [Row(READ, v, -inf, inf, *_SPANS[moment]) for v in amount if v is not None and v != DURATION]

    def sum(self, quantity: Quantity) -> Sum:
        """Raises `Undefined` if the quantity never has a value."""
        if isinstance(quantity, Number):
            return {None: float(quantity.value)}
        if isinstance(quantity, TimeTerm):
            return {DURATION if quantity is TimeTerm.DURATION else self.number(quantity): 1}
        if isinstance(quantity, Fluent):
            if self.task.has_windows(quantity):
                value = self._timed_value(quantity)
            elif quantity in self._found.changed or quantity.name == IS_VIOLATED:
                return {self.number(quantity): 1}
            else:
                value = self.task.problem.values.get(quantity)
            if value is None:
                raise Undefined
            return {None: float(value)}
        total, *others = map(self.sum, quantity.operands)
        for other in others:
            if quantity.operator in "+-":
                total = _added(total, _scaled(other, -1) if quantity.operator == "-" else other)
            elif quantity.operator == "*" and total.keys() == {None}:
                total = _scaled(other, total[None])
            elif other.keys() != {None}:
                raise NotLinear(f"{quantity} is not linear")
            elif quantity.operator == "/" and not other[None]:
                raise Undefined
            else:
                total = _scaled(total, other[None] if quantity.operator == "*" else 1 / other[None])
        return total if others else _scaled(total, -1)

    def _timed_value(self, variable: Variable) -> Fraction | bool | None:
        if self.now is None:
            raise ReadsClock
        past = [timed.value for timed in self.task.timelines[variable] if timed.time <= self.now]
        problem = self.task.problem
        first = problem.values.get(variable) if isinstance(variable, Fluent) else variable in problem.facts
        return past[-1] if past else first

    def _clauses(self, condition: Condition, truth: bool, clock_alone: bool = False) -> list[list[_Test]]:
        """The conjunctive normal form: each clause needs one of its tests. So an empty clause can never hold."""
        if isinstance(condition, Atom):
            found = self._found
            if self.task.has_windows(condition) or (clock_alone and condition in self.task.timelines):
                holds = bool(self._timed_value(condition))
            elif found.possible(condition) and found.possible(condition, False):
                return [[(self.number(condition), float(truth), float(truth), (), False)]]
            else:
                holds = found.possible(condition)
            return [] if holds == truth else [[]]
        if isinstance(condition, Compare):
            return self._comparison(condition, truth)
        if isinstance(condition, Derived):
            if (unfolded := condition.unfolded) is not None:
                return self._clauses(unfolded, truth, clock_alone)
            if self._found.possible(condition) and self._found.possible(condition, False):
                raise NotLinear(f"{condition} is recursive")
            return [] if self._found.possible(condition, truth) else [[]]
        needs_all, parts = branches(condition, truth)
        clauses: list[list[_Test]] = [] if needs_all else [[]]
        for part, wanted in parts:
            own = self._clauses(part, wanted, clock_alone)
            clauses = clauses + own if needs_all else [one + other for one in clauses for other in own]
            if not needs_all and len(clauses) > _MOST_CLAUSES:
                raise NotLinear("a condition has too many cases")
            if not needs_all and not clauses:
                break
        return clauses

    def _comparison(self, comparison: Compare, truth: bool) -> list[list[_Test]]:
        try:
            difference = _added(self.sum(comparison.left), _scaled(self.sum(comparison.right), -1))
        except Undefined:
            return [[]]
        symbol = comparison.operator
        if not truth and symbol != "=":
            symbol, truth = {"<": ">=", "<=": ">", ">=": "<", ">": "<="}[symbol], True
        strict = 0 if "=" in symbol else 10 * TINY
        low, high = -inf if "<" in symbol else strict, inf if ">" in symbol else -strict
        constant = difference.pop(None, 0)
        weights = {variable: w for variable, w in difference.items() if variable is not None and w}
        if not weights:
            return [] if (low - TINY <= constant <= high + TINY) == truth else [[]]
        # The test is written as a range for one of its variables.
        main = max(weights)
        factor = weights.pop(main)
        low, high = sorted(((low - constant) / factor, (high - constant) / factor))
        return [[(main, low, high, tuple((v, w / factor) for v, w in weights.items()), not truth)]]

    def _tests(self, kind: int, clauses: list[list[_Test]], moment: Moment) -> list[Row]:
        rows = []
        for clause in clauses:
            rows += self.reading({v: w for *_, terms, _ in clause for v, w in terms}, moment)
            for count, (variable, low, high, terms, negated) in enumerate(clause, 1):
                plain = kind == NEED and len(clause) == 1 and not terms and not negated
                first, last = _SPANS[moment]
                rows.append(
                    Row(kind, variable, low, high, first, last, terms, negated, count < len(clause), plain)
                )
        return rows


def terms_of(amount: Sum) -> Terms:
    return tuple((variable, weight) for variable, weight in amount.items() if variable is not None and weight)


def _amount_row(kind: int, variable: int, amount: Sum, span: tuple[int, int], is_certain: bool) -> Row:
    constant, terms = amount.get(None, 0), terms_of(amount)
    return Row(kind, variable, constant, constant, *span, terms, plain=is_certain and not terms)


def _scaled(amount: Sum, factor: float) -> Sum:
    return {variable: weight * factor for variable, weight in amount.items()}


def _added(first: Sum, second: Sum) -> Sum:
    return {variable: first.get(variable, 0) + second.get(variable, 0) for variable in first | second}

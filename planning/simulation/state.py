"""States, and what holds in them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from operator import add, eq, ge, gt, le, lt, mul, sub, truediv
from typing import Any

from planning.errors import UsageError
from planning.model.domain import UPDATE_SYMBOLS, Update
from planning.model.expression import (
    And,
    Atom,
    Compare,
    Condition,
    Derived,
    Fluent,
    Imply,
    Not,
    Number,
    Or,
    Quantity,
    TimeTerm,
    branches,
)
from planning.model.problem import TimedChange, TimedValue
from planning.model.task import Task

MAX_DIGITS = 1000
_MAX_BITS = MAX_DIGITS * 10 // 3

COMPARE: dict[str, Callable[[Fraction, Fraction], bool]] = {"<": lt, "<=": le, "=": eq, ">=": ge, ">": gt}
_OPERATE: dict[str, Callable[[Fraction, Fraction], Fraction]] = {"+": add, "-": sub, "*": mul, "/": truediv}


class Undefined(Exception):
    """A quantity has no value: it reads an undefined fluent, or divides by zero."""


def limited(value: Fraction, of: Quantity) -> Fraction:
    """The value itself. Raises `UsageError` if the value has too many digits."""
    numerator, denominator = value.as_integer_ratio()
    if numerator.bit_length() + denominator.bit_length() > _MAX_BITS:
        raise UsageError(f"The exact value of {str(of)[:80]} is over the limit of {MAX_DIGITS} digits.")
    return value


@dataclass(slots=True)
class State:
    """The facts that hold and the values of the defined fluents.

    The methods take ground expressions. `clock` is the value of `?duration` or `(total-time)`, whichever the
    expression uses.
    """

    facts: set[Atom]
    values: dict[Fluent, Fraction]

    @classmethod
    def initial(cls, task: Task) -> "State":
        return cls(set(task.problem.facts), dict(task.problem.values))

    def copy(self) -> "State":
        return State(set(self.facts), dict(self.values))

    def put(self, timed: TimedChange) -> None:
        """Apply a timed literal or a timed value."""
        if isinstance(timed, TimedValue):
            self.values[timed.fluent] = timed.value
        else:
            (self.facts.add if timed.holds else self.facts.discard)(timed.fact)

    def value(self, quantity: Quantity, clock: Fraction | None = None) -> Fraction:
        """The value of the quantity. Raises `Undefined` if it has none."""
        if isinstance(quantity, Fluent):
            if (found := self.values.get(quantity)) is None:
                raise Undefined(f"{quantity} has no value")
            return found
        if isinstance(quantity, Number):
            return quantity.value
        if isinstance(quantity, TimeTerm):
            if clock is None:
                raise Undefined(f"{quantity} has no value")
            return clock
        operands = [self.value(operand, clock) for operand in quantity.operands]
        result, operate = operands[0], _OPERATE[quantity.operator]
        try:
            for operand in operands[1:]:
                result = limited(operate(result, operand), quantity)
        except ZeroDivisionError:
            raise Undefined(f"{quantity} divides by zero") from None
        return -result if len(operands) == 1 else result

    def updated(self, update: Update, amount: Fraction) -> Fraction:
        """The fluent's value after an update by this amount."""
        try:
            symbol = UPDATE_SYMBOLS.get(update.operator)
            result = _OPERATE[symbol](self.value(update.fluent), amount) if symbol else amount
        except ZeroDivisionError:
            raise Undefined(f"{update} divides by zero") from None
        return limited(result, update.fluent)

    def holds(self, condition: Condition, clock: Fraction | None = None) -> bool | None:
        """True or False, or None if the answer depends on an undefined quantity. Only True meets a condition."""
        if isinstance(condition, Atom):
            return condition in self.facts
        match condition:
            case Compare(symbol, left, right):
                try:
                    return COMPARE[symbol](self.value(left, clock), self.value(right, clock))
                except Undefined:
                    return None
            case Not(operand):
                truth = self.holds(operand, clock)
                return None if truth is None else not truth
            case Imply(premise, conclusion):
                if (given := self.holds(premise, clock)) is False:
                    return True
                then = self.holds(conclusion, clock)
                return then if given or then else None
            case And(operands) | Or(operands):
                decisive = isinstance(condition, Or)
                result: bool | None = not decisive
                for operand in operands:
                    truth = self.holds(operand, clock)
                    if truth is decisive:
                        return truth
                    if truth is None:
                        result = None
                return result
            case Derived():
                return _Deriving(self).holds(condition)
        raise AssertionError(f"{condition} is not ground")

    def deciding(self, condition: Condition, clock: Fraction | None = None) -> Iterator[Atom | Compare]:
        """The basic facts and comparisons that give the condition the truth value that it has."""
        if isinstance(condition, Atom | Compare):
            yield condition
        elif isinstance(condition, Derived):
            yield from _Deriving(self).beneath(condition)
        else:
            # One branch decides if it meets a disjunction, or fails a conjunction. Otherwise all of them count.
            needs_all, parts = branches(condition, True)
            enough = (part for part, truth in parts if self.holds(part, clock) is (truth != needs_all))
            for part in list(islice(enough, 1)) or [part for part, _ in parts]:
                yield from self.deciding(part, clock)


class _Deriving(State):
    """A state that works out derived facts: the least set of them that is closed under the rules.

    Only the facts that a question needs are looked at. In a cycle of rules a fact counts as false until it is derived,
    and the facts that have asked for it are then tried again. That is enough, since no cycle has a negation.
    """

    def __init__(self, state: State) -> None:
        super().__init__(state.facts, state.values)
        self._reasons: dict[Derived, list[Atom | Compare | Derived]] = {}
        """For each fact that holds, what made its rule apply. Those reasons held before the fact did."""
        self._askers: dict[Derived, dict[Derived, None]] = {}
        self._pending: list[Derived] = []
        self._current: Derived | None = None

    def holds(self, condition: Condition, clock: Fraction | None = None) -> bool | None:
        if not isinstance(condition, Derived):
            return super().holds(condition, clock)
        current, is_new = self._current, condition not in self._askers
        askers = self._askers.setdefault(condition, {})
        if current and current.fact.name in condition.rules.cycle(condition.fact):
            # Within a cycle, the fact waits for its turn. If it is derived then, the asker is tried again.
            askers[current] = None
            if is_new:
                self._pending.append(condition)
        elif is_new:
            self._solve(condition)
        return condition in self._reasons

    def _solve(self, wanted: Derived) -> None:
        """Work out the fact and those of its cycle that it needs. This may happen in the middle of another cycle."""
        outer = self._current, self._pending
        self._pending = [wanted]
        for derived in self._pending:
            self._current, body = derived, derived.rules.body(derived.fact)
            if derived not in self._reasons and self.holds(body):
                self._reasons[derived] = list(self.deciding(body))
                self._pending += self._askers[derived]
        self._current, self._pending = outer

    def deciding(self, condition: Condition, clock: Fraction | None = None) -> Iterator[Any]:
        """Like `State.deciding`, but it stops at a derived fact."""
        return iter([condition]) if isinstance(condition, Derived) else super().deciding(condition, clock)

    def beneath(self, wanted: Derived) -> Iterator[Atom | Compare]:
        """The leaves of one derivation of a true fact, or something that blocks every derivation of a false one."""
        pending: list[Atom | Compare | Derived] = [wanted]
        seen = set(pending)
        for part in pending:
            if not isinstance(part, Derived):
                yield part
                continue
            reasons = self._reasons[part] if self.holds(part) else self.deciding(part.rules.body(part.fact))
            pending += (new := [reason for reason in dict.fromkeys(reasons) if reason not in seen])
            seen.update(new)

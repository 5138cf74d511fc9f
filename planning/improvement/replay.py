"""A quick test of a change to a plan, which spares most simulations. The simulator still has the last word.

It follows only the facts that steps need, and the stocks: fluents that steps change by fixed amounts.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple, TypeAlias, cast

from planning.engines.lowering.rewriting import Leaf, linear, quantity_with
from planning.model.domain import Moment, Update
from planning.model.expression import (
    Arithmetic,
    Atom,
    Compare,
    Condition,
    Fluent,
    Number,
    Quantity,
    TimeTerm,
    reads,
    walk,
)
from planning.model.ground import GroundAction, Snap, ground_goals
from planning.model.task import Task, is_constant, per_task
from planning.simulation.happenings import Act
from planning.simulation.run import Run
from planning.simulation.state import Undefined

_ROUNDING = 1e-6

_Amounts: TypeAlias = tuple[tuple[Fluent, float], ...]
_Test: TypeAlias = tuple[float, _Amounts]
"""A constant and the weights of some stocks. The test is that their sum is not negative."""


class _Event(NamedTuple):
    """What an event needs and does. A set of facts is an integer, with one bit for each fact."""

    needs: int
    kept: int
    adds: int
    tests: tuple[_Test, ...] = ()
    amounts: _Amounts = ()


class Replay:
    """The events of a valid run, in order. Conditional effects are taken to add all they can, and to delete nothing."""

    def __init__(self, run: Run) -> None:
        self._task = run.task
        self._bits: dict[Atom, int] = {}
        self._initial = 0
        self._events: list[tuple[int, bool, _Event]] = []
        """The step (0 for a timed literal), whether this is its start, and the event."""
        self._added_with: dict[int, frozenset[Atom]] = {}
        """For each step, what all the starts at its moment add. That is in time for its invariants."""
        for happening in run.happenings:
            acts = sorted(happening.acts, key=_is_start)
            added = frozenset[Atom]().union(*(act.adds for act in acts if _is_start(act)))
            for act in acts:
                if (step := act.event.step) and (action := run.actions[step - 1]):
                    self._added_with.setdefault(step, added)
                    event = self._event(step, _is_start(act), action)
                else:
                    event = _Event(0, ~self._mask(act.deletes), self._mask(act.adds))
                self._events.append((step, _is_start(act), event))
        goals = ground_goals(run.task)
        facts = (goal for goal in goals if isinstance(goal, Atom))
        self._goal = _Event(self._mask(facts), -1, 0, tuple(_tests(run.task, goals)))

    def dropped_with(self, changed: Mapping[int, GroundAction | None]) -> set[int] | None:
        """All the steps that have to go if these are replaced or dropped, or None if the goal then fails."""
        dropped = {step for step, action in changed.items() if action is None}
        new = {
            (step, is_start): self._event(step, is_start, action)
            for step, action in changed.items()
            for is_start in (True, False)
            if action
        }
        facts, levels = self._initial, dict(stocks(self._task))
        for step, is_start, event in self._events:
            if step in dropped:
                continue
            needs, kept, adds, tests, amounts = new[step, is_start] if step in changed else event
            if needs & facts != needs or (tests and not _hold(tests, levels)):
                dropped.add(step)
                continue
            facts = facts & kept | adds
            for fluent, amount in amounts:
                levels[fluent] += amount
        return (
            dropped
            if self._goal.needs & facts == self._goal.needs and _hold(self._goal.tests, levels)
            else None
        )

    def _event(self, step: int, is_start: bool, action: GroundAction) -> _Event:
        snap = action.start if is_start or not action.end else action.end
        tests, amounts = _numbers(self._task, snap)
        kept, adds = ~self._mask(snap.deletes), self._mask(snap.possible_adds)
        if not is_start:
            return _Event(0, kept, adds, (), amounts)
        invariants = action.throughout.needs - self._added_with[step] - snap.possible_adds
        return _Event(self._mask(snap.needs | invariants), kept, adds, tests, amounts)

    def _mask(self, facts: Iterable[Atom]) -> int:
        mask = 0
        for fact in facts:
            if fact not in self._bits:
                self._bits[fact] = 1 << len(self._bits)
                self._initial |= self._bits[fact] if fact in self._task.problem.facts else 0
            mask |= self._bits[fact]
        return mask


def _is_start(act: Act) -> bool:
    return bool(act.event.step) and act.event.moment is Moment.START


def _hold(tests: Iterable[_Test], levels: Mapping[Fluent, float]) -> bool:
    for constant, weights in tests:
        terms = [constant, *[weight * levels[fluent] for fluent, weight in weights]]
        if (total := sum(terms)) < 0 and total < -_ROUNDING * max(map(abs, terms)):
            return False
    return True


@per_task
def stocks(task: Task) -> dict[Fluent, float]:
    """The initial level of each stock."""
    domain = task.domain
    updates = [
        (e, e.change) for a in domain.actions.values() for e in a.effects if isinstance(e.change, Update)
    ]
    names = {update.fluent.name for _, update in updates}
    for effect, update in updates:
        varies = TimeTerm.DURATION in walk(update.amount) or not all(
            is_constant(task, v) for v in reads(update.amount)
        )
        if effect.guards or not update.additive or varies:
            names.discard(update.fluent.name)
    names -= domain.continuous | {timed.fluent.name for timed in task.problem.timed_values}
    return {
        f: float(value) for f, value in task.problem.values.items() if f.name in names and abs(value) < 10**15
    }


@per_task
def _numbers(task: Task, snap: Snap) -> tuple[tuple[_Test, ...], _Amounts]:
    """The snap's tests of stocks, and its changes to them."""
    changes = (
        (update, _weights(task, update.amount)) for update in snap.updates if update.fluent in stocks(task)
    )
    amounts = tuple((u.fluent, sum(w.values()) * (1 if u.operator == "increase" else -1)) for u, w in changes)
    return tuple(_tests(task, snap.tests)), amounts


def _tests(task: Task, conditions: Iterable[Condition]) -> Iterator[_Test]:
    for test in conditions:
        if isinstance(test, Compare):
            larger, smaller = (test.right, test.left) if "<" in test.operator else (test.left, test.right)
            weights = _weights(task, Arithmetic("-", (larger, smaller)))
            constant = weights.pop(None, 0)
            if weights and weights.keys() <= stocks(task).keys():
                yield constant, tuple((fluent, weight) for fluent, weight in weights.items() if fluent)


def _weights(task: Task, quantity: Quantity) -> dict[Fluent | None, float]:
    """The weight of each fluent that changes, and the constant under None. It is empty if there is no such sum."""

    def put(leaf: Leaf) -> Quantity:
        assert isinstance(leaf, Fluent | TimeTerm)
        is_fixed = isinstance(leaf, Fluent) and is_constant(task, leaf) and leaf in task.problem.values
        return Number(task.problem.values[cast(Fluent, leaf)]) if is_fixed else leaf

    with suppress(Undefined, OverflowError):
        return {key: float(weight) for key, weight in (linear(quantity_with(quantity, put)) or {}).items()}
    return {}

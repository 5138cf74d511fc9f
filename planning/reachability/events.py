"""Every state that some ground actions can lead to, one start or end at a time, with no clock.

The happenings of a valid plan, taken in order, are a path here. So what no path reaches, no plan reaches. Only the
`known` variables are followed. A condition on any other variable is taken to hold, which only adds paths.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from planning.model.domain import Change, Moment, Update, target
from planning.model.expression import (
    Atom,
    Condition,
    Fluent,
    Not,
    TimeTerm,
    Variable,
    contains,
    is_literal,
    reads,
)
from planning.model.graphs import closure
from planning.model.ground import GroundAction, Snap
from planning.simulation.state import State, Undefined


class CannotFollow(Exception):
    """An effect on a known variable depends on the clock, or on a variable that is not known."""


class Situation(NamedTuple):
    """`facts` has a bit for each fact. `running` has the numbers of the actions that have started and not ended.

    An action that runs twice or more is also in `repeated`. Its copies are not counted, so that the space is finite.
    """

    facts: int
    values: tuple[Fraction | None, ...]
    running: frozenset[int] = frozenset()
    repeated: frozenset[int] = frozenset()


class Test(NamedTuple):
    """Conditions: the bits that must be on, those that must be off, and whatever is not a literal."""

    on: int
    off: int
    others: tuple[Condition, ...]


class _Event(NamedTuple):
    """A start or an end. `slow` has the numeric and conditional effects, each with its guards."""

    test: Test
    adds: int
    deletes: int
    slow: tuple[tuple[Change, tuple[Condition, ...]], ...]

    @property
    def slow_facts(self) -> bool:
        return not all(isinstance(change, Update) for change, _ in self.slow)


class Events:
    """The actions are given by their numbers. `watched` are further conditions that the caller will test."""

    def __init__(
        self,
        initial: State,
        actions: Sequence[GroundAction],
        known: Callable[[Variable], bool],
        watched: Iterable[Condition] = (),
    ) -> None:
        self.actions, self._initial, self._known = actions, initial, known
        self._followed = self._relevant([*watched, *(c for action in actions for c in action.conditions)])
        self._bits = {
            v: 1 << n for n, v in enumerate(sorted(v for v in self._followed if isinstance(v, Atom)))
        }
        self._fluents = sorted(v for v in self._followed if isinstance(v, Fluent))
        if any(not self._followed.isdisjoint(action.throughout.writes) for action in actions):
            raise CannotFollow
        self._starts = [self._event(action.start, Moment.START) for action in actions]
        self._ends = [self._event(action.end, Moment.END) if action.end else None for action in actions]
        self._invariants = [self.test(action.throughout.conditions) for action in actions]
        self.first = Situation(self._mask(initial.facts), tuple(map(initial.values.get, self._fluents)))

    def startable(self, situation: Situation) -> list[int]:
        """The actions whose plain start conditions hold. This is a quick filter, and `after` has the last word."""
        facts = situation.facts
        return [
            n
            for n, ((on, off, _), _, _, _) in enumerate(self._starts)
            if facts & on == on and not facts & off
        ]

    def after(self, situation: Situation, number: int, is_end: bool) -> Iterator[Situation]:
        """What the start or the end of an action leads to. After the end of a repeated one, a copy may still run."""
        event, (_, _, running, repeated) = (self._ends if is_end else self._starts)[number], situation
        if event is None or (is_end and number not in running) or not self.passes(situation, event.test):
            return
        try:
            facts, values = self._applied(situation, event)
        except Undefined:
            return
        if is_end:
            cases = [(running - {number}, repeated - {number}), *[(running, repeated)] * (number in repeated)]
        elif self._ends[number]:
            cases = [(running | {number}, repeated | (running & {number}))]
        else:
            cases = [(running, repeated)]
        for case in cases:
            following = Situation(facts, values, *case)
            if all(self.passes(following, self._invariants[other]) for other in following.running):
                yield following

    def test(self, conditions: Iterable[Condition]) -> Test:
        on, off, others = 0, 0, []
        for condition in filter(self._can_test, conditions):
            if isinstance(condition, Atom) and condition in self._bits:
                on |= self._bits[condition]
            elif isinstance(condition, Not) and condition.operand in self._bits:
                off |= self._bits[condition.operand]
            elif reads(condition) & self._followed or not self._initial.holds(condition):
                others.append(condition)
        return Test(on, off, tuple(others))

    def passes(self, situation: Situation, test: Test) -> bool:
        if situation.facts & test.on != test.on or situation.facts & test.off:
            return False
        return not test.others or all(map(self._state(situation).holds, test.others))

    @property
    def covers_every_plan(self) -> bool:
        """Whether the events of each happening have an order in which no invariant breaks on the way.

        Two steps that start together may each give what the other needs throughout, and then there is no such order.
        Two steps that end together may each take it away.
        """
        protected = [c for a in self.actions for c in a.throughout.conditions if reads(c) & self._followed]
        if not all(map(is_literal, protected)):
            return False
        if not protected:
            return True
        on, off, _ = self.test(protected)
        for start, end, action in zip(self._starts, self._ends, self.actions, strict=True):
            if end and action.throughout.conditions:
                may_give = start.adds & on or start.deletes & off or start.slow_facts
                if may_give or end.deletes & on or end.adds & off or end.slow_facts:
                    return False
        return True

    def _can_test(self, condition: Condition) -> bool:
        if isinstance(condition, Atom):
            return self._known(condition)
        return all(map(self._known, reads(condition))) and not contains(condition, TimeTerm)

    def _relevant(self, conditions: Iterable[Condition]) -> set[Variable]:
        """The variables that change, and that a condition depends on. A bill that only grows is not among them."""
        sources: dict[Variable, set[Variable]] = {}
        for snap in (snap for action in self.actions for snap in action.snaps):
            for variable in snap.writes:
                sources.setdefault(variable, set())
            for update in snap.possible_updates:
                sources[update.fluent] |= reads(update.amount)
            for effect in snap.guarded:
                sources[target(effect.change)] |= reads(*(guard.condition for guard in effect.guards))
        tested = reads(*filter(self._can_test, dict.fromkeys(conditions)))
        relevant = closure(tested, lambda variable: sources.get(variable, ()))
        if not all(map(self._known, relevant)):
            raise CannotFollow
        return relevant & sources.keys()

    def _event(self, snap: Snap, moment: Moment) -> _Event:
        slow: list[tuple[Change, tuple[Condition, ...]]]
        slow = [(update, ()) for update in snap.updates if update.fluent in self._followed]
        for effect in (effect for effect in snap.guarded if target(effect.change) in self._followed):
            if any(
                guard.moment is not moment or contains(guard.condition, TimeTerm) for guard in effect.guards
            ):
                raise CannotFollow
            slow.append((effect.change, tuple(guard.condition for guard in effect.guards)))
        if any(isinstance(change, Update) and contains(change.amount, TimeTerm) for change, _ in slow):
            raise CannotFollow
        return _Event(
            self.test(snap.conditions), self._mask(snap.adds), self._mask(snap.deletes), tuple(slow)
        )

    def _applied(self, situation: Situation, event: _Event) -> tuple[int, tuple[Fraction | None, ...]]:
        adds, deletes, values = event.adds, event.deletes, situation.values
        if event.slow:
            before, after = self._state(situation), State(set(), {})
            after.values = {f: v for f, v in zip(self._fluents, values, strict=True) if v is not None}
            for change, guards in event.slow:
                if not all(map(before.holds, guards)):
                    continue
                if isinstance(change, Update):
                    after.values[change.fluent] = after.updated(change, before.value(change.amount))
                elif isinstance(change, Not):
                    deletes |= self._mask([change.operand])
                else:
                    adds |= self._bits[change]
            values = tuple(map(after.values.get, self._fluents))
        return situation.facts & ~deletes | adds, values

    def _mask(self, facts: Iterable[Condition]) -> int:
        return sum(self._bits.get(fact, 0) for fact in facts if isinstance(fact, Atom))

    def _state(self, situation: Situation) -> State:
        facts = {fact for fact, bit in self._bits.items() if situation.facts & bit}
        values = {f: v for f, v in zip(self._fluents, situation.values, strict=True) if v is not None}
        return State(self._initial.facts.difference(self._bits) | facts, self._initial.values | values)

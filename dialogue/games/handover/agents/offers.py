"""From a ground action to an offer: what others would see of its step, said before there is any plan."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import product
from math import inf, prod
from typing import NamedTuple

from dialogue.games.handover.agents.model import Model
from dialogue.games.handover.agents.work import change_text, rounded, sorted_texts
from dialogue.games.handover.protocol.content import Handover, Offer, Uses
from planning.engines.lowering.rewriting import Leaf, condition_with
from planning.model.domain import Change, Update, reads_duration, target
from planning.model.expression import (
    FALSE,
    TRUE,
    Atom,
    Compare,
    Condition,
    Derived,
    Expression,
    Fluent,
    Not,
    Number,
    Or,
    TimeTerm,
    conjunction,
    conjuncts,
    contains,
    reads,
    walk,
)
from planning.model.ground import GroundAction, Snap
from planning.simulation.state import State, Undefined

_MOST_CASES = 16


class Lengths(NamedTuple):
    """The durations that an action allows in the initial state. They are `fixed` if no step can change them."""

    shortest: Fraction
    longest: Fraction | float
    fixed: bool

    @property
    def least(self) -> Fraction:
        return self.shortest if self.fixed else Fraction(0)


class OfferMaker:
    def __init__(self, model: Model) -> None:
        self._model, self._initial = model, State.initial(model.task)
        self.guessed: set[GroundAction] = set()
        """The actions of which a need or a change depends on something private. Only a whole plan shows those."""

    def cases(self, action: GroundAction) -> list[GroundAction]:
        """The action, once for each way to meet an `or` of something shared and something private.

        Each case has an exact offer, where the action itself could only have a rough one.
        """
        if not action.start.tests and not (action.end and action.end.tests):
            return [action]
        starts, ends = self._cases(action.start), self._cases(action.end) if action.end else [None]
        if not 1 < len(starts) * len(ends) <= _MOST_CASES:
            return [action]
        return [replace(action, start=start, end=end) for start in starts for end in ends]

    def _cases(self, snap: Snap) -> list[Snap]:
        choices = [self._sides(condition) for condition in snap.conditions]
        if not 1 < prod(map(len, choices)) <= _MOST_CASES:
            return [snap]
        found = []
        for chosen in product(*choices):
            conditions = tuple(conjuncts(conjunction(chosen)))
            needs = frozenset(c for c in conditions if isinstance(c, Atom))
            found.append(
                replace(
                    snap,
                    conditions=conditions,
                    needs=needs,
                    tests=tuple(c for c in conditions if c not in needs),
                )
            )
        return found

    def _sides(self, condition: Condition) -> list[Condition]:
        """The shared side and the private side of an `or`. Any other condition is its own one side."""
        model = self._model
        if model.is_public(condition) or not isinstance(plain := self.simplified(condition), Or):
            return [condition]
        shared = [part for part in plain.operands if model.is_public(part) and not contains(part, Compare)]
        private = [part for part in plain.operands if not any(map(model.is_contested, reads(part)))]
        if (
            not shared
            or not private
            or sorted(map(str, (*shared, *private))) != sorted(map(str, plain.operands))
        ):
            return [condition]
        return [side[0] if len(side) == 1 else Or(tuple(side)) for side in (shared, private)]

    def offer(self, action: GroundAction) -> Offer:
        shortest, longest, is_fixed = self.lengths(action)
        duration = None
        if action.end:
            is_read = reads_duration(self._model.task.domain.actions[action.call.name])
            duration = shortest if is_read and shortest else rounded(shortest)
        is_flexible = action.end is not None and longest > shortest
        exact_duration = shortest if is_fixed and not is_flexible else None
        uses = [self._uses(action, snap, duration, exact_duration) for snap in action.snaps]
        limit = rounded(Fraction(longest)) if is_flexible and longest < inf else None
        return Offer(Handover.of(duration, uses), is_flexible, limit, not is_fixed or action in self.guessed)

    def lengths(self, action: GroundAction) -> Lengths:
        shortest, longest, is_fixed = Fraction(0), inf if action.end else Fraction(0), True
        for bound in action.bounds:
            is_fixed = is_fixed and self.is_constant(bound.limit)
            try:
                limit = self._initial.value(bound.limit)
            except Undefined:
                continue
            shortest = shortest if bound.operator == "<=" else max(shortest, limit)
            longest = longest if bound.operator == ">=" else min(longest, limit)
        return Lengths(shortest, longest, is_fixed)

    def is_constant(self, expression: Expression) -> bool:
        return all(map(self._model.is_constant, reads(expression))) and not contains(expression, TimeTerm)

    def simplified(self, condition: Condition) -> Condition:
        """The condition with the value of everything that never changes put in."""
        return condition if contains(condition, Derived) else condition_with(condition, self._value_or_name)

    def _value_or_name(self, leaf: Leaf) -> Expression:
        if isinstance(leaf, Atom) and self._model.is_constant(leaf):
            return TRUE if leaf in self._initial.facts else FALSE
        if isinstance(leaf, Fluent) and self._model.is_constant(leaf):
            return Number(self._initial.value(leaf))
        return leaf

    def _uses(
        self, action: GroundAction, snap: Snap, duration: Fraction | None, exact: Fraction | None
    ) -> Uses:
        model = self._model
        changes = list(self._changes(action, snap, duration, exact))
        said = {c.amount.value for c in changes if isinstance(c, Update) and isinstance(c.amount, Number)}
        needs: list[Condition] = [fact for fact in snap.needs if model.is_shared(fact)]
        for condition in snap.tests:
            if model.is_public(condition) and not contains(condition, TimeTerm):
                needs.append(condition)
            elif any(map(model.is_shown, reads(condition))):
                for part in conjuncts(self.simplified(condition)):
                    # A number in a condition that is partly private is said only if a change says it anyway.
                    numbers = {leaf.value for leaf in walk(part) if isinstance(leaf, Number)}
                    if model.is_public(part) and numbers <= said and not contains(part, TimeTerm):
                        needs.append(part)
                    elif any(map(model.is_contested, reads(part))):
                        self.guessed.add(action)
        # What the step does in private may depend on shared variables too.
        guards = [guard.condition for effect in snap.guarded for guard in effect.guards]
        amounts = [update.amount for update in snap.possible_updates]
        if any(map(model.is_contested, reads(*guards, *amounts, *(bound.limit for bound in snap.bounds)))):
            self.guessed.add(action)
        read = {v for v in snap.reads | reads(*amounts) if model.is_shared(v)} - reads(*needs)
        return Uses(sorted_texts(needs), sorted_texts(read), tuple(sorted(map(change_text, changes))))

    def _changes(
        self, action: GroundAction, snap: Snap, duration: Fraction | None, exact: Fraction | None
    ) -> Iterator[Change]:
        """The changes to shared variables. A conditional one that may happen is taken to happen."""
        changes: list[Change] = [*snap.adds, *map(Not, snap.deletes), *snap.updates]
        for effect in (effect for effect in snap.guarded if self._model.is_shared(target(effect.change))):
            guards = {self.simplified(guard.condition) for guard in effect.guards}
            if FALSE not in guards:
                changes.append(effect.change)
                self.guessed |= {action} if guards != {TRUE} else set()
        for change in (change for change in changes if self._model.is_shared(target(change))):
            if not isinstance(change, Update):
                yield change
                continue
            is_known = all(map(self._model.is_constant, reads(change.amount)))
            if (
                not is_known
                or snap is action.throughout
                or (exact is None and contains(change.amount, TimeTerm))
            ):
                self.guessed.add(action)
            try:
                amount = self._initial.value(change.amount, duration)
            except Undefined:
                amount = Fraction(1)
            # A guess need not be exact, and an exact one could be the value of a private fluent.
            amount = amount if is_known else Fraction(f"{float(amount):.1g}") or Fraction(1)
            yield Update(change.operator, change.fluent, Number(amount))

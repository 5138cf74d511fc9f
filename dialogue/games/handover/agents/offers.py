"""Offers: for each shared product that somebody has use for, what it would take the party to bring it about.

This is a projection that preserves dependencies. The private steps that lead to a product are found with deletes
ignored, and are told as one handover: the shared facts that they need, what they change, and a rough duration.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from heapq import heapify, heappop, heappush
from math import inf
from typing import NamedTuple

from dialogue.games.handover.agents.abilities import OwnAbilities
from dialogue.games.handover.agents.work import change_text
from dialogue.games.handover.protocol.anonymous import Product, variable_of
from dialogue.games.handover.protocol.content import Handover, Offer, Uses
from planning.model.domain import Change, Update
from planning.model.expression import Atom, Condition, Fluent, Not, Number, Variable, is_literal, reads
from planning.model.ground import GroundAction
from planning.simulation.state import State, Undefined

_MOST_WAYS, _MOST_TRIED = 3, 40
"""For one product: the most offers to make, and the most actions to examine."""


class _Cost(NamedTuple):
    """The number of facts that other parties must provide first, and the time if they were there at once."""

    favours: float
    time: float


class _Lead(NamedTuple):
    """How long after its shared needs are met a step can end, and how long after time 0."""

    after_needs: float
    after_zero: float


@dataclass
class _Sketch:
    """Steps that lead to a product, added up: what they need first, and their net changes."""

    leads: dict[GroundAction, _Lead] = field(default_factory=dict)
    needs: dict[frozenset[Variable], Condition] = field(default_factory=dict)
    literals: dict[Variable, Atom | Not] = field(default_factory=dict)
    updates: list[Update] = field(default_factory=list)


class Offering:
    """The offers that a party can make, when the others have offered the `provided` products."""

    def __init__(self, abilities: OwnAbilities, provided: Collection[Product]) -> None:
        self._abilities, self._model = abilities, abilities.model
        self._initial = State.initial(self._model.task)
        self._costs: dict[GroundAction, _Cost] = {}
        self._supporters: dict[Atom, GroundAction] = {}
        self._opens = {t.fact: float(t.time) for t in reversed(self._model.task.problem.timed) if t.holds}
        self._find_supporters([product for product in provided if isinstance(product, Atom)])

    def offers(self, made: Collection[str]) -> Iterator[Offer]:
        """The offers of the products that are of use to some party, apart from those `made` already."""
        for product, actions in sorted(self._abilities.producers.items(), key=lambda item: str(item[0])):
            if str(product) not in made and self._is_of_use(product):
                cheapest = sorted(actions, key=lambda action: self._costs.get(action, _Cost(inf, inf)))
                ways: dict[tuple[str, ...], Offer] = {}
                for offer in filter(
                    None, (self._offer(product, action) for action in cheapest[:_MOST_TRIED])
                ):
                    ways.setdefault(offer.work.needs, offer)
                yield from list(ways.values())[:_MOST_WAYS]

    def _is_of_use(self, product: Product) -> bool:
        variable, entries = variable_of(product), self._model.common.entries.values()
        if not self._model.is_shared(variable):
            return False
        if not any(
            variable.name in (e.needs_false if isinstance(product, Not) else e.needs) for e in entries
        ):
            return product in self._model.common.goal_products
        return True

    def _find_supporters(self, provided: Sequence[Atom]) -> None:
        """Dijkstra's search for the cheapest action that adds each fact."""
        actions = self._abilities.actions
        queue = [(_Cost(0, 0), fact, -1) for fact in self._initial.facts]
        queue += [(_Cost(0, time), fact, -1) for fact, time in self._opens.items()]
        queue += [(_Cost(1, 0), fact, -1) for fact in provided]
        heapify(queue)
        known: dict[Atom, _Cost] = {}
        waiting: dict[Atom, list[int]] = defaultdict(list)
        gates = [_gate(action) for action in actions]
        missing = [len(gate) for gate in gates]

        def fire(number: int) -> None:
            action, costs = actions[number], [known[fact] for fact in gates[number]]
            begins = _Cost(sum(c.favours for c in costs), max((c.time for c in costs), default=0))
            ends = self._costs[action] = begins._replace(time=begins.time + self._duration(action))
            for snap, cost in ((action.start, begins), (action.end, ends)):
                for fact in snap.possible_adds if snap else ():
                    heappush(queue, (cost, fact, number))

        for number, gate in enumerate(gates):
            for fact in gate:
                waiting[fact].append(number)
            if not gate:
                fire(number)
        while queue:
            cost, fact, number = heappop(queue)
            if fact not in known:
                known[fact] = cost
                self._supporters |= {fact: actions[number]} if number >= 0 else {}
                for reader in waiting[fact]:
                    missing[reader] -= 1
                    if not missing[reader]:
                        fire(reader)

    def _offer(self, product: Product, last: GroundAction) -> Offer | None:
        """The offer of the work that ends with this action, or None if that work needs the product itself."""
        sketch = _Sketch()
        lead = self._add(sketch, last)
        needs = list(sketch.needs.values())
        changes: list[Change] = [c for c in sketch.literals.values() if c not in needs]
        changes += _net(sketch.updates)
        is_lent = not isinstance(product, Fluent) and product not in changes
        if product in needs or (isinstance(product, Fluent) and product not in map(_fluent, changes)):
            return None
        duration = self._duration(last) if is_lent else max(lead.after_needs, self._duration(last))
        first = [change for change in changes if isinstance(change, Not) and change.operand in needs]
        rest = [change for change in changes if change not in first]
        work = Handover(
            _roughly(duration) or Fraction(1, 100),
            Uses(tuple(sorted(map(str, needs))), changes=_texts([*first, product] if is_lent else first)),
            at_end=Uses(changes=_texts(rest)),
        )
        return Offer(str(product), work, _roughly(max(lead.after_zero - duration, 0)), is_lent)

    def _add(self, sketch: _Sketch, action: GroundAction) -> _Lead:
        """Add the action to the sketch, after the actions that support its private needs."""
        if action in sketch.leads:
            return sketch.leads[action]
        sketch.leads[action] = _Lead(-inf, 0)
        model, before = self._model, [_Lead(-inf, 0)]
        for fact in sorted(_gate(action)):
            if not model.is_contested(fact):
                supporter = self._supporters.get(fact)
                opens = 0 if fact in self._initial.facts else self._opens.get(fact, 0)
                before.append(self._add(sketch, supporter) if supporter else _Lead(-inf, opens))
        for snap in action.snaps:
            for condition in snap.conditions:
                variables = reads(condition)
                is_supplied = is_literal(condition) and variables <= sketch.literals.keys()
                if model.is_public(condition) and any(map(model.is_contested, variables)) and not is_supplied:
                    sketch.needs.setdefault(variables, condition)
                    before.append(_Lead(0, 0))
            literals: list[Atom | Not] = [*map(Not, sorted(snap.deletes)), *sorted(snap.possible_adds)]
            for literal in literals:
                if model.is_shared(variable_of(literal)):
                    sketch.literals[variable_of(literal)] = literal
            for update in (update for update in snap.updates if model.is_shared(update.fluent)):
                with suppress(Undefined):
                    amount = self._initial.value(update.amount, Fraction(self._duration(action)))
                    amount *= Fraction(self._duration(action)) if snap is action.throughout else 1
                    sketch.updates.append(
                        Update(update.operator, update.fluent, Number(_roughly(float(amount))))
                    )
        duration = self._duration(action)
        sketch.leads[action] = _Lead(*(max(times) + duration for times in zip(*before, strict=True)))
        return sketch.leads[action]

    def _duration(self, action: GroundAction) -> float:
        """The least duration in the initial state, or 0 if that is not known."""
        least = 0.0
        for bound in action.start.bounds:
            with suppress(Undefined):
                least = max(least, float(self._initial.value(bound.limit)) if bound.operator != "<=" else 0)
        return least


def _gate(action: GroundAction) -> frozenset[Atom]:
    """The facts that must hold before the action can start."""
    return action.start.needs | (action.throughout.needs - action.start.adds)


def _net(updates: Sequence[Update]) -> Iterator[Update]:
    """One update for each fluent: the sum of its additive updates unless that is 0, or else its last update."""
    for fluent in dict.fromkeys(update.fluent for update in updates):
        own = [update for update in updates if update.fluent == fluent]
        amounts = (
            u.amount.value * (1 if u.operator == "increase" else -1)
            for u in own
            if isinstance(u.amount, Number)
        )
        if not all(update.additive for update in own):
            yield own[-1]
        elif total := sum(amounts, Fraction(0)):
            yield Update("increase" if total > 0 else "decrease", fluent, Number(abs(total)))


def _fluent(change: Change) -> Fluent | None:
    return change.fluent if isinstance(change, Update) else None


def _texts(changes: Sequence[Change | Product]) -> tuple[str, ...]:
    return tuple(sorted(change_text(change) for change in changes if not isinstance(change, Fluent)))


def _roughly(number: float) -> Fraction:
    """The number to two significant digits."""
    return Fraction(f"{number:.2g}")

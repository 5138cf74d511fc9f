"""Private numbers that handovers draw on, as tallies that do not say those numbers.

A stock is counted in the coarsest units that show the excess. A draw of more than j in k+1 parts of the stock counts
as j. Draws that fit then add up to at most k. This is a dual feasible function (Fekete and Schepers).
"""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import groupby, islice
from math import ceil
from typing import NamedTuple

from dialogue.games.handover.agents.abilities import OwnAbilities
from dialogue.games.handover.agents.tallies import Slot
from dialogue.games.handover.protocol.requirements import Tally
from planning.model.domain import Update
from planning.model.expression import Compare, Fluent, Number
from planning.model.ground import GroundAction

_FINEST = 48
"""A stock is split into at most this many units."""


class _Draw(NamedTuple):
    amount: Fraction
    is_returned: bool = False


class Stock(NamedTuple):
    """There are so many `stores` of this `level`, and a draw must fit into one of them. `draws` are by offer."""

    level: Fraction
    stores: int
    draws: Mapping[int, _Draw]

    def overdrawn(self, share: Sequence[Slot]) -> Iterator[Tally]:
        drawing, coarsest = [slot for slot in share if slot.offer in self.draws], set[int]()
        is_returned = any(self.draws[slot.offer].is_returned for slot in drawing)
        starts = sorted({slot.start for slot in drawing})
        for now in starts if is_returned else starts[-1:]:
            draws = ((self.draws[slot.offer], slot.end) for slot in drawing if slot.start <= now)
            held = [draw.amount for draw, ends in draws if now < ends or not draw.is_returned]
            if sum(held) > self.level:
                showing = (
                    k for k in range(_FINEST) if sum(self._units(a, k) for a in held) > k * self.stores
                )
                coarsest.update(islice(showing, 1))
        for most in sorted(coarsest):
            takes = [
                offer for offer, draw in self.draws.items() for _ in range(self._units(draw.amount, most))
            ]
            gives = (offer for offer in takes if self.draws[offer].is_returned)
            yield Tally(start=most * self.stores, takes=tuple(takes), gives=tuple(gives))

    def _units(self, amount: Fraction, most: int) -> int:
        return min(ceil(amount * (most + 1) / self.level) - 1, most + 1)


def stocks_of(abilities: OwnAbilities) -> list[Stock]:
    """The private fluents that are only ever drawn on: each alone, and those of one name together, as in a fleet."""
    model, behind = abilities.model, abilities.behind
    levels, offered = model.task.problem.values, [action for own in behind for action in own]
    written = {
        v for action in offered for v in action.writes if isinstance(v, Fluent) and levels.get(v, 0) > 0
    }
    own = sorted(v for v in written if not model.is_shared(v) and v not in model.task.timelines)
    every = [*offered, *(abilities.silent_actions if own else ())]
    drawn = [fluent for fluent in own if all(_draw(abilities, action, fluent) for action in every)]
    found = []
    for group in dict.fromkeys(
        [*zip(drawn), *(tuple(same) for _, same in groupby(drawn, key=lambda f: f.name))]
    ):
        draws, is_split = {}, False
        for offer, actions in enumerate(behind):
            each = [
                [d for f in group if (d := _draw(abilities, action, f)) and d.amount] for action in actions
            ]
            is_split |= any(len(own) > 1 for own in each)
            if least := min(sum(draw.amount for draw in own) for own in each):
                draws[offer] = _Draw(Fraction(least), any(draw.is_returned for own in each for draw in own))
        sizes = [levels[fluent] for fluent in group]
        found.append(Stock(Fraction(sum(sizes)), 1, draws))
        if len(group) > 1 and not is_split:
            found.append(Stock(max(sizes), len(group), draws))
    return found


def _draw(abilities: OwnAbilities, action: GroundAction, fluent: Fluent) -> _Draw | None:
    """What the action takes of the fluent as it starts, having checked that it is there. None if it does more."""
    if fluent not in action.writes:
        return _Draw(Fraction(0))
    updates = [(snap, u) for snap in action.snaps for u in snap.possible_updates if u.fluent == fluent]
    (first, taking), *rest = updates
    if first is not action.start or taking not in first.updates or taking.operator != "decrease":
        return None
    if rest not in ([], [(action.end, Update("increase", fluent, taking.amount))]):
        return None
    simplified = abilities.maker.simplified
    match simplified(Compare(">=", fluent, taking.amount)):
        case Compare(_, _, Number(amount)) as enough if amount >= 0 and enough in map(
            simplified, first.tests
        ):
            return _Draw(amount, bool(rest))
    return None

"""The critical questions that a party asks of its share, and the requirement that explains each bad answer.

| CQPP-14  | Can each part of my goal be reached?          | my goal needs one of these                   |
| CQA-01   | Do my start conditions hold?                  | this needs one of those; at most so many     |
| CQAC-01  | Can these overlap?                            | at most so many of these at once             |
| CQAT-06  | How early can this start?                     | not before this time                         |
| CQAT-05  | Can it start at this time?                    | not between these times                      |
| CQAT-07  | How late can it start?                        | not after this time                          |
| CQPPT-03 | Is it in time for my deadline?                | one of these by this time                    |
| CQPP-01  | Can the whole of it be carried out?           | not this sequence                            |
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from itertools import count
from math import inf

from dialogue.games.handover.agents.abilities import Deed, OwnAbilities
from dialogue.games.handover.agents.positions import Positions
from dialogue.games.handover.agents.stocks import stocks_of
from dialogue.games.handover.agents.tallies import Slot, Tallies, breaks, earliest_facts, rounded_down
from dialogue.games.handover.protocol.requirements import Closed, DeadEnd, Requirement, Requirements, Tally
from planning.model.expression import Atom, Variable
from planning.reachability.events import CannotFollow
from planning.simulation.intervals import Interval, common, joined, possible_starts

_MOST_TIMED = 20_000
"""A party with more private actions does not work out how early its handovers can start."""


class Objections:
    def __init__(self, abilities: OwnAbilities) -> None:
        self._abilities, self._model, self.tallies = abilities, abilities.model, Tallies(abilities)
        self._stocks = stocks_of(abilities)
        self._stated: dict[Tally, Tally] = {}
        """For each whole tally, as much of it as the party has stated."""
        self._positions: Positions | None = None
        self._can_follow, self._says_whole = True, False

    def to(self, share: Sequence[Slot], plan_end: Fraction) -> list[Requirement]:
        """All that the share breaks at its present times. Each is true of every plan of the party."""
        if not self._abilities.can_reach(self._model.private_goals):
            return [Tally(at_end=True)]
        overdrawn = (tally for stock in self._stocks for tally in stock.overdrawn(share))
        broken: list[Requirement] = [
            *self.tallies.broken_by(share, plan_end),
            *overdrawn,
            *self._closed(share),
        ]
        return list(dict.fromkeys(broken))

    def dead_end(self, share: Sequence[Slot], said: Requirements) -> list[DeadEnd]:
        try:
            if self._can_follow:
                self._positions = self._positions or Positions(self._abilities, said.dead_ends)
                return list(filter(None, [self._positions.dead_end(share)]))
        except CannotFollow:
            self._can_follow = False
        return []

    def stated(
        self, broken: Sequence[Requirement], share: Sequence[Slot], said: Requirements
    ) -> Requirements:
        """What the party says of these, if it has `said` some before.

        Tallies are cut down to the handovers of the share, until a plan breaks one of them again with other handovers.
        That shows that the chair needs them whole.
        """
        entailed = self.tallies.entailed((one for one in broken if isinstance(one, Tally)), share)
        offers = {slot.offer for slot in share} | entailed.keys()
        again = ((one, self._stated[one]) for one in broken if isinstance(one, Tally) and one in self._stated)
        self._says_whole |= any(
            not set(_cut_down(whole, offers).users).issubset(piece.users) for whole, piece in again
        )
        found, numbers = [], count(len(said.tallies))
        for one in dict.fromkeys([*broken, *(tally for own in entailed.values() for tally in own)]):
            if isinstance(one, Tally) and (self._says_whole or one not in self._stated):
                number = self._stated[one].number if one in self._stated else next(numbers)
                self._stated[one] = replace(
                    one if self._says_whole else _cut_down(one, offers), number=number
                )
            found.append(self._stated[one] if isinstance(one, Tally) else one)
        earlier = set(said)
        return Requirements.of(*(one for one in found if one not in earlier))

    def _closed(self, share: Sequence[Slot]) -> Iterator[Closed]:
        """For each handover that starts when it cannot, the stretch of time around that start in which it cannot."""
        if self._model.common.is_untimed or len(self._abilities.private_calls) > _MOST_TIMED:
            return
        for offer, time, _ in share:
            allowed = joined(
                sorted(own for deed in self.tallies.offered[offer] for own in self._starts(deed))
            )
            if not any(rounded_down(Fraction(low)) <= time <= high for low, high in allowed):
                since = max((Fraction(high) for _, high in allowed if high < time), default=None)
                until = min((Fraction(low) for low, _ in allowed if low > time), default=None)
                yield Closed(offer, since and -rounded_down(-since), until and rounded_down(until))

    def _starts(self, deed: Deed) -> list[Interval]:
        ready = max((self._earliest.get(need, inf) for need in deed.needs), default=Fraction(0))
        return common(self._windows(deed), [(ready, inf)]) if ready < inf else []

    def _windows(self, deed: Deed) -> list[Interval]:
        task, (shortest, longest, is_fixed) = self._model.task, self._abilities.maker.lengths(deed.action)

        def has_private_windows(variable: Variable) -> bool:
            return task.has_windows(variable) and not self._model.is_shared(variable)

        lengths = (shortest, longest) if is_fixed else (Fraction(0), inf)
        return (
            possible_starts(task, deed.action, lengths, has_private_windows)
            if task.timelines
            else [(-inf, inf)]
        )

    @cached_property
    def _earliest(self) -> Mapping[Atom, Fraction]:
        """The earliest time of each private fact, if the others gave at once all that the party needs."""
        problem = self._model.task.problem
        given = {timed.fact: timed.time for timed in reversed(problem.timed) if timed.holds}
        deeds = [*self.tallies.silent, *(deed for own in self.tallies.offered for deed in own)]
        windows = ((deed, self._windows(deed)) for deed in deeds)
        opens = {deed: Fraction(max(own[0][0], 0)) for deed, own in windows if own}
        return earliest_facts(deeds, given | dict.fromkeys(problem.facts, Fraction(0)), opens)


def leaves_no_part(one: Requirement, share: Sequence[Slot]) -> bool:
    """Whether the share needs other handovers, or another order. If it only needs other times, a part may be near."""
    if isinstance(one, Tally):
        return not one.is_lock and breaks(replace(one, delay=Fraction(0), by=None), share)
    return isinstance(one, DeadEnd)


def _cut_down(tally: Tally, offers: set[int]) -> Tally:
    """The tally without what other offers take and need. What they give must stay, or it would not be true."""
    others = Counter(offer for offer in tally.takes if offer not in offers)
    return replace(
        tally,
        takes=tuple(offer for offer in tally.takes if offer in offers),
        needs=tuple(offer for offer in tally.needs if offer in offers),
        gives=tuple((Counter(tally.gives) - others).elements()),
    )

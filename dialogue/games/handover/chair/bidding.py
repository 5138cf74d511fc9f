"""Sharing out work by bids, where a party's cost or its room is no sum over its handovers, as with a carrier's routes.

The chair puts a price on some handovers, and a bidder answers with the part that pays it best. Such prices are only
questions. Nobody is paid them.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from itertools import cycle, islice

from dialogue.games.handover.chair.changes import Transfer, transferred
from dialogue.games.handover.chair.plans import in_order
from dialogue.games.handover.chair.table import Idea, Table, Talk
from dialogue.games.handover.protocol.content import Handover, Part
from dialogue.games.handover.protocol.draft import Draft
from dialogue.support.grouping import grouped

_IDEA = Idea("Who would do which of these handovers at these prices?", "CQAO-09")


class Bidding:
    """The work of the `plan` that these parties do, or could do. Each of the `rows` is a handover, by its number."""

    def __init__(self, table: Table, plan: Draft, parties: Collection[str]) -> None:
        self._table, self.mind = table, table.mind
        self._timeline, offered = table.mind.timeline(plan), table.mind.offered
        self.ways: dict[int, dict[str, Handover]] = {}
        """For each row, the parties that can do it, each with its handover."""
        for number, placed in enumerate(plan.handovers, 1):
            others = reversed(offered.alternatives(placed.handover))
            ways = {offered.parties[n]: offered.offers[n].work for n in others}
            ways[placed.party] = placed.handover
            self.ways[number] = {party: work for party, work in ways.items() if party not in offered.lists}
        # Whoever can do the work of a bidder bids too, and brings in its own work.
        rivals = (ways for ways in self.ways.values() if not ways.keys().isdisjoint(parties))
        self.bidders = sorted({party for ways in rivals for party in ways})
        self.holders = {n: one.party for n, one in enumerate(plan.handovers, 1) if one.party in self.bidders}
        self.rows = list(self.holders)

    @property
    def has_rivals(self) -> bool:
        return any(len(self.ways[row]) > 1 for row in self.rows)

    def bids(self, prices: Mapping[str, Mapping[int, float]]) -> Talk[dict[str, Part]]:
        """Ask these parties, each with its prices by row. A row with no price is not on offer."""
        draft = self._timeline.draft
        parts, starts = dict(draft.parts), dict(draft.starts)
        for party, own in prices.items():
            share, starts[party], rows = self._shares[party]
            parts[party] = replace(
                share, prices=tuple(Fraction(f"{max(own.get(row, 0), 0):.3g}") for row in rows)
            )
        yield self._table.suggestion(Draft(parts, starts), list(prices), "at-a-price", _IDEA, effort=1)
        return {party: said.part for party, said in self.mind.state.answers.items() if said.part is not None}

    def passed_round(self, stuck: Sequence[str], rounds: int) -> Talk[Draft | None]:
        """A plan in which each party can do its work, if the `stuck` ones cannot do theirs now.

        Each party in turn takes what it can of its own work and of what is left over. Whatever stays left over goes up
        in price, until some party takes it in place of work that is easier to place.
        """
        holders, prices = dict(self.holders), dict.fromkeys(self.rows, 1.0)
        turns = cycle(sorted(self.bidders, key=lambda party: party not in stuck))
        for turn, party in enumerate(islice(turns, rounds * len(self.bidders)), 1):
            if not self.mind.has_time:
                break
            offered = [row for row in self.rows if holders[row] in (party, "") and party in self.ways[row]]
            bids = yield from self.bids({party: {row: prices[row] for row in offered}})
            taken = self.rows_of(party, bids[party].handovers, offered) if bids else []
            for row in offered:
                holders[row] = party if row in taken else ""
                prices[row] *= 1 if row in taken else self.mind.random.uniform(1.4, 2)
            if turn >= len(stuck) and all(holders.values()):
                return self.awarded(holders)
        return None

    def awarded(self, holders: Mapping[int, str]) -> Draft:
        """The plan in which these parties do the rows. Those whose work changes have bare shares."""
        change = [
            Transfer((row,), self.holders[row], party, (self.ways[row][party],))
            for row, party in sorted(holders.items())
        ]
        return (
            transferred(self._timeline, [one for one in change if one.by != one.to]) or self._timeline.draft
        )

    def share_of(self, party: str) -> Part:
        """The share in which the party does all that it can."""
        return self._shares[party][0]

    @cached_property
    def _shares(self) -> Mapping[str, tuple[Part, tuple[Fraction, ...], list[int]]]:
        return {party: self._share_of_all(party) for party in self.bidders}

    def _share_of_all(self, party: str) -> tuple[Part, tuple[Fraction, ...], list[int]]:
        """That share, with the start and the row of each handover."""
        draft = in_order(self.awarded({row: party for row in self.rows if party in self.ways[row]}), [party])
        share = self._table.shares(self.mind.timeline(draft), [party])[party]
        return share, draft.starts[party], self.rows_of(party, share.handovers)

    def rows_of(self, party: str, handovers: Sequence[Handover], among: Sequence[int] = ()) -> list[int]:
        """The row of each handover, or 0 if it has none. Rows that look alike are taken in turn."""
        free = grouped(
            (self.ways[r][party].kind, r) for r in reversed(among or self.rows) if party in self.ways[r]
        )
        return [free[handover.kind].pop() if free[handover.kind] else 0 for handover in handovers]

"""Sharing out work by bids, where a party's cost or its room is no sum over its handovers, as with a carrier's routes.

This is column generation (Dantzig and Wolfe). The chair puts a price on each handover, and each bidder answers with
the part that pays it best. A part falls into *chains*: handovers that its lags tie together, such as one lorry's round.
A linear program over all the chains heard gives the next prices. An integer program then picks chains that cover all
the work. That is only a guess, since chains from different parts may not go together. So the parties plan it again.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from dialogue.games.handover.chair.changes import Transfer, transferred
from dialogue.games.handover.chair.plans import in_order
from dialogue.games.handover.chair.table import Idea, Table, Talk
from dialogue.games.handover.protocol.content import FIRST_HANDOVER, Handover, Part
from dialogue.games.handover.protocol.draft import Draft
from planning.model.graphs import components
from planning.timing.projection import Lag, earliest_times
from planning.timing.trace import BEGIN

_NEW_PRICES = 0.3
"""The linear program's prices swing widely from round to round. So they count only this much against the old ones."""
_NOISE = 0.1
"""Each bidder gets somewhat different prices. Like bidders would otherwise all bid for the same work."""
_IDEA = Idea("Who would do which of these handovers at these prices?", "CQAO-09")


class Chain(NamedTuple):
    """A party can do the work in these `rows` together."""

    party: str
    rows: frozenset[int]


class Auction:
    """The work of the `plan` that these parties do, or could do. Each row is one of its handovers, by number.

    If it `counts_costs`, the work is to cost least. Otherwise any way to get it all done will do.
    """

    def __init__(self, table: Table, plan: Draft, parties: Sequence[str], counts_costs: bool) -> None:
        self._table, self._mind, self._counts_costs = table, table.mind, counts_costs
        self._timeline, offered = table.mind.timeline(plan), table.mind.offered
        self._ways: dict[int, dict[str, Handover]] = {}
        """For each row, the parties that can do it, each with its handover."""
        for number, placed in enumerate(plan.handovers, 1):
            others = reversed(offered.alternatives(placed.handover))
            ways = {offered.parties[n]: offered.offers[n].work for n in others} | {
                placed.party: placed.handover
            }
            self._ways[number] = {party: work for party, work in ways.items() if party not in offered.lists}
        # Whoever can do the work of a bidder bids too, and brings in its own work.
        bidders = {
            party for ways in self._ways.values() if not ways.keys().isdisjoint(parties) for party in ways
        }
        self._rows = [number for number in self._ways if plan.handovers[number - 1].party in bidders]
        self._shares = {party: self._share_of_all(party) for party in sorted(bidders)}
        self._chains: dict[Chain, float] = {}
        self._most: Counter[str] = Counter()
        """The most chains that each party has had in one part. That may be its number of lorries."""
        for party, part in self._mind.state.parts.values():
            if party in bidders:
                self._hear(party, part)
        self._prices = np.ones(len(self._rows))
        if counts_costs:
            self._prices *= (
                1.5 * float(sum(sum(plan.parts[party].prices) for party in bidders)) / len(self._rows)
            )

    @property
    def has_rivals(self) -> bool:
        return any(len(self._ways[row]) > 1 for row in self._rows)

    def round(self) -> Talk[None]:
        """Ask for bids at the present prices, and move the prices towards those of the linear program."""
        shares, starts = {}, {}
        for party, (share, times, rows) in self._shares.items():
            prices = (
                self._prices[self._rows.index(row)] * self._mind.random.gauss(1, _NOISE) for row in rows
            )
            shares[party] = replace(share, prices=tuple(Fraction(f"{max(price, 0):.3g}") for price in prices))
            starts[party] = times
        draft = self._timeline.draft
        asked = Draft({**draft.parts, **shares}, {**draft.starts, **starts})
        yield self._table.suggestion(asked, list(shares), "at-a-price", _IDEA, effort=1)
        for party, answer in self._mind.state.answers.items():
            if answer.part is not None:
                self._hear(party, answer.part)
        from scipy.optimize import linprog

        costs, matrix, limits = self._program()
        duals = -linprog(costs, matrix, limits).ineqlin.marginals[: len(self._rows)]
        self._prices += _NEW_PRICES * (duals - self._prices)

    def award(self, seconds: float) -> Draft | None:
        """The plan of the cheapest chains that cover all the work. The parties whose work changes have bare shares."""
        from scipy.optimize import LinearConstraint, milp

        costs, matrix, limits = self._program()
        rules, options = LinearConstraint(matrix, ub=limits), {"time_limit": seconds}
        solution = milp(costs, constraints=rules, integrality=np.ones(len(costs)), options=options)
        if solution.x is None or solution.x[len(self._chains) :].sum() > 0.5:
            return None
        chosen = [chain for chain, taken in zip(self._chains, solution.x, strict=False) if taken > 0.5]
        # Work that two chains have goes to the one that costs less for each of its rows.
        chosen.sort(key=lambda chain: -self._chains[chain] / len(chain.rows))
        winners = {row: chain.party for chain in chosen for row in chain.rows}
        change = [
            Transfer((row,), holder, party, (self._ways[row][party],))
            for row, party in sorted(winners.items())
            if party != (holder := self._timeline.party_of(row))
        ]
        return transferred(self._timeline, change)

    def _program(self) -> tuple[Any, Any, Any]:
        """Costs, and rows that must not pass their limits. After the chains comes a dear stand-in for each row."""
        rows, parties = {row: place for place, row in enumerate(self._rows)}, list(self._shares)
        matrix = np.zeros((len(rows) + len(parties), len(self._chains) + len(rows)))
        for column, (party, own) in enumerate(self._chains):
            matrix[[rows[row] for row in own], column] = -1
            matrix[len(rows) + parties.index(party), column] = 1
        matrix[: len(rows), len(self._chains) :] = -np.eye(len(rows))
        dear = 2 * sum(sorted(self._chains.values())[-3:]) if self._counts_costs else 2
        limits = [*[-1] * len(rows), *(self._most[party] for party in parties)]
        return np.array([*self._chains.values(), *[max(dear, 2)] * len(rows)]), matrix, limits

    def _share_of_all(self, party: str) -> tuple[Part, tuple[Fraction, ...], list[int]]:
        """The share in which the party does all that it can, with the start and the row of each handover."""
        timeline, rows = self._timeline, [row for row in self._rows if party in self._ways[row]]
        change = [Transfer((row,), timeline.party_of(row), party, (self._ways[row][party],)) for row in rows]
        draft = in_order(transferred(timeline, change) or timeline.draft, [party])
        share = self._table.shares(self._mind.timeline(draft), [party])[party]
        return share, draft.starts[party], self._rows_of(party, share.handovers)

    def _rows_of(self, party: str, handovers: Sequence[Handover]) -> list[int]:
        """The row of each handover, or 0 if it has none. Rows that look alike are taken in turn."""
        free = [row for row in self._rows if party in self._ways[row]]
        found = []
        for handover in handovers:
            found.append(row := next((r for r in free if self._ways[r][party].kind == handover.kind), 0))
            free = [other for other in free if other != row]
        return found

    def _hear(self, party: str, part: Part) -> None:
        rows, prices = self._rows_of(party, part.handovers), list(self._prices_in(party, part))
        links = [
            [a - FIRST_HANDOVER, b - FIRST_HANDOVER] for a, b, _ in part.lags if min(a, b) >= FIRST_HANDOVER
        ]
        groups = set(components([*links, *([place] for place in range(len(rows)))]).values())
        self._most[party] = max(self._most[party], len(groups))
        for places in sorted(groups, key=min):
            chain = Chain(party, frozenset(rows[place] for place in places) - {0})
            cost = float(sum(prices[place] for place in places)) if self._counts_costs else 0
            if chain.rows:
                self._chains[chain] = min(cost, self._chains.get(chain, cost))

    def _prices_in(self, party: str, part: Part) -> Iterator[Fraction]:
        """What each handover of the part costs its party, and what the others lose by the time at which it ends."""
        share = self._shares[party][0]
        ready = {share.handovers[b - FIRST_HANDOVER].kind: time for a, b, time in share.lags if a == BEGIN}
        held = (
            Lag(BEGIN, n, ready.get(h.kind, Fraction(0)))
            for n, h in enumerate(part.handovers, FIRST_HANDOVER)
        )
        times: Mapping[int, Fraction] = earliest_times([*(Lag(*lag) for lag in part.lags), *held]) or {}
        for place, handover in enumerate(part.handovers):
            ends = times.get(FIRST_HANDOVER + place, 0) + handover.length
            own = (terms for other, *terms in share.charges if share.handovers[other].kind == handover.kind)
            late = sum(once + rate * (ends - by) for by, rate, once in own if ends > by)
            yield (part.prices[place] if part.prices else Fraction(0)) + late

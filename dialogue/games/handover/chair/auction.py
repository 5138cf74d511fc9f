"""Lowering the cost of rivals' work by bids. This is column generation (Dantzig and Wolfe).

A part falls into *chains*: handovers that its lags tie together, such as one lorry's round. An integer program picks
the cheapest chains that cover all the work. New chains come from two kinds of question:

- A bidder is offered the work of a few of the picked chains, at prices that it cannot refuse. It splits that work anew.
- It is offered all the work, at the prices of the linear program. It then shows which chain would lower the cost most.

The chair guesses that what one bidder can do, its rivals can do too. So the parties must plan the award again.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from dialogue.games.handover.chair.bidding import Bidding
from dialogue.games.handover.chair.table import Talk
from dialogue.games.handover.protocol.content import FIRST_HANDOVER, Part
from dialogue.games.handover.protocol.draft import Draft
from dialogue.games.handover.protocol.stakes import Stake
from planning.model.graphs import components
from planning.timing.projection import Lag, earliest_times
from planning.timing.trace import BEGIN

_NEW_PRICES = 0.4
"""The linear program's prices swing widely from round to round. So they count only this much against the old ones."""
_NOISE = 0.1
"""Each bidder gets somewhat different prices. Like bidders would otherwise all bid for the same work."""
_GUESSED = 1.001
"""A guessed chain is taken to cost this much more, so that a chain that was heard comes first."""
_WRONG_GUESSES = 2
"""After so many awards that cost a party more than was guessed, nothing more is guessed of it."""


class Chain(NamedTuple):
    """A party can do the work in these `rows` together."""

    party: str
    rows: frozenset[int]


class Auction:
    """`cover` has the picked chains, with their costs. `misjudged` counts the wrong guesses about each party."""

    def __init__(self, bidding: Bidding, misjudged: Counter[str]) -> None:
        self._bidding, self._mind, self._misjudged = bidding, bidding.mind, misjudged
        self._heard: dict[Chain, float] = {}
        self._awarded: dict[Chain, float] = {}
        """What chains cost in awards. That overrules a bid, in which another chain may have borne a set-up for both."""
        self._most: Counter[str] = Counter()
        """The most chains that each party has had in one part. That may be its number of lorries."""
        self._parts_heard = 0
        self.cover: dict[Chain, float] = {}
        self._pick()
        self._prices = np.zeros(len(bidding.rows))
        for chain, cost in self.cover.items():
            self._prices[[bidding.rows.index(row) for row in chain.rows]] = 1.2 * cost / len(chain.rows)

    @property
    def cost(self) -> float:
        return sum(self.cover.values())

    def round(self) -> Talk[None]:
        yield from self._bidding.bids({party: self._prices_for(party) for party in self._bidding.bidders})
        self._pick()
        from scipy.optimize import linprog

        duals = -linprog(*self._program(self._chains)).ineqlin.marginals[: len(self._prices)]
        self._prices += _NEW_PRICES * (duals - self._prices)

    def award(self) -> Draft:
        # Work that two chains have goes to the one that costs less for each of its rows.
        dearest_first = sorted(self.cover, key=lambda chain: -self.cover[chain] / len(chain.rows))
        return self._bidding.awarded({row: chain.party for chain in dearest_first for row in chain.rows})

    def check_guesses(self, awarded: Draft | None) -> None:
        """Compare the cover with the plan that the parties have made of it."""
        for party in {chain.party for chain in self.cover.keys() - self._heard.keys()}:
            guessed = sum(cost for chain, cost in self.cover.items() if chain.party == party)
            self._misjudged[party] += (
                not awarded or sum(self._costs_in(party, awarded.parts[party])) > guessed
            )
        for party, part in awarded.parts.items() if awarded else ():
            self._awarded |= self._chains_in(party, part)
        chains = self._chains
        self.cover = (
            {chain: chains[chain] for chain in self.cover} if self.cover.keys() <= chains.keys() else {}
        )
        self._pick()

    def _prices_for(self, party: str) -> dict[int, float]:
        random, ways, cover = self._mind.random, self._bidding.ways, list(self.cover)
        size = min(self._most[party], len(cover))
        for _ in range(20 if size > 1 and random.random() < 0.7 else 0):
            chains = random.sample(cover, size)
            work = frozenset(ways[row][party] for chain in chains for row in chain.rows if party in ways[row])
            if self._mind.is_new("bid", party if self._misjudged[party] else "", work):
                return dict.fromkeys(
                    (row for c in chains for row in c.rows), sum(map(self.cover.__getitem__, chains))
                )
        return {
            row: price * random.gauss(1, _NOISE)
            for row, price in zip(self._bidding.rows, self._prices, strict=True)
        }

    def _pick(self) -> None:
        from scipy.optimize import LinearConstraint, milp

        parts = list(self._mind.state.parts.values())
        for party, part in parts[self._parts_heard :]:
            for chain, cost in self._chains_in(party, part).items():
                self._heard[chain] = min(cost, self._heard.get(chain, cost))
        self._parts_heard, chains = len(parts), self._chains
        costs, matrix, limits = self._program(chains)
        rules, options = (
            LinearConstraint(matrix, ub=limits),
            {"time_limit": self._mind.seconds(1 / 40, most=1)},
        )
        taken = milp(costs, constraints=rules, integrality=np.ones(len(costs)), options=options).x
        if taken is not None and taken[len(chains) :].sum() < 0.5:
            cover = {chain: chains[chain] for chain, count in zip(chains, taken, strict=False) if count > 0.5}
            # In its short time the solver may not find the last cover again.
            if not self.cover or sum(cover.values()) < self.cost:
                self.cover = cover

    @property
    def _chains(self) -> dict[Chain, float]:
        """Those that were heard, and those that are guessed."""
        trusted = [party for party in self._bidding.bidders if self._misjudged[party] < _WRONG_GUESSES]
        guessed = {
            Chain(party, rows): cost * _GUESSED
            for (_, rows), cost in sorted((self._heard | self._awarded).items(), key=lambda pair: -pair[1])
            for party in trusted
            if all(party in self._bidding.ways[row] for row in rows)
        }
        return guessed | self._heard | self._awarded

    def _program(self, chains: Mapping[Chain, float]) -> tuple[Any, Any, Any]:
        """Costs, and rows that must not pass their limits. After the chains comes a dear stand-in for each row."""
        rows, parties = {row: place for place, row in enumerate(self._bidding.rows)}, self._bidding.bidders
        matrix = np.zeros((len(rows) + len(parties), len(chains) + len(rows)))
        for column, (party, own) in enumerate(chains):
            matrix[[rows[row] for row in own], column] = -1
            matrix[len(rows) + parties.index(party), column] = 1
        matrix[: len(rows), len(chains) :] = -np.eye(len(rows))
        dear = 2 * sum(sorted(chains.values())[-3:]) + 1
        limits = [*[-1] * len(rows), *(self._most[party] for party in parties)]
        return np.array([*chains.values(), *[dear] * len(rows)]), matrix, limits

    def _chains_in(self, party: str, part: Part) -> dict[Chain, float]:
        if party not in self._bidding.bidders:
            return {}
        rows, costs = self._bidding.rows_of(party, part.handovers), list(self._costs_in(party, part))
        links = [
            [a - FIRST_HANDOVER, b - FIRST_HANDOVER] for a, b, _ in part.lags if min(a, b) >= FIRST_HANDOVER
        ]
        groups = set(components([*links, *([place] for place in range(len(rows)))]).values())
        self._most[party] = max(self._most[party], len(groups))
        each = ((frozenset(rows[place] for place in own) - {0}, own) for own in sorted(groups, key=min))
        return {Chain(party, work): float(sum(costs[place] for place in own)) for work, own in each if work}

    def _costs_in(self, party: str, part: Part) -> Iterator[Fraction]:
        """What each handover of the part costs its party, and what the others lose by the time at which it ends."""
        share = self._bidding.share_of(party)
        ready = {share.handovers[b - FIRST_HANDOVER].kind: time for a, b, time in share.lags if a == BEGIN}
        held = (
            Lag(BEGIN, n, ready.get(h.kind, Fraction(0)))
            for n, h in enumerate(part.handovers, FIRST_HANDOVER)
        )
        times: Mapping[int, Fraction] = earliest_times([*(Lag(*lag) for lag in part.lags), *held]) or {}
        for place, handover in enumerate(part.handovers):
            ends = times.get(FIRST_HANDOVER + place, 0) + handover.length
            own = (terms for other, *terms in share.charges if share.handovers[other].kind == handover.kind)
            late = sum(Stake(by=by, rate=rate, once=once).loss(ends) for by, rate, once in own)
            yield (part.prices[place] if part.prices else Fraction(0)) + late

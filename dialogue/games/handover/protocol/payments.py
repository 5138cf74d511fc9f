"""The payments that make the plan with the least total acceptable. Anyone can work them out from the record.

Each party has stated its best case: its cost if the others had nothing else to do, with their work at list prices.
The agreed plan costs more than all the best cases together, since the parties get in each other's way. That excess is
shared in proportion to the handovers that each best case needs. So each party ends at its best case plus its share,
whichever of them was the one that had to wait.

A supplier's best case is to rest. It needs no handover and has no share, so it is paid just what its work costs.
"""

from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from dialogue.games.handover.protocol.stakes import BestCase
from dialogue.games.handover.protocol.state import Proposed

_CENT = Fraction(1, 100)


class Account(NamedTuple):
    """A party's `cost` under the agreed plan, its `best` case, and its `share` of the excess."""

    cost: Fraction
    best: BestCase
    share: Fraction

    @property
    def refund(self) -> Fraction:
        """How much more the plan costs the party than its best case does."""
        return self.cost - self.best.cost

    @property
    def payment(self) -> Fraction:
        """What the party receives."""
        return self.refund - self.best.bought - self.share


def accounts_of(plan: Proposed) -> dict[str, Account]:
    """Each party's account. There are none without money."""
    said = {p: (a.cost, a.best_case) for p, a in sorted(plan.acceptances.items())}
    return settled({party: (cost, best) for party, (cost, best) in said.items() if cost is not None and best})


def settled(stated: Mapping[str, tuple[Fraction, BestCase]]) -> dict[str, Account]:
    """The accounts of parties with these costs and best cases.

    >>> late, prompt = BestCase(Fraction(0), Fraction(50), 3), BestCase(Fraction(0), Fraction(50), 3)
    >>> rest = BestCase(Fraction(0), resting=Fraction(0))
    >>> stated = {"ann": (Fraction(900), late), "bob": (Fraction(0), prompt), "mill": (Fraction(100), rest)}
    >>> {party: int(account.payment) for party, account in settled(stated).items()}
    {'ann': 400, 'bob': -500, 'mill': 100}
    """
    bests = {party: best for party, (_, best) in stated.items()}
    excess = sum((cost - best.total for cost, best in stated.values()), Fraction(0))
    # A party that could stay at home never ends worse than there. What it cannot bear goes to the others.
    most = {party: best.resting - best.total for party, best in bests.items() if best.resting is not None}
    capped: dict[str, Fraction] = {}
    while True:
        weights = _weights({party: best for party, best in bests.items() if party not in capped})
        left = excess - sum(capped.values())
        shares = {party: left * weight / sum(weights.values()) for party, weight in weights.items()}
        over = {party: most[party] for party, share in shares.items() if share > most.get(party, share)}
        if not over or len(over) == len(shares):
            break
        capped |= over
    return {party: Account(cost, best, (capped | shares)[party]) for party, (cost, best) in stated.items()}


def _weights(bests: Mapping[str, BestCase]) -> dict[str, int]:
    """If no best case needs a handover, those who cannot rest share alike. If all can, all do."""
    for weights in (
        {party: best.handovers for party, best in bests.items()},
        {party: int(best.resting is None) for party, best in bests.items()},
    ):
        if any(weights.values()):
            return weights
    return dict.fromkeys(bests, 1)


def in_cents(accounts: Mapping[str, Account]) -> dict[str, Fraction]:
    """The payments in whole cents, which still add up to 0."""
    cents = {party: account.payment // _CENT for party, account in accounts.items()}
    rests = {party: rest for party, account in accounts.items() if (rest := account.payment % _CENT)}
    # Suppliers are rounded up first, and then the largest remainders.
    by_claim = sorted(rests, key=lambda party: (accounts[party].best.handovers > 0, -rests[party]))
    for party in by_claim[: -sum(cents.values())]:
        cents[party] += 1
    return {party: count * _CENT for party, count in cents.items()}

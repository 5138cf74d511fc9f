"""Comparing the accepted plans by the statuses and measures that the agents have stated for them."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from operator import le

from dialogue.games.plan.protocol.content import Measure, Offer
from dialogue.games.plan.protocol.state import Tabled
from planning.simulation.valuation import STATUS_COSTS, Status, gap_allowance


def best_measures(entries: Iterable[Tabled], agent: str) -> dict[str, Fraction]:
    """The lowest cost on each value, among the agent's offers for these entries."""
    best: dict[str, Fraction] = {}
    for entry in entries:
        for name, measure in entry.offers.get(agent, Offer()).measures.items():
            best[name] = min(measure.cost, best.get(name, measure.cost))
    return best


def statuses_beside(offer: Offer, steps: int, best: Mapping[str, Fraction]) -> dict[str, Status]:
    """The statuses of an offer for a plan of this many steps, beside the `best_measures` of other plans.

    A relative value is not promoted if another plan does better on it.
    """

    def is_outdone(name: str) -> bool:
        own = offer.measures.get(name)
        return own is not None and own.relative and best.get(name, own.cost) < own.cost - gap_allowance(steps)

    return {name: "=" if sign == "+" and is_outdone(name) else sign for name, sign in offer.values.items()}


def measures(entry: Tabled) -> dict[str, Measure]:
    """The plan's measure on each value. Where the agents' models differ, it is the worst."""
    stated = [item for offer in entry.offers.values() for item in offer.measures.items()]
    # A dict keeps the last item for each name, and that is the costliest.
    return dict(sorted(stated, key=lambda item: (item[0], item[1].cost)))


def unbeaten(entries: Sequence[Tabled]) -> list[Tabled]:
    """The entries for which no other is as good on every value and better on one."""
    stated = [costs(entry) for entry in entries]
    names = sorted(set.intersection(*map(set, stated))) if stated else []
    vectors = [tuple(each[name] for name in names) for each in stated]
    best: set[tuple[Fraction, ...]] = set()
    for own in sorted(set(vectors)):  # Only an earlier one can beat a later one.
        if not any(all(map(le, other, own)) for other in best):
            best.add(own)
    return [entry for entry, own in zip(entries, vectors, strict=True) if own in best]


def costs(entry: Tabled) -> Mapping[str, Fraction]:
    """For each value, the cost of its measure. A value with no measure has its worst status in place of that."""
    signs = sorted(
        (name, STATUS_COSTS[s]) for offer in entry.offers.values() for name, s in offer.values.items()
    )
    return {**dict(signs), **{name: measure.cost for name, measure in measures(entry).items()}}

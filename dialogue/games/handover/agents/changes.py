"""Who shall provide what in a first draft, and the changes that a party tries on the standing plan."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import combinations, islice
from random import Random
from typing import NamedTuple

from dialogue.games.handover.protocol.state import HandoverState
from dialogue.games.handover.timeline import Timeline
from planning.simulation.state import State

_MOST_OF_A_KIND = 24
_MOST_PARTNERS = 3


class Change(NamedTuple):
    """The parties in `again` plan afresh, after the leader. `moved` gives products to other parties."""

    again: frozenset[str] = frozenset()
    moved: tuple[tuple[str, str], ...] = ()


def providers(state: HandoverState) -> dict[str, dict[str, Fraction]]:
    """For each product, the parties that offer it, each with its shortest time."""
    found: dict[str, dict[str, Fraction]] = defaultdict(dict)
    for party, offers in sorted(state.offers.items()):
        for offer in offers:
            time = offer.earliest + offer.work.length
            found[offer.product][party] = min(time, found[offer.product].get(party, time))
    return dict(found)


def first_duties(state: HandoverState, random: Random | None) -> dict[str, str]:
    """Each shared goal that does not hold yet goes to the party that would have it soonest, after its other duties.

    With `random`, the times are blurred, so that another draft starts differently.
    """
    offered, initial = providers(state), State.initial(state.common.task)
    goals = [str(goal) for goal in state.common.goals if not initial.holds(goal) and str(goal) in offered]
    loads: dict[str, Fraction] = defaultdict(Fraction)
    duties = {}
    for goal in sorted(goals, key=lambda goal: (len(offered[goal]), -min(offered[goal].values()))):
        blurred = {
            p: (loads[p] + time) * (random.random() if random else 1) for p, time in offered[goal].items()
        }
        party = duties[goal] = min(blurred, key=blurred.__getitem__)
        loads[party] += offered[goal][party]
    return duties


def holders(state: HandoverState, timeline: Timeline) -> dict[str, str]:
    """The party that last provides each product that is a goal, or that another party's handover needs."""
    handovers, goals = timeline.draft.handovers, set(map(str, state.common.goals))
    users: dict[str, set[str]] = defaultdict(set)
    for placed in handovers:
        for need in placed.handover.needs:
            users[need].add(placed.party)
    offered = providers(state)
    return {
        change: placed.party
        for placed in sorted(handovers, key=lambda placed: placed.end)
        for change in placed.handover.changes
        if placed.party in offered.get(change, ()) and (change in goals or users[change] - {placed.party})
    }


def changes(
    state: HandoverState, timeline: Timeline, me: str, gives: bool, random: Random
) -> Iterator[Change]:
    """The changes for this party to try, the most promising first.

    Work is moved by the party that takes it, which can see alone whether that may help. Only a party that `gives`,
    since it cares for more than time, also offers its work to others. Any party does so to those that cannot lead.
    """
    yield Change()
    held, offered, ends = holders(state, timeline), providers(state), timeline.draft.ends
    own = [product for product, party in held.items() if party == me]
    takeable = [product for product, party in held.items() if party != me and me in offered[product]]
    random.shuffle(takeable)
    takeable.sort(key=lambda product: -ends[held[product]])

    def moving(taken: Sequence[str], given: Mapping[str, str]) -> Change:
        again = frozenset([*(held[product] for product in taken), *given.values()])
        return Change(again, tuple(sorted({**dict.fromkeys(taken, me), **given}.items())))

    def some(kind: list[Change]) -> list[Change]:
        random.shuffle(kind)
        return sorted(kind, key=lambda change: -max(ends[party] for party in change.again))[:_MOST_OF_A_KIND]

    yield from (moving([product], {}) for product in takeable[:_MOST_OF_A_KIND])
    reorderings = list(_reorderings(timeline, me, random))
    yield from (change for change in reorderings if len(change.again) <= _MOST_PARTNERS)
    takers = [
        (p, other)
        for p in own
        for other in offered[p]
        if other != me and (gives or other not in state.leaders)
    ]
    yield from some([moving([], {product: other}) for product, other in takers])
    yield from some([moving([t], {p: held[t]}) for t in takeable for p in own if held[t] in offered[p]])
    yield from some([moving(pair, {}) for pair in islice(combinations(takeable, 2), 1000)])
    yield from some(
        [
            moving([p for p in takeable if held[p] == other], {})
            for other in sorted({held[p] for p in takeable})
        ]
    )
    passed_on = [(t, p, other) for t in takeable[:_MOST_OF_A_KIND] for p in own for other in offered[p]]
    yield from some([moving([t], {p: other}) for t, p, other in passed_on if other not in (me, held[t])])
    yield from (change for change in reorderings if len(change.again) > _MOST_PARTNERS)


def _reorderings(timeline: Timeline, me: str, random: Random) -> Iterator[Change]:
    """The party chooses its order first, and its partners fit theirs to it: all of them, or one at a time."""
    pairs = {
        (timeline.party_of(a), timeline.party_of(b))
        for b, earlier in timeline.waits_for.items()
        for a in earlier
    }
    partners = sorted({party for pair in pairs if me in pair for party in pair} - {me})
    connected = frozenset(party for pair in pairs for party in pair) - {me}
    if partners:
        yield Change(connected)
    for partner in random.sample(partners, min(len(partners), _MOST_PARTNERS)) if len(connected) > 1 else ():
        yield Change(frozenset([partner]))

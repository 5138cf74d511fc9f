"""Moving work from one party to another that has offered the same handovers."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, pairwise
from random import Random
from typing import NamedTuple

from dialogue.games.handover.chair.knowledge import Knowledge
from dialogue.games.handover.chair.plans import rearranged
from dialogue.games.handover.protocol.content import Handover
from dialogue.games.handover.protocol.draft import Draft
from dialogue.games.handover.timeline import Timeline
from planning.model.graphs import components
from planning.model.numbers import EPSILON
from planning.timing.projection import Lag
from planning.timing.trace import end, start

_MOST_OF_A_KIND = 30


class Transfer(NamedTuple):
    """A piece of work goes `to` a party: the handovers with these `numbers`, in the form of that party's offers."""

    numbers: tuple[int, ...]
    by: str
    to: str
    handovers: tuple[Handover, ...]


def transfers(knowledge: Knowledge, draft: Draft, random: Random) -> Iterator[Sequence[Transfer]]:
    """The changes to try, the most promising first: one piece of work moves, then two are swapped or passed on."""
    singles = [one for piece in _pieces(knowledge, draft) for one in _takers(knowledge, draft, piece)]
    random.shuffle(singles)
    # The party that ends last has most to gain. If steps are counted, a party that is at work already needs fewer more.
    if draft.steps:
        singles.sort(key=lambda one: len(draft.parts[one.by].handovers) > len(draft.parts[one.to].handovers))
    else:
        singles.sort(key=lambda one: (-draft.ends[one.by], draft.ends[one.to]))
    yield from ([one] for one in singles[:_MOST_OF_A_KIND])
    pairs = [(a, b) for a, b in combinations(singles[: 8 * _MOST_OF_A_KIND], 2) if a.numbers != b.numbers]
    swaps = [(a, b) for a, b in pairs if (a.by, a.to) == (b.to, b.by)]
    chains = [(a, b) for a, b in pairs if a.to == b.by and b.to != a.by]
    for kind in (swaps, chains):
        random.shuffle(kind)
        yield from sorted(kind, key=lambda pair: -draft.ends[pair[0].by])[:_MOST_OF_A_KIND]


def transferred(timeline: Timeline, change: Sequence[Transfer]) -> Draft | None:
    """The plan after the change, with bare handovers for the parties concerned."""
    placed, lags = timeline.draft.handovers, timeline.event_order()
    doers = [(one.party, one.handover) for one in placed]
    for numbers, _, party, handovers in change:
        for number, handover in zip(numbers, handovers, strict=True):
            doers[number - 1] = party, handover
        in_turn = ((a, b) for a, b in pairwise(numbers) if placed[a - 1].end <= placed[b - 1].start)
        lags += [
            Lag(end(a) if placed[a - 1].handover.duration else start(a), start(b), EPSILON)
            for a, b in in_turn
        ]
    settled = timeline.draft.parts.keys() - {party for one in change for party in (one.by, one.to)}
    return rearranged(timeline, doers, [one.start for one in placed], lags, settled)


def _pieces(knowledge: Knowledge, draft: Draft) -> list[tuple[int, ...]]:
    """Handovers belong together if one gives what another needs in private, as loading does for unloading."""
    offers = [knowledge.offered.number_of(one.party, one.handover) for one in draft.handovers]
    links: list[Sequence[int]] = [[number] for number, offer in enumerate(offers, 1) if offer is not None]
    for tally in (tally for tally in knowledge.tallies if tally.start <= 0):
        users, givers, last = set(tally.users), set(tally.givers), None
        for number, offer in enumerate(offers, 1):
            links += [[last, number]] if last and offer in users else []
            last = number if offer in givers else last
    return sorted({tuple(sorted(piece)) for piece in components(links).values()})


def _takers(knowledge: Knowledge, draft: Draft, piece: tuple[int, ...]) -> Iterator[Transfer]:
    offered, holder = knowledge.offered, draft.handovers[piece[0] - 1].party
    ways: list[Mapping[str, Handover]] = []
    for number in piece:
        offers = sorted(offered.alternatives(draft.handovers[number - 1].handover), reverse=True)
        ways.append({offered.parties[n]: offered.offers[n].work for n in offers})
    for party in sorted(set(ways[0]).intersection(*ways) - {holder} - offered.lists.keys()):
        if holder not in offered.lists:
            yield Transfer(piece, holder, party, tuple(own[party] for own in ways))

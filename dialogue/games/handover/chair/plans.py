"""From a plan to the parties' shares, and from their parts back to one plan."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from dialogue.games.handover.protocol.content import FIRST_HANDOVER, Handover, Part
from dialogue.games.handover.protocol.draft import Draft, draft_of
from dialogue.games.handover.timeline import Timeline
from planning.model.expression import Variable
from planning.model.numbers import EPSILON
from planning.timing.projection import Lag, earliest_times
from planning.timing.trace import BEGIN, FINISH, is_end, start, step_of


def among_starts(lags: Iterable[Lag], lengths: Sequence[Fraction]) -> list[Lag]:
    """Lags among starts and ends as lags among starts, if the handovers have these lengths."""

    def anchor(point: int) -> tuple[int, Fraction]:
        if point <= FINISH or not is_end(point):
            return point, Fraction(0)
        return start(step_of(point)), lengths[step_of(point) - 1]

    found = []
    for before, after, least in lags:
        (first, head), (last, tail) = anchor(before), anchor(after)
        found += [Lag(first, last, least + head - tail)] * (first != last)
    return found


def shares_of(
    timeline: Timeline, parties: Collection[str], apart_from: Collection[Variable] = ()
) -> dict[str, Part]:
    """Each party's handovers, with what the rest of the plan needs of their times. They must be in order of start."""
    draft, placed = timeline.draft, timeline.draft.handovers
    lags: dict[str, dict[tuple[int, int], Fraction]] = {party: {} for party in parties}

    def need(party: str, before: int, after: int, least: Fraction) -> None:
        if party in lags:
            lags[party][before, after] = max(least, lags[party].get((before, after), least))

    for before, after, least in among_starts(
        timeline.event_order(apart_from), [h.handover.length for h in placed]
    ):
        if BEGIN in (before, after):
            continue
        first, last = placed[step_of(before) - 1], placed[step_of(after) - 1]
        points = FIRST_HANDOVER + first.index_in_part, FIRST_HANDOVER + last.index_in_part
        if first.party == last.party:
            need(first.party, *points, least)
        elif least >= 0:
            need(last.party, BEGIN, points[1], first.start + least)
            need(first.party, points[0], FINISH, least + draft.makespan - last.start)
    return {
        party: Part(
            draft.parts[party].handovers, tuple((*pair, least) for pair, least in sorted(own.items()))
        )
        for party, own in lags.items()
    }


def is_tight(timeline: Timeline) -> bool:
    """Whether some handover must not end before another party's does. A delay may then break the plan."""
    lags = among_starts(
        timeline.event_order(), [placed.handover.length for placed in timeline.draft.handovers]
    )
    pairs = (map(step_of, lag[:2]) for lag in lags if lag.least < 0 and BEGIN not in lag[:2])
    return any(timeline.party_of(first) != timeline.party_of(last) for first, last in pairs)


def joined(
    timeline: Timeline, parts: Mapping[str, Part], apart_from: Collection[Variable] = ()
) -> Draft | None:
    """The plan with these parts in place of the shares, in the same order, and as early as their lags allow.

    None if the parts cannot be done in that order.
    """
    draft = replace(timeline.draft, parts={**timeline.draft.parts, **parts})
    lengths = [placed.handover.length for placed in draft.handovers]
    lags = [
        *among_starts(timeline.event_order(apart_from), lengths),
        *(lag for own in draft.lags.values() for lag in own),
    ]
    return at_earliest(draft, lags)


def at_earliest(draft: Draft, lags: Iterable[Lag]) -> Draft | None:
    """The draft with each handover as early as the lags allow."""
    from_zero = (Lag(BEGIN, start(number), Fraction(0)) for number in range(1, len(draft.handovers) + 1))
    if (times := earliest_times([*lags, *from_zero])) is None:
        return None
    starts = {party: list(own) for party, own in draft.starts.items()}
    for number, placed in enumerate(draft.handovers, 1):
        starts[placed.party][placed.index_in_part] = times[start(number)]
    return Draft(draft.parts, {party: tuple(own) for party, own in starts.items()})


def rearranged(
    timeline: Timeline,
    doers: Sequence[tuple[str, Handover]],
    not_before: Sequence[Fraction],
    lags: Iterable[Lag],
    settled: Collection[str],
) -> Draft | None:
    """The plan in which each handover has a new party, duration and least start. `lags` are among starts and ends.

    A party in `settled` keeps its part. The others get their handovers in order of start, with no lags.
    """
    old = timeline.draft
    held = (Lag(BEGIN, start(number), time) for number, time in enumerate(not_before, 1))
    kept = (lag for party in settled for lag in old.lags[party])
    among = among_starts(lags, [handover.length for _, handover in doers])
    if (timed := at_earliest(old, [*among, *held, *kept])) is None:
        return None
    times = (timed.starts[placed.party][placed.index_in_part] for placed in old.handovers)
    new = draft_of(((party, time, work) for (party, work), time in zip(doers, times, strict=True)), old.parts)
    return _mixed(timed, new, settled)


def with_gaps(starts: Sequence[Fraction]) -> list[Fraction]:
    """Starts from a grid with no gaps of epsilon. Each moves later by its rank, so that what touched is now apart."""
    ranks = {place: rank for rank, place in enumerate(sorted(range(len(starts)), key=starts.__getitem__))}
    return [time + ranks[place] * EPSILON for place, time in enumerate(starts)]


def in_order(
    draft: Draft, parties: Collection[str], more: Iterable[tuple[str, Fraction, Handover]] = ()
) -> Draft:
    """The draft in which these parties have only their handovers, and perhaps `more`, in order of start."""
    bare = draft_of([*((one.party, one.start, one.handover) for one in draft.handovers), *more], draft.parts)
    return _mixed(bare, draft, parties)


def _mixed(new: Draft, old: Draft, parties: Collection[str]) -> Draft:
    """The old draft with the new parts and starts of these parties."""
    source = {party: new if party in parties else old for party in old.parts}
    return Draft(
        {p: own.parts[p] for p, own in source.items()}, {p: own.starts[p] for p, own in source.items()}
    )

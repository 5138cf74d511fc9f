"""Timing questions about a whole plan: its start, its end, its duration, and how much delay it can take."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from math import inf

from planning.model.numbers import decimal
from planning.simulation.intervals import Interval, joined
from planning.timing.encoding import Encoding
from planning.timing.extremes import narrowed, parts, stretches, widest
from planning.timing.findings import Finding, attained, bounded, extreme, latest_chain, possible
from planning.timing.flexibility import Schedule
from planning.timing.network import Gap, Network, Origin, Ticks, between
from planning.timing.trace import BEGIN, FINISH, end, start, step_of
from planning.timing.wording import intervals, number, sentences, step_name
from planning.words import capital, listed

ANY_OVERRUN = Finding(None, ("Any step can overrun by any amount, since the others can wait for it.",))


def start_range(encoding: Encoding) -> Finding:
    """The times at which the first step can start. The witness starts as late as possible, if there is a limit."""
    network = encoding.network
    times = _first_times(network, BEGIN, _first_starts(encoding))
    low, high = times[0][0], times[-1][1]
    chain = sentences(encoding, latest_chain(network, BEGIN))
    reaching = network if high == inf else network.plus(between(BEGIN, high))
    text = f"The plan can start {intervals(encoding, times)}."
    return attained(encoding, reaching, (encoding.time(low), encoding.bound(high)), text, *chain)


def end_range(encoding: Encoding) -> Finding:
    """The times at which the last step can end. The witness ends as early as possible."""
    network = encoding.network
    # With time running backwards, the last end is the first point.
    mirrored = _first_times(network.mirror, FINISH, _last_ends(encoding))
    times = [(-high, -low) for low, high in reversed(mirrored)]
    text = f"The plan can end {intervals(encoding, times)}."
    chain = sentences(encoding, network.earliest.chain(FINISH))
    low, high = times[0][0], times[-1][1]
    return attained(encoding, network, (encoding.time(low), encoding.bound(high)), text, *chain)


def _first_times(network: Network, frame: int, points: Sequence[int]) -> list[Interval]:
    """The times that the earliest of the points can have. `frame` is a point that comes no later than any of them."""
    part, inside = narrowed(network, frame, points)
    times = (
        (min(held.earliest.times[inside[point]] for point in points), high)
        for _, high, held in stretches(part, inside[frame])
    )
    return joined(times, within=1)


def can_start_at(encoding: Encoding, time: Fraction) -> Finding:
    ticks = encoding.ticks(time)
    network = encoding.network.plus(between(BEGIN, ticks))
    if network.consistent:  # Only the step that then comes first has a chance to start on time.
        first = min(_first_starts(encoding), key=network.earliest.times.__getitem__)
        network = network.plus(between(first, high=ticks))
    asked = f"start at {decimal(time)}."
    found = possible(encoding, network, f"The plan can {asked}", f"The plan cannot {asked}")
    if found.value:
        return found
    times = intervals(encoding, _first_times(encoding.network, BEGIN, _first_starts(encoding)))
    return found._replace(because=(*found.because, f"It can start only {times}."))


def shortest_duration(encoding: Encoding) -> Finding:
    return extreme(encoding, encoding.network, BEGIN, FINISH, False, "The shortest duration of the plan is")


def fits(encoding: Encoding, duration: Fraction) -> Finding:
    """Whether the plan can take at most this long from its first start to its last end."""
    network, asked = encoding.network.plus(Gap(FINISH, BEGIN, -encoding.ticks(duration))), decimal(duration)
    return possible(encoding, network, f"The plan fits in {asked}.", f"The plan does not fit in {asked}.")


def longest_duration(encoding: Encoding) -> Finding:
    """The longest duration. Each possible first start is tried with each possible last end, widest pairs first."""
    network, text = encoding.network, "The longest duration of the plan is"
    early, late = network.earliest.times, network.latest
    firsts = sorted(_first_starts(encoding), key=early.__getitem__)
    best: Ticks = -1
    pair = (FINISH, BEGIN)
    for last in sorted(_last_ends(encoding), key=lambda point: -late[point]):
        for first in firsts:
            # No later first start can beat the best pair either.
            if late[last] <= early[first] + best:
                break
            if (width := widest(network, first, last)) == inf:
                limitless = f"nothing limits how long {step_name(encoding, step_of(last))} waits or lasts"
                return Finding(None, (f"{text} unbounded: {limitless}.",))
            if width > best:
                best, pair = width, (first, last)
    return bounded(encoding, network, [pair], best, text)


def critical_path(schedule: Schedule) -> Finding:
    encoding, steps = schedule.encoding, schedule.critical_path
    names = listed([step_name(encoding, step) for step in steps]) or "no step"
    text = f"For the plan to end at {decimal(schedule.shortest)}, there is no slack in {names}."
    chain = sentences(encoding, encoding.network.earliest.chain(FINISH))
    return attained(encoding, encoding.network, steps, text, *chain)


def overrun(encoding: Encoding) -> Finding:
    """How much longer than planned any one step may take, if the other steps may move.

    A step's part of the network gives a fast lower bound, so few steps need the whole network.
    """
    network, printed = encoding.network, encoding.printed
    pairs = [(start(n), end(n)) for n in encoding.numbers if encoding.trace.actions[n - 1].end]
    floors = [
        (_max_overrun(part, points[first], points[last], printed[last] - printed[first]), first, last)
        for (part, points), own in parts(network, pairs)
        for first, last in own
    ]
    least: Ticks = inf
    tightest = BEGIN
    for floor, first, last in sorted(floors):
        if floor >= least:
            break
        if (spare := _max_overrun(network, first, last, printed[last] - printed[first])) < least:
            least, tightest = spare, first
    if least == inf:
        return ANY_OVERRUN
    found = overrun_of(encoding, step_of(tightest), encoding.time(printed[tightest + 1] - printed[tightest]))
    return found._replace(because=(f"Any one step can overrun by {number(encoding, least)}.", *found.because))


def overrun_of(encoding: Encoding, step: int, duration: Fraction) -> Finding:
    """How much longer than this duration the step may take. The sentences say only what limits it.

    The model allows no overrun, so in the witness the step takes its planned time, and the other steps leave room
    for the overrun.
    """
    first, last, planned = start(step), end(step), encoding.ticks(duration)
    if (spare := _max_overrun(encoding.network, first, last, planned)) == inf:
        return Finding(None, ())
    network = _unlimited(encoding.network, last)
    beyond = network.plus(Gap(first, last, planned + spare + 1)).earliest.conflict
    times = list(network.plus(Gap(first, last, planned + spare)).earliest.times)
    times[last] = times[first] + planned
    room = encoding.simulate(times).run
    because = (f"{capital(step_name(encoding, step))} can bear no more.", *sentences(encoding, beyond))
    return Finding(encoding.time(spare), because, room.plan if room.valid else None)


def _max_overrun(network: Network, first: int, last: int, planned: Ticks) -> Ticks:
    width = widest(_unlimited(network, last), first, last)
    return width if width == inf else max(width - planned, 0)


def _unlimited(network: Network, last: int) -> Network:
    """The network with no upper bound on the duration of the step that ends at this point.

    A step with a continuous effect keeps its bound, since the network does not know what more of that effect would do.
    """
    return Network(
        network.ranks, (c for c in network.constraints if (c[0], c.origin) != (last, Origin("longest")))
    )


def _first_starts(encoding: Encoding) -> list[int]:
    return list(_outermost(encoding.network.mirror, map(start, encoding.numbers), encoding)) or [FINISH]


def _last_ends(encoding: Encoding) -> list[int]:
    return list(_outermost(encoding.network, map(end, encoding.numbers), encoding)) or [BEGIN]


def _outermost(network: Network, points: Iterable[int], encoding: Encoding) -> Iterator[int]:
    """The points that no single gap puts before the start or end of a step."""
    of_steps = range(start(1), end(len(encoding.numbers)) + 1)
    for point in points:
        followers = (c.after for c in network.watching[point] if isinstance(c, Gap) and c.least >= 0)
        if not any(p in of_steps and network.ranks[p] > network.ranks[point] for p in followers):
            yield point

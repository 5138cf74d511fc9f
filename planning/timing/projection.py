"""A temporal network as plain gaps in units of time, and what those gaps mean for a few of their points.

Here `BEGIN` is time 0. So a gap from `BEGIN` is an earliest time, and a gap to `BEGIN` is a latest time.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from graphlib import CycleError, TopologicalSorter
from math import inf, lcm
from typing import NamedTuple

from planning.timing.encoding import Encoding
from planning.timing.network import Gap, Network, Ticks, TimeConstraint, Within, between
from planning.timing.order import Ordering
from planning.timing.trace import BEGIN, end, start


class Lag(NamedTuple):
    """The point `after` comes at least `least` later than `before`. A negative lag is an upper bound."""

    before: int
    after: int
    least: Fraction

    @property
    def is_latest_time(self) -> bool:
        return self.after == BEGIN


def lags_of(encoding: Encoding, order: Sequence[Ordering], steps: Collection[int]) -> list[Lag]:
    """The encoding's constraints among these steps, with this order.

    Each step stays in the window that it is in, or in the last window if it is too late for all. The end of a step
    whose duration is fixed has no lags: they are given for its start.
    """
    left_out = {point(number) for number in encoding.numbers if number not in steps for point in (start, end)}
    among = (
        c for c in encoding.network_of(order).constraints if c[0] not in left_out and c[1] not in left_out
    )
    return as_lags(encoding, among, encoding.numbers)


def as_lags(encoding: Encoding, constraints: Iterable[TimeConstraint], rigid: Iterable[int]) -> list[Lag]:
    """The constraints as lags. If a `rigid` step has a fixed duration, the lags of its end are given for its start."""
    anchors = {point: (BEGIN, timed.time) for point, timed in encoding.trace.literals.items()}
    for number in rigid:
        shortest, longest = encoding.spans[number - 1]
        if shortest == longest:
            anchors[end(number)] = (start(number), shortest)
    lags = []
    for constraint in constraints:
        for before, after, least, _ in _gaps(constraint, encoding.printed):
            (first, head), (last, tail) = anchors.get(before, (before, 0)), anchors.get(after, (after, 0))
            lags.append(Lag(first, last, encoding.time(least) + head - tail))
    return [lag for lag in lags if lag.before != lag.after or lag.least > 0]


def _gaps(constraint: Gap | Within, times: Sequence[Ticks]) -> Iterator[Gap]:
    if isinstance(constraint, Gap):
        yield constraint
    elif constraint.windows:
        opens, closes = constraint.window_for(times[constraint.last]) or constraint.windows[-1]
        if opens != -inf:
            yield Gap(BEGIN, constraint.first, opens)
        if closes != inf:
            yield Gap(constraint.last, BEGIN, -closes)


def earliest_times(lags: Iterable[Lag]) -> dict[int, Fraction] | None:
    """The earliest time of each point, ignoring the latest times. None if the lags form a cycle that is too long."""
    gaps = [Gap(*lag) for lag in lags if not lag.is_latest_time]
    solution = _network(gaps).plus(between(BEGIN, 0)).earliest
    return None if solution.conflict else _finite(solution.times)


def latest_times(lags: Iterable[Lag]) -> dict[int, Fraction]:
    """The latest time of each point that has one. The lags must allow some schedule."""
    return _finite(_network([Gap(*lag) for lag in lags]).plus(between(BEGIN, 0, 0)).latest)


def projected(lags: Iterable[Lag], points: Collection[int]) -> list[Lag]:
    """Few lags among these points, which allow the same times for them as all the lags do.

    A path of lags is followed only until it reaches one of the points. Paths among the other points must not form
    a cycle that is too long.

    >>> lags = [Lag(2, 3, Fraction(4)), Lag(3, 4, Fraction(5)), Lag(2, 4, Fraction(7))]
    >>> projected(lags, [2, 4])
    [Lag(before=2, after=4, least=Fraction(9, 1))]
    """
    # Lags into one of the points lead to a copy of it, from which no lag goes on. That ends each path there.
    lags = list(lags)
    shift = 1 + max([*points, *(point for lag in lags for point in lag[:2])])
    arrivals = {point: point + shift for point in points}
    network = _network(
        [Gap(before, arrivals.get(after, after), least) for before, after, least in lags], 2 * shift
    )
    found = []
    for source in sorted(points):
        times = network.plus(between(source, 0)).earliest.times
        reached = ((point, times[arrivals[point]]) for point in sorted(points))
        found += [Lag(source, p, Fraction(t)) for p, t in reached if t != -inf and (p != source or t > 0)]
    return _without_implied(found)


def without_points(lags: Iterable[Lag], hidden: Callable[[int], bool]) -> list[Lag]:
    """The lags among the other points, with each path through `hidden` points made into one lag."""
    direct, through = list[Lag](), list[Lag]()
    for lag in lags:
        (through if hidden(lag.before) or hidden(lag.after) else direct).append(lag)
    neighbours = {point for lag in through for point in lag[:2] if not hidden(point)}
    return direct + (projected(through, neighbours) if neighbours else [])


def _without_implied(lags: list[Lag]) -> list[Lag]:
    """The lags, less the forward ones that a path of other forward lags implies."""
    forward: dict[int, dict[int, int]] = defaultdict(dict)
    scale = lcm(*{lag.least.denominator for lag in lags})  # Whole numbers add up many times faster.
    for lag in lags:
        if not lag.is_latest_time and (lag.least > 0 or lag.before == BEGIN):
            forward[lag.before][lag.after] = int(lag.least * scale)
    try:
        last_first = list(TopologicalSorter(forward).static_order())
    except CycleError:  # The lags allow no schedule, which `earliest_times` will say.
        return lags
    # The longest path from each point to each later one, built from the last point backwards.
    longest: dict[int, Mapping[int, int]] = {}
    implied = set()
    for point in last_first:
        through: dict[int, int] = {}
        for middle, first in forward[point].items():
            for last, rest in longest[middle].items():
                if first + rest > through.get(last, -inf):
                    through[last] = first + rest
        implied |= {
            (point, last) for last, least in forward[point].items() if through.get(last, -scale) >= least
        }
        longest[point] = through | {
            p: least for p, least in forward[point].items() if (point, p) not in implied
        }
    return [lag for lag in lags if lag[:2] not in implied]


def _network(gaps: Sequence[Gap], size: int = 1) -> Network:
    return Network(range(max([size, *(point + 1 for gap in gaps for point in gap[:2])])), gaps)


def _finite(times: Sequence[Ticks]) -> dict[int, Fraction]:
    return {point: Fraction(time) for point, time in enumerate(times) if abs(time) != inf}

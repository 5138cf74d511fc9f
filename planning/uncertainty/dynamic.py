"""Dynamic controllability, by the cubic algorithm of Morris (CPAIOR 2014).

A network is dynamically controllable if its points can be placed, knowing only what has ended so far, so that all
constraints hold whatever the world chooses. One may react at the very instant at which a link ends.

Each link gets a point of its own for the earliest time at which it can end. The end may come as much as the link's
width after that point (the upper case), or at once (the lower case). From each point, the positive gaps are followed
through the other gaps until they are used up. If one comes back to its point, there is a conflict. The positive gaps
that are found on the way are all that is needed to carry out the network (Hunsberger and Posenato, 2023).

A gap that is not positive says nothing if its points are in that order anyway, and it is left out. In a long plan such
gaps would join every point to all later ones.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from heapq import heappop, heappush
from typing import NamedTuple, cast

from planning.timing.network import Cause, Gap, Origin, Ticks
from planning.uncertainty.links import ContingentLink, rigid

_UPPER, _LOWER, _DERIVED = "upper case", "lower case", "derived"
_REACH = 4096
"""Each point knows only this many of the points that come next, which keeps the memory linear."""
_KNOWN = (1 << _REACH) - 1


class WaitBound(NamedTuple):
    """A point comes at least `least` after the `source`. If a link is given, its end lifts the bound."""

    source: int
    least: Ticks
    unless: ContingentLink | None = None


@dataclass(frozen=True)
class Conflict:
    """A loop of `gaps` that is too long by `excess`, if the world chooses against it.

    The loop relies on the `long` links being at their longest, and the `short` ones at their shortest, each so many
    times.
    """

    excess: Ticks
    gaps: Sequence[Gap]
    long: Mapping[ContingentLink, int]
    short: Mapping[ContingentLink, int]

    @property
    def links(self) -> set[ContingentLink]:
        return {*self.long, *self.short}

    @property
    def is_one_outcome(self) -> bool:
        """Whether no link is both long and short. Then no narrowing by less than the excess can end the conflict."""
        return not self.long.keys() & self.short.keys()


Bounds = Mapping[int, Sequence[WaitBound]]
"""The rule for each point: it happens as soon as all of its bounds allow."""


def controlled(points: int, gaps: Iterable[Gap], links: Sequence[ContingentLink]) -> Bounds | Conflict:
    """The rules that work for every outcome, or else a conflict.

    Here a step of 2 to 5 is to be followed within 1. That is possible by waiting for its end:

    >>> controlled(3, [Gap(1, 2, 0), Gap(2, 1, -1)], [ContingentLink(0, 1, 2, 5)])[2]
    [WaitBound(source=1, least=0, unless=None)]
    >>> controlled(3, [Gap(2, 1, 1), Gap(1, 2, -2)], [ContingentLink(0, 1, 2, 5)]).excess
    2
    """
    return _Morris(points, gaps, links).result()


class _Morris:
    def __init__(self, points: int, gaps: Iterable[Gap], links: Sequence[ContingentLink]) -> None:
        self.points = points
        self.positive: dict[int, list[Gap]] = defaultdict(list)
        self.other: dict[int, list[Gap]] = defaultdict(list)
        self.bounds: dict[int, list[WaitBound]] = defaultdict(list)
        self.link_at = {point: link for point, link in enumerate(links, points) if link.width}
        """Each link by the point of its earliest end."""
        self.done: set[int] = set()
        self.derived = 0
        plain = list(gaps)
        for point, link in enumerate(links, points):
            plain += rigid(link.start, point if link.width else link.end, link.shortest)
        ends = (Gap(point, link.end, 0) for point, link in self.link_at.items())
        self.precedence = Precedence(points + len(links), [*plain, *ends])
        for gap in plain:
            self._add(gap)
        for point, link in self.link_at.items():
            self.positive[point].append(Gap(point, link.end, link.width, Origin(_UPPER, link)))
            self.other[link.end].append(Gap(link.end, point, 0, Origin(_LOWER, link)))

    def _add(self, gap: Gap) -> None:
        if gap.least <= 0 and self.precedence.holds(gap.before, gap.after):
            return
        (self.positive if gap.least > 0 else self.other)[gap.before].append(gap)
        if gap.least == 0:
            self._record(gap.after, gap.before, 0, waits=False)

    def _record(self, point: int, source: int, least: Ticks, waits: bool) -> None:
        """Keep a bound for the dispatcher, which does not know the links' own points."""
        if point >= self.points or point == source:
            return
        if link := self.link_at.get(source):
            self.bounds[point].append(WaitBound(link.start, link.shortest + least, link if waits else None))
        else:
            self.bounds[point].append(WaitBound(source, least))

    def result(self) -> Bounds | Conflict:
        """A search that meets another source must wait for that one. They are stacked here, as a chain can be long."""
        for first in list(self.positive):
            searches = {first: self._follow(first)} if first not in self.done else {}
            paths: dict[int, Cause] = {}
            while searches:
                source = next(reversed(searches))
                if (met := next(searches[source], None)) is None:
                    self.done.add(source)
                    searches.popitem()
                    continue
                point, paths[source] = met
                # The search has come back to a source that is waiting, so the paths form a loop.
                if point in searches:
                    sources = list(searches)
                    return _conflict([paths[each] for each in sources[sources.index(point) :]])
                searches[point] = self._follow(point)
        return self.bounds

    def _follow(self, source: int) -> Iterator[tuple[int, Cause]]:
        """Longest paths from the source, as in Dijkstra's algorithm. It yields each other source that must go first."""
        lags: dict[int, Ticks] = {source: 0}
        paths: dict[int, tuple[Gap, Cause]] = {}
        queue: list[tuple[Ticks, int]] = []

        def reach(gap: Gap, lag: Ticks, path: Cause) -> None:
            if gap.after not in lags or lag > lags[gap.after]:
                lags[gap.after], paths[gap.after] = lag, (gap, path)
                heappush(queue, (-lag, gap.after))

        for gap in self.positive[source]:
            reach(gap, gap.least, None)
        while queue:
            negated, point = heappop(queue)
            lag, path = lags[point], paths[point]
            # A longer path to this point was found after this entry was queued.
            if lag != -negated:
                continue
            # The positive gap is used up. One derived gap stands for the whole path from now on.
            if lag <= 0:
                self.derived += 1
                self._add(Gap(source, point, lag, Origin(_DERIVED, (self.derived, path))))
                continue
            if path[0].least and path[0].origin.kind != _UPPER:  # A gap of 0 is a bound already.
                self._record(point, source, lag, waits=True)
            if point in self.positive and point not in self.done:
                yield point, path
            for gap in self.other[point]:
                # One link cannot be both long and short.
                if gap.after != source or gap.origin.kind != _LOWER:
                    reach(gap, lag + gap.least, path)


def _conflict(paths: Sequence[Cause]) -> Conflict:
    """Put the path of each derived gap in its place, the newest first, so that each is opened only once."""
    uses: Counter[Gap] = Counter()
    derived: Counter[int] = Counter()
    pending: list[tuple[int, Cause]] = []

    def count(path: Cause, times: int) -> None:
        while path:
            gap, path = cast(tuple[Gap, Cause], path)
            if gap.origin.kind != _DERIVED:
                uses[gap] += times
                continue
            serial, inner = cast(tuple[int, Cause], gap.origin.subject)
            if serial not in derived:
                heappush(pending, (-serial, inner))
            derived[serial] += times

    for path in paths:
        count(path, 1)
    while pending:
        negated, path = heappop(pending)
        count(path, derived[-negated])
    cases: dict[str, dict[ContingentLink, int]] = {_UPPER: {}, _LOWER: {}}
    for gap, times in uses.items():
        if gap.origin.kind in cases:
            cases[gap.origin.kind][cast(ContingentLink, gap.origin.subject)] = times
    gaps = [gap for gap in uses if gap.origin.kind not in (_UPPER, _LOWER, "asked")]
    return Conflict(sum(gap.least * times for gap, times in uses.items()), gaps, cases[_UPPER], cases[_LOWER])


class Precedence:
    """Which points come strictly after which, by a chain of gaps that has no negative one.

    A yes is certain. A no may be wrong for points that are far apart, or that lie on a loop.
    """

    def __init__(self, points: int, gaps: Iterable[Gap]) -> None:
        later: list[list[Gap]] = [[] for _ in range(points)]
        for gap in (gap for gap in gaps if gap.least >= 0):
            later[gap.before].append(gap)
        order = list(post_order(range(points), lambda point: [gap.after for gap in later[point]]))[::-1]
        # Order the points by their earliest times, so that related points are near each other.
        times: list[Ticks] = [0] * points
        for gap in (gap for point in order for gap in later[point]):
            times[gap.after] = max(times[gap.after], times[gap.before] + gap.least)
        order.sort(key=times.__getitem__)
        self._places = {point: place for place, point in enumerate(order)}
        # Bit N is set if the point N places later comes no earlier, or in `_after`, strictly later.
        not_before, self._after = [1] * points, [0] * points
        for gap in (gap for point in reversed(order) for gap in later[point]):
            if 0 < (distance := self._places[gap.after] - self._places[gap.before]) < _REACH:
                not_before[gap.before] |= not_before[gap.after] << distance & _KNOWN
                # Across a positive gap, all that comes no earlier than its far end comes strictly later.
                strictly = not_before if gap.least else self._after
                self._after[gap.before] |= strictly[gap.after] << distance & _KNOWN

    def holds(self, before: int, after: int) -> bool:
        distance = self._places[after] - self._places[before]
        return distance > 0 and bool(self._after[before] >> distance & 1)


def post_order(points: Iterable[int], neighbours: Callable[[int], Sequence[int]]) -> Iterator[int]:
    """Depth first: each point comes after its neighbours, unless they lie on a loop."""
    seen: set[int] = set()
    stack = [(-1, iter(points))]
    while stack:
        if (found := next((p for p in stack[-1][1] if p not in seen), None)) is not None:
            seen.add(found)
            stack.append((found, iter(neighbours(found))))
        elif (point := stack.pop()[0]) >= 0:
            yield point

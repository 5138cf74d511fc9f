"""Carrying out an uncertain network for many outcomes at once. An array has one column for each outcome."""

from collections import defaultdict
from collections.abc import Sequence
from heapq import heappop, heappush
from math import inf
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from planning.timing.network import Gap, Ticks, Within
from planning.uncertainty.dynamic import Bounds, Conflict, WaitBound, controlled, post_order
from planning.uncertainty.links import Choice, ContingentLink, UncertainNetwork

Array: TypeAlias = NDArray[np.float64]

_ROUNDING = 1e-11
"""Times that differ by less than this share of the horizon are equal."""
_MOST_CONFLICTS = 6


class _Windows(NamedTuple):
    """Sorted intervals in which a point may be."""

    opens: Array
    closes: Array

    @classmethod
    def of(cls, within: Within, early: Ticks, late: Ticks) -> "_Windows":
        """The times of a point, if the constraint's first point comes `early` after it, and its last `late` after."""
        return cls(*np.array([*within.moved(-early, -late).windows, (-inf, inf)], dtype=float).T)

    def next_chance(self, times: Array, rounding: float) -> tuple[Array, NDArray[np.bool_]]:
        """Each time, or the opening that it has to wait for, and whether a window was left for it."""
        index = np.searchsorted(self.closes, times - rounding)
        return np.maximum(times, self.opens[index]), index < len(self.closes) - 1


class Dispatcher:
    """Each point happens as early as is safe. Where nothing is safe, it happens as early as it can.

    A constraint with several windows takes the first that fits, unless it is in the `choice`. `lengths` has, for the
    end of each step whose duration is not a choice and not a link, its start and its duration.
    """

    def __init__(
        self, uncertain: UncertainNetwork, lengths: Sequence[ContingentLink], choice: Choice
    ) -> None:
        self._uncertain, network, zero = uncertain, uncertain.network, uncertain.zero
        self._rounding = _ROUNDING * float(network.horizon + sum(k.longest for k in uncertain.links) + 1)
        self._tied = {link.end: link for link in lengths}
        """The points that nobody chooses."""
        shortest: dict[tuple[int, int], Ticks] = {}
        for c in network.constraints:
            if isinstance(c, Gap):
                if c.origin.kind == "shortest":
                    shortest[c.before, c.after] = c.least
            elif c.first == c.last and len(c.windows) == 1 and c.windows[0][0] == c.windows[0][1]:
                # A point with only one possible time, such as a timed literal, is tied to time 0.
                self._tied[c.first] = ContingentLink(zero, c.first, *c.windows[0])
        self._tied.update(uncertain.link_to)
        self._rows = {link.end: row for row, link in enumerate(uncertain.links)}
        self._bounds = _safest_bounds(uncertain, choice)
        self._windows: dict[int, list[tuple[_Windows, _Windows]]] = defaultdict(list)
        # A `safe` start fits the window whatever the step takes. A `hopeful` one fits it only with luck.
        for within in (c for c in network.choices if c not in choice):
            length = shortest.get(within[:2], 0)
            last = self._tied.get(within.last) or ContingentLink(within.first, within.last, length, length)
            early, late = (last.shortest, last.longest) if within.first == last.end else (0, 0)
            safe, hopeful = _Windows.of(within, early, last.longest), _Windows.of(within, late, last.shortest)
            self._windows[last.start].append((safe, hopeful))
        self._readers: dict[int, list[int]] = defaultdict(list)
        for point in range(zero):
            for source in self._sources(point):
                self._readers[source].append(point)
        self._places = {point: place for place, point in enumerate(post_order(range(zero), self._sources))}
        """Sources come first, so that most points are placed only once."""

    def times(self, durations: Array) -> Array:
        """The time of each point. `durations` has a row for each link."""
        times = np.zeros((self._uncertain.zero + 1, durations.shape[1]))
        queue = [(place, point) for point, place in self._places.items() if point != self._uncertain.zero]
        due, turns = {point for _, point in queue}, 20 * len(queue)
        while queue and (turns := turns - 1):  # Only a network with no safe rule can push points for ever.
            point = heappop(queue)[1]
            due.remove(point)
            moved = self._time_of(point, times, durations)
            if (np.abs(moved - times[point]) > self._rounding).any():
                times[point] = moved
                for reader in (reader for reader in self._readers[point] if reader not in due):
                    due.add(reader)
                    heappush(queue, (self._places[reader], reader))
        return times

    def keeps_constraints(self, times: Array) -> NDArray[np.bool_]:
        """For each outcome, whether its times meet all the constraints."""
        kept = np.ones(times.shape[1], dtype=bool)
        for c in self._uncertain.network.constraints:
            if isinstance(c, Gap):
                kept &= times[c.after] - times[c.before] >= float(c.least) - self._rounding
            else:
                windows = _Windows.of(c, 0, 0)
                index = np.searchsorted(windows.closes, times[c.last] - self._rounding)
                kept &= (index < len(c.windows)) & (windows.opens[index] <= times[c.first] + self._rounding)
        return kept

    def _time_of(self, point: int, times: Array, durations: Array) -> Array:
        time: Array = times[point].copy()
        if link := self._tied.get(point):
            length = durations[self._rows[point]] if point in self._rows else float(link.shortest)
            np.add(times[link.start], length, out=time)
            return time
        for source, least, unless in self._bounds.get(point, ()):
            bound = times[source] + float(least)
            np.maximum(time, np.minimum(bound, times[unless.end]) if unless else bound, out=time)
        # Waiting for one condition's window may miss another's, so repeat until no outcome moves.
        while point in self._windows:
            before = time
            for safe, hopeful in self._windows[point]:
                later, is_safe = safe.next_chance(time, self._rounding)
                time = np.where(is_safe, later, hopeful.next_chance(time, self._rounding)[0])
            if (time == before).all():
                break
        return time

    def _sources(self, point: int) -> list[int]:
        if link := self._tied.get(point):
            return [link.start]
        bounds = self._bounds.get(point, ())
        return [*(b.source for b in bounds), *(b.unless.end for b in bounds if b.unless)]


def _safest_bounds(uncertain: UncertainNetwork, choice: Choice) -> Bounds:
    """The rules of the network without its latest times, which never make a point wait.

    A link that no rule can allow for is taken to end at its earliest. The rules for the other links stay safe.
    """
    gaps, links = list(uncertain.gaps(choice, latest_times=False)), uncertain.links
    for attempt in range(_MOST_CONFLICTS + 1):
        found = controlled(uncertain.zero + 1, gaps, links)
        if not isinstance(found, Conflict):
            return found
        involved = found.links
        is_last = attempt == _MOST_CONFLICTS - 1
        if not involved:
            break
        links = [k._replace(longest=k.shortest) if is_last or k in involved else k for k in links]
    # No safe rules were found. Each point then waits only for the gaps that lead to it.
    bounds: dict[int, list[WaitBound]] = defaultdict(list)
    for gap in (gap for gap in gaps if gap.least >= 0):
        bounds[gap.after].append(WaitBound(gap.before, gap.least))
    return bounds

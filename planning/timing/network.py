"""A temporal network with windows, and its earliest and latest solutions.

There are two kinds of constraint: a least gap between two points, and a choice of windows. The pointwise minimum
and maximum of any two solutions are solutions too. So there is one earliest solution and one latest solution, and
propagation finds each without search. Times are whole ticks where possible, because integers are fast.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from heapq import heapify, heappop, heappush
from math import inf
from operator import itemgetter
from typing import NamedTuple, TypeAlias

from planning.simulation.intervals import Interval

Ticks: TypeAlias = int | Fraction | float
"""A time in the network. A float is always infinite."""


class Origin(NamedTuple):
    """Where a constraint comes from. Solving ignores the origin; the wording and the proofs of answers use it."""

    kind: str
    subject: object = None

    @property
    def is_duration(self) -> bool:
        """Whether the constraint is a bound on the duration of a step."""
        return self.kind in ("shortest", "longest")


ASKED = Origin("asked")


class Gap(NamedTuple):
    """The point `after` comes at least `least` later than `before`. A negative gap is an upper bound."""

    before: int
    after: int
    least: Ticks
    origin: Origin = ASKED

    def mirrored(self) -> Gap:
        return Gap(self.after, self.before, self.least, self.origin)


class Within(NamedTuple):
    """All the time from `first` to `last` lies in one of the windows. The windows are closed, disjoint and sorted."""

    first: int
    last: int
    windows: tuple[Interval, ...]
    origin: Origin = ASKED

    def window_for(self, last: Ticks) -> Interval | None:
        """The first window that has not closed before the time `last`."""
        index = bisect_left(self.windows, last, key=itemgetter(1))
        return self.windows[index] if index < len(self.windows) else None

    def moved(self, opening: Ticks, closing: Ticks) -> Within:
        """The constraint with each opening and each closing later by this much. An empty window is left out."""
        windows = ((opens + opening, closes + closing) for opens, closes in self.windows)
        return self._replace(windows=tuple((opens, closes) for opens, closes in windows if opens <= closes))

    def mirrored(self) -> Within:
        mirror = _shared_mirror if len(self.windows) > 1 else _mirror
        return Within(self.last, self.first, mirror(self.windows), self.origin)


def _mirror(windows: tuple[Interval, ...]) -> tuple[Interval, ...]:
    return tuple((-closes, -opens) for opens, closes in reversed(windows))


_shared_mirror = lru_cache(maxsize=256)(_mirror)
"""`_mirror` with a cache, because thousands of steps may share one long list of windows."""


TimeConstraint: TypeAlias = Gap | Within
Cause: TypeAlias = "tuple[TimeConstraint, Cause] | None"
"""The constraint that last moved a point, and the cause of the time that this constraint started from."""


def size(ticks: Ticks) -> Ticks:
    """The absolute value."""
    return max(ticks, -ticks)


def between(point: int, low: Ticks = -inf, high: Ticks = inf, origin: Origin = ASKED) -> Within:
    """The constraint that the point lies from `low` to `high`."""
    return Within(point, point, ((low, high),), origin)


@dataclass(frozen=True)
class EarliestTimes:
    """The earliest time of each point, or else the `conflict`: constraints that cannot all be met."""

    times: list[Ticks]
    causes: list[Cause]
    conflict: tuple[TimeConstraint, ...] = ()

    def chain(self, point: int) -> tuple[TimeConstraint, ...]:
        """The constraints, from first to last, that prevent the point from being earlier."""
        return _chain_of(self.causes[point])


class Network:
    """Points, numbered from 0, and constraints on them.

    `ranks` gives a likely order of the points. It affects only the order of the work.

    >>> network = Network([0, 1], [Gap(0, 1, 5), between(0, 0), Within(1, 1, ((2, 4), (8, 9)))])
    >>> network.earliest.times, network.latest
    ([0, 8], [4, 9])
    """

    def __init__(
        self, ranks: Sequence[float], constraints: Iterable[TimeConstraint], base: Network | None = None
    ) -> None:
        self.ranks, self._base, self._own = ranks, base, tuple(constraints)
        self.watching: list[list[TimeConstraint]] = list(base.watching) if base else [[] for _ in ranks]
        """For each point, the constraints that may move a point when this point moves."""
        for constraint in self._own:
            point = _trigger(constraint)
            # The lists are shared with the base, so each is copied before it is first changed.
            if base and self.watching[point] is base.watching[point]:
                self.watching[point] = list(self.watching[point])
            self.watching[point].append(constraint)

    def plus(self, *constraints: TimeConstraint) -> Network:
        """The network with more constraints. Solving the new network starts from the solution of this one."""
        return Network(self.ranks, constraints, self) if constraints else self

    @cached_property
    def constraints(self) -> tuple[TimeConstraint, ...]:
        return self._base.constraints + self._own if self._base else self._own

    @cached_property
    def choices(self) -> tuple[Within, ...]:
        """The constraints that offer more than one window."""
        own = tuple(c for c in self._own if isinstance(c, Within) and len(c.windows) > 1)
        return self._base.choices + own if self._base else own

    @cached_property
    def horizon(self) -> Ticks:
        """No bounded time, and no bounded distance between two points, is greater than this."""
        outer = (c.windows[0] + c.windows[-1] for c in self._own if isinstance(c, Within) and c.windows)
        edges = (edge for four in outer for edge in four)
        furthest = max((size(edge) for edge in edges if size(edge) != inf), default=0)
        gaps = sum(size(c.least) for c in self._own if isinstance(c, Gap))
        return furthest + gaps + (self._base.horizon if self._base else 0)

    @cached_property
    def mirror(self) -> Network:
        """The network with time running backwards."""
        own = [constraint.mirrored() for constraint in self._own]
        return self._base.mirror.plus(*own) if self._base else Network([-rank for rank in self.ranks], own)

    @property
    def consistent(self) -> bool:
        return not self.earliest.conflict

    @cached_property
    def latest(self) -> list[Ticks]:
        """The latest time of each point of a consistent network."""
        return [-time for time in self.mirror.earliest.times]

    @cached_property
    def earliest(self) -> EarliestTimes:
        start = self._base.earliest if self._base else None
        if start and start.conflict:
            return start
        times: list[Ticks] = list(start.times) if start else [-inf] * len(self.ranks)
        causes: list[Cause] = list(start.causes) if start else [None] * len(self.ranks)
        conflict = self._propagate(times, causes, set(map(_trigger, self._own)))
        return EarliestTimes(times, causes, _loop_in(_chain_of(conflict)))

    def _propagate(self, times: list[Ticks], causes: list[Cause], due: set[int]) -> Cause:
        """Move points later, lowest rank first, until all constraints hold. Returns the cause of a failure.

        A sequence of moves that returns to a point would never end. As in Brent's cycle detection, each sequence
        remembers the point that it reached at the last power of two. That finds a loop within a few rounds.
        """
        ranks, watching = self.ranks, self.watching
        queue = [(ranks[point], point) for point in due]
        heapify(queue)
        # For each point: the length of the sequence of moves that reached it, and that sequence's landmark.
        runs: dict[int, tuple[int, int]] = {}
        while queue:
            point = heappop(queue)[1]
            due.remove(point)
            time, cause = times[point], causes[point]
            length, landmark = runs.get(point) or (1, point)
            for constraint in watching[point]:
                if isinstance(constraint, Gap):
                    moved = constraint.after
                    if time == -inf or (pushed := time + constraint.least) <= times[moved]:
                        continue
                    if moved == landmark or length > len(ranks):
                        return constraint, cause
                    # `length & (length - 1)` is 0 only for a power of two.
                    runs[moved] = (length + 1, landmark if length & (length - 1) else moved)
                    causes[moved] = (constraint, cause)
                else:
                    if (window := constraint.window_for(time)) is None:
                        return constraint, cause
                    moved, pushed = constraint.first, window[0]
                    if pushed <= times[moved]:
                        continue
                    # A jump to a window starts a new sequence. There are only so many windows, so it is no loop.
                    runs.pop(moved, None)
                    # The first window's opening needs no further cause. A later one is needed since others were missed.
                    causes[moved] = (constraint, None if window is constraint.windows[0] else cause)
                times[moved] = pushed
                if moved not in due:
                    due.add(moved)
                    heappush(queue, (ranks[moved], moved))
        return None


def _trigger(constraint: TimeConstraint) -> int:
    """The point whose move makes it necessary to check the constraint again."""
    return constraint.before if isinstance(constraint, Gap) else constraint.last


def _chain_of(cause: Cause) -> tuple[TimeConstraint, ...]:
    chain = []
    while cause:
        constraint, cause = cause
        chain.append(constraint)
    return tuple(reversed(chain))


def _loop_in(chain: tuple[TimeConstraint, ...]) -> tuple[TimeConstraint, ...]:
    """A loop of gaps in the chain, which is a conflict by itself. If there is no loop, the whole chain."""
    left: dict[int, int] = {}
    for index, constraint in enumerate(chain):
        if isinstance(constraint, Within):
            left.clear()
            continue
        left[constraint.before] = index
        if constraint.after in left:
            return chain[left[constraint.after] : index + 1]
    return chain

"""Jobs that can each be done in several ways: which way, and when, so that they cost least and end soonest.

The caller says what its jobs stand for. There are no facts here, only links between times, pools and stocks.
Time is counted on a grid. Each number is rounded so that it allows more, so a bound or an "impossible" is a proof.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from math import floor, inf
from typing import NamedTuple, TypeAlias

from planning.model.graphs import closure
from planning.model.numbers import EPSILON, common_divisor
from planning.simulation.intervals import Interval

_MOST_TICKS = 10**7
ANY_TIME: Sequence[Interval] = ((Fraction(0), inf),)

Choice: TypeAlias = tuple[int, int]
"""The number of a job, and the number of one of its ways."""


class Way(NamedTuple):
    """A way to do a job. It must start within one of the intervals in `starts`."""

    length: Fraction
    starts: Sequence[Interval] = ANY_TIME
    price: Fraction = Fraction(0)


class Job(NamedTuple):
    """Exactly one of the ways is taken, or at most one if the job is `optional`. `hint` is a start for the first."""

    ways: Sequence[Way]
    optional: bool = False
    hint: Fraction | None = None


class Instant(NamedTuple):
    job: int
    is_end: bool = False


ZERO, LAST_END = Instant(-1), Instant(-1, is_end=True)


class Link(NamedTuple):
    """If all the ways in `when` are taken, the instant `after` is at least `least` later than `before`."""

    before: Instant
    after: Instant
    least: Fraction
    when: tuple[Choice, ...] = ()


class Support(NamedTuple):
    """If all the ways in `when` are taken, some link holds, and its own ways are taken."""

    links: Sequence[Link]
    when: tuple[Choice, ...] = ()


class Pool(NamedTuple):
    """Each way holds its amount while it runs, and for `rest` after that. The amounts never pass the capacity."""

    capacity: Fraction
    amounts: Mapping[Choice, Fraction]
    rest: Fraction = Fraction(0)


class Stock(NamedTuple):
    """A level that never falls below 0. Each change is made by a way, this long after its start."""

    level: int
    changes: Sequence[tuple[Choice, Fraction, int]]


class Charge(NamedTuple):
    """An event comes after each instant in `waits`, by the delay beside it.

    If it comes after `by`, that costs `once`, and `rate` for each unit of time. An infinite `once` forbids it.
    """

    waits: Sequence[tuple[Instant, Fraction]]
    by: Fraction
    rate: Fraction
    once: Fraction | float


@dataclass
class Jobs:
    jobs: list[Job] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    supports: list[Support] = field(default_factory=list)
    pools: list[Pool] = field(default_factory=list)
    stocks: list[Stock] = field(default_factory=list)
    charges: list[Charge] = field(default_factory=list)

    @property
    def all_links(self) -> list[Link]:
        return [*self.links, *(link for support in self.supports for link in support.links)]

    def good_orders(self) -> list[list[int]]:
        """Orders in which to place the jobs: as hinted, and by their charges, the least work for its rate first."""
        hinted = sorted(range(len(self.jobs)), key=lambda job: self.jobs[job].hint or 0)
        earlier: dict[int, set[int]] = defaultdict(set)
        for before, after, least, _ in self.all_links:
            if least >= 0 and min(before.job, after.job) >= 0:
                earlier[after.job].add(before.job)
        urgency: dict[int, Fraction] = {}
        for waits, by, rate, _ in (charge for charge in self.charges if charge.rate):
            needed = closure([instant.job for instant, _ in waits], earlier.__getitem__) - {LAST_END.job}
            work = sum(self.jobs[job].ways[0].length for job in needed)
            urgency |= {job: min(key := (by + work) / rate, urgency.get(job, key)) for job in needed}
        by_charge = sorted(hinted, key=lambda job: urgency.get(job, inf))
        return [hinted, by_charge] if by_charge != hinted else [hinted]

    @cached_property
    def horizon(self) -> Fraction:
        """No job has to wait longer than until the last given time, and then for each job and its longest link."""
        edges = [time for job in self.jobs for way in job.ways for time in _edges(way)]
        waits: dict[Instant, Fraction] = {}
        for link in self.all_links:
            waits[link.after] = max(link.least, waits.get(link.after, Fraction(0)))
        rest = sum((pool.rest * len(pool.amounts) for pool in self.pools), Fraction(0))
        delays = sum(offset for stock in self.stocks for _, offset, _ in stock.changes)
        lengths = sum(max(way.length for way in job.ways) for job in self.jobs)
        return max(edges, default=Fraction(0)) + lengths + sum(waits.values()) + rest + delays + 1

    @property
    def tick(self) -> Fraction:
        """The largest unit that fits all the times, unless that is tiny."""
        times = {time for job in self.jobs for way in job.ways for time in (way.length, *_edges(way))}
        times |= {link.least for link in self.all_links} | {pool.rest for pool in self.pools}
        times |= {delay for charge in self.charges for _, delay in charge.waits}
        exact = common_divisor(times)
        return max(exact or Fraction(1), EPSILON, EPSILON * floor(self.horizon / EPSILON / _MOST_TICKS))


def _edges(way: Way) -> Iterator[Fraction]:
    return (Fraction(edge) for interval in way.starts for edge in interval if 0 <= edge < inf)


class JobPlan(NamedTuple):
    """`taken` has the way and the start of each job that is done, or is None if no schedule was found.

    No schedule ends before `bound`. It is infinite if there is none. If the schedule `is_best`, no other costs less.
    """

    taken: Mapping[int, tuple[int, Fraction]] | None
    bound: Fraction | float
    is_best: bool = False

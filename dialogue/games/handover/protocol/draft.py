"""A draft: the parts of some parties, with a time for each handover."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from dialogue.games.handover.protocol.content import FIRST_HANDOVER, Contribution, Handover, Part
from planning.timing.projection import Lag
from planning.timing.trace import BEGIN, FINISH, start, step_of

_NOTICEABLE = Fraction(1, 2000)
"""The least share of a time by which it must fall to count as earlier. Gaps of epsilon make smaller changes."""


class Placed(NamedTuple):
    """A handover at its time. `index` is its place in its party's part."""

    start: Fraction
    party: str
    index_in_part: int
    handover: Handover

    @property
    def end(self) -> Fraction:
        return self.start + self.handover.length


class Lateness(NamedTuple):
    """The party misses a latest time by this `amount`. `number` is that of the handover, or 0 if none is the cause."""

    amount: Fraction
    party: str
    number: int


@dataclass(frozen=True)
class Draft:
    """`starts` has the times of each party's handovers. With a `horizon`, the windows may reach to that time.

    At a later meeting the draft is passed round. `requests` has the parties that have yet to look at it, with what
    others count on from them. `turns` is the number of contributions since it was opened.
    """

    parts: Mapping[str, Part] = field(default_factory=dict)
    starts: Mapping[str, tuple[Fraction, ...]] = field(default_factory=dict)
    requests: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    turns: int = 0
    horizon: Fraction | None = None

    def contributed(self, party: str, contribution: Contribution, everyone: Sequence[str]) -> Draft:
        """The draft after the party's contribution. The parties that it asks for something come first."""
        parts = {name: self.parts[name] for name in sorted(contribution.starts) if name != party}
        parts[party] = contribution.part
        waiting = [*contribution.requests, *self.requests, *(name for name in everyone if name not in parts)]
        requests = {
            name: contribution.requests.get(name) or self.requests.get(name, ())
            for name in waiting
            if name != party
        }
        return Draft(parts, contribution.starts, requests, self.turns + 1)

    def without(self, parties: Collection[str]) -> Draft:
        """The draft without the parts of these parties, which then have to plan again."""
        kept = [name for name in self.parts if name not in parties]
        return replace(
            self,
            parts={name: self.parts[name] for name in kept},
            starts={name: self.starts[name] for name in kept},
            requests={**dict.fromkeys(sorted(parties), ()), **self.requests},
        )

    @cached_property
    def handovers(self) -> Sequence[Placed]:
        """All the handovers in order of start. They are numbered from 1 in this order, as the steps of a plan are."""
        each = (
            (name, zip(self.starts[name], part.handovers, strict=True)) for name, part in self.parts.items()
        )
        placed = (
            Placed(time, name, i, handover) for name, own in each for i, (time, handover) in enumerate(own)
        )
        return sorted(placed, key=lambda one: one[:3])

    @cached_property
    def lags(self) -> Mapping[str, Sequence[Lag]]:
        """Each party's lags, among the points of the plan that the handovers make."""
        points = {name: {BEGIN: BEGIN, FINISH: FINISH} for name in self.parts}
        for number, placed in enumerate(self.handovers, 1):
            points[placed.party][FIRST_HANDOVER + placed.index_in_part] = start(number)
        return {
            name: [
                Lag(points[name][before], points[name][after], least) for before, after, least in part.lags
            ]
            for name, part in self.parts.items()
        }

    def time_of(self, point: int) -> Fraction:
        """The time of `BEGIN`, or of the start of a handover."""
        return Fraction(0) if point == BEGIN else self.handovers[step_of(point) - 1].start

    @cached_property
    def ends(self) -> Mapping[str, Fraction]:
        """When each party's last step ends, be it a handover or not."""
        return {
            name: max((self.time_of(a) + least for a, b, least in lags if b == FINISH), default=Fraction(0))
            for name, lags in self.lags.items()
        }

    @property
    def makespan(self) -> Fraction:
        return max([*self.ends.values(), *(placed.end for placed in self.handovers)], default=Fraction(0))

    @property
    def latest_end(self) -> Fraction:
        """When the plan ends if every window is used to the full."""
        return max(self.makespan, self.horizon or Fraction(0))

    @property
    def steps(self) -> int:
        """The number of all steps if none takes time, and else 0."""
        return sum(part.steps for part in self.parts.values())

    def broken_lags(self) -> Iterator[tuple[str, Lag, Fraction]]:
        """Each lag that the times do not keep, with its party and the time that is missing."""
        for name, lags in self.lags.items():
            for lag in lags:
                if (
                    lag.after != FINISH
                    and (short := self.time_of(lag.before) + lag.least - self.time_of(lag.after)) > 0
                ):
                    yield name, lag, short

    @cached_property
    def late(self) -> Sequence[Lateness]:
        """The latest times that are missed, the worst first."""
        missed = (Lateness(amount, name, step_of(lag.before)) for name, lag, amount in self.broken_lags())
        return sorted(missed, key=lambda lateness: (-lateness.amount, lateness.number))

    def is_sooner_than(self, other: Draft) -> bool:
        """Whether the first of the `measures` that differs is noticeably less in this draft."""
        for own, theirs in zip(self.measures, other.measures, strict=False):
            if own > theirs:
                return False
            if is_noticeably_less(own, theirs):
                return True
        return False

    @cached_property
    def measures(self) -> list[Fraction]:
        """How late it is, its `steps`, and then when each party ends, the last one first."""
        lateness = sum((late.amount for late in self.late), Fraction(0))
        return [lateness, Fraction(self.steps), *sorted(self.ends.values(), reverse=True)]


def draft_of(placed: Iterable[tuple[str, Fraction, Handover]], parties: Iterable[str]) -> Draft:
    """A draft with these handovers, each with its party and its start, and with no lags."""
    own: dict[str, list[tuple[Fraction, Handover]]] = {party: [] for party in sorted(parties)}
    for party, time, handover in sorted(placed, key=lambda one: one[1]):
        own[party].append((time, handover))
    parts = {party: Part(tuple(handover for _, handover in pairs)) for party, pairs in own.items()}
    return Draft(parts, {party: tuple(time for time, _ in pairs) for party, pairs in own.items()})


def is_noticeably_less(time: Fraction, other: Fraction) -> bool:
    return time < other - _NOTICEABLE * abs(other)

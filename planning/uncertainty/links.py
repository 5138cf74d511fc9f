"""A temporal network in which the world chooses some durations, and the ordinary networks that follow from it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import NamedTuple

from planning.simulation.intervals import Interval
from planning.timing.network import Gap, Network, Origin, Ticks, TimeConstraint, Within

Choice = Mapping[Within, Interval]
"""One window for each constraint that offers several."""


class ContingentLink(NamedTuple):
    """A contingent link. The world puts `end` from `shortest` to `longest` after `start`, and it is seen only then."""

    start: int
    end: int
    shortest: Ticks
    longest: Ticks

    @property
    def width(self) -> Ticks:
        return self.longest - self.shortest


@dataclass(frozen=True)
class UncertainNetwork:
    """No constraint of `network` is the duration of one of the `links`. No link starts at the end of another."""

    network: Network
    links: Sequence[ContingentLink]

    @property
    def zero(self) -> int:
        """One more point, for time 0."""
        return len(self.network.ranks)

    @cached_property
    def link_to(self) -> Mapping[int, ContingentLink]:
        """Each link by its end."""
        return {link.end: link for link in self.links}

    def strong(self) -> Network:
        """The network of the fixed times that work for every outcome. The ends of the links are not in it.

        A constraint on the end of a link becomes a constraint on its start, for the worst duration.
        """
        return Network(self.network.ranks, map(self._for_every_outcome, self.network.constraints))

    def _for_every_outcome(self, constraint: TimeConstraint) -> TimeConstraint:
        first, last = (
            self.link_to.get(point) or ContingentLink(point, point, 0, 0) for point in constraint[:2]
        )
        if isinstance(constraint, Gap):
            least = constraint.least + (first.longest - last.shortest if first != last else 0)
            return Gap(first.start, last.start, least, constraint.origin)
        return constraint.moved(-first.shortest, -last.longest)._replace(first=first.start, last=last.start)

    def outcome(self, longest: bool) -> Network:
        """The network in which every link takes its longest duration, or every link its shortest."""
        lengths = ((link.start, link.end, link.longest if longest else link.shortest) for link in self.links)
        return self.network.plus(*(gap for length in lengths for gap in rigid(*length)))

    def gaps(self, choice: Choice, latest_times: bool = True) -> Iterator[Gap]:
        """The constraints as plain gaps. Windows that are not in the `choice` count as one, with no breaks.

        The gaps of a `Within` have it as the subject of their origin.
        """
        for constraint in self.network.constraints:
            if isinstance(constraint, Gap):
                yield constraint
                continue
            windows, origin = constraint.windows, Origin("within", constraint)
            hull = (windows[0][0], windows[-1][1]) if windows else (0, -1)
            opens, closes = choice.get(constraint, hull) if len(windows) > 1 else hull
            if opens != -inf:
                yield Gap(self.zero, constraint.first, opens, origin)
            if closes != inf and latest_times:
                yield Gap(constraint.last, self.zero, -closes, origin)


def rigid(first: int, last: int, length: Ticks) -> tuple[Gap, Gap]:
    """The two gaps that put one point exactly this long after another."""
    return Gap(first, last, length), Gap(last, first, -length)

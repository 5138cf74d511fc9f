"""What the links are worth to a site: how visitors move through them, and what the site wants.

Rovatsos, Rahwan, Fischer and Weiss give no formula. This one is made to fit what they say of their setting.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import ClassVar, TypeAlias

RATINGS = range(-3, 4)

Ratings: TypeAlias = Mapping[str, Mapping[str, int]]
"""For each site, a rating of some others: its private opinions, or the links that it shows."""


@dataclass(frozen=True)
class Visitors:
    """A visitor looks at one item of a page. If it is a link, the probability of following it grows with its rating.

    So every link sends some traffic, and takes attention away from the other links of its page.
    """

    no_link: ClassVar[int] = RATINGS[0] - 1
    """The rating at which a link would send no traffic."""

    crowding: ClassVar[bool] = True
    """Whether a new link takes traffic from the other links of its page."""

    def appeal(self, rating: int | None) -> float:
        """The share of those who look at a link that follow it."""
        return 0.0 if rating is None else (rating - self.no_link) / (RATINGS[-1] - self.no_link)

    def items(self, other_sites: int, links: int) -> float:
        """The number of items on a page: its links, and its own content."""
        return links + other_sites / 2

    def arrivals(self, site: str, opinions: Ratings) -> float:
        """The visitors who start at the site. Their number grows with its *standing*: the others' private opinions."""
        others = [own[site] for owner, own in opinions.items() if owner != site]
        return len(others) * fmean(map(self.appeal, others)) / self.appeal(0)


@dataclass(frozen=True)
class DeterredVisitors(Visitors):
    """The visitors of format 1. A bad rating keeps them away, links do not compete, and sites have no standing."""

    no_link = -1
    crowding = False

    def items(self, other_sites: int, links: int) -> float:
        return 2 * other_sites

    def arrivals(self, site: str, opinions: Ratings) -> float:
        return 2 * (len(opinions) - 1)


@dataclass(frozen=True)
class Utility:
    """The weights of a site's utility.

    A site gains its own traffic, and up to `care` times the traffic of a site that it likes. It loses up to `spite`
    times the traffic of a site that it dislikes. Each of its links costs `upkeep`, plus `sincerity` for every point
    between the rating and its own opinion.
    """

    care: float = 0.5
    upkeep: float = 0.0
    sincerity: float = 0.5
    spite: float = 0.0
    visitors: Visitors = Visitors()

    def concern(self, opinion: int) -> float:
        """What a unit of another site's traffic is worth to a site with this opinion of it."""
        return (self.care if opinion > 0 else self.spite) * opinion / RATINGS[-1]

    def cost(self, rating: int | None, opinion: int) -> float:
        return 0.0 if rating is None else self.upkeep + self.sincerity * abs(rating - opinion)

"""The network of rated links, how visitors move through it, and what that is worth to each site.

Rovatsos, Rahwan, Fischer and Weiss give no formula. This one is made to fit what they say of their setting.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean
from typing import ClassVar, NamedTuple, TypeAlias

import numpy as np

RATINGS = range(-3, 4)
CHOICES = (None, *RATINGS)

Ratings: TypeAlias = Mapping[str, Mapping[str, int]]
"""For each site, a rating of some others: its private opinions, or the links that it shows."""


class Link(NamedTuple):
    """The action of giving a link this rating, or with None, of deleting it."""

    owner: str
    target: str
    rating: int | None

    def __str__(self) -> str:
        link = "no link" if self.rating is None else f"a link rated {self.rating}"
        return f"{link} from {self.owner} to {self.target}"


@lru_cache(maxsize=1 << 14)
def actions_on(owner: str, target: str) -> tuple[Link, ...]:
    """Every action on one link: first deleting it, then giving it each rating from the lowest up."""
    return tuple(Link(owner, target, rating) for rating in CHOICES)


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


class Web:
    """The current links. At first there are none. `gain` gives the exact effect of a change, in constant time."""

    def __init__(self, opinions: Ratings, utility: Utility) -> None:
        self.opinions, self.utility, self.sites = opinions, utility, tuple(opinions)
        self.links: dict[str, dict[str, int]] = {site: {} for site in opinions}
        self._index = {site: number for number, site in enumerate(opinions)}
        self._arrivals = np.array([utility.visitors.arrivals(site, opinions) for site in opinions])
        # _weights[i, j] is what a unit of traffic to j is worth to i.
        weights = [[1 if a == b else utility.concern(opinions[a][b]) for b in opinions] for a in opinions]
        self._weights = np.array(weights)
        self._costs = np.zeros(len(opinions))
        # _reach[j, i] is the number of visits to j that one visit to i leads to, that visit included.
        self._reach = np.identity(len(opinions))
        self._refresh()

    def _refresh(self) -> None:
        self._visits: list[float] = (self._reach @ self._arrivals).tolist()
        self._worth: list[list[float]] = (self._weights @ self._reach).tolist()

    def traffic(self) -> dict[str, float]:
        """The visitors who come to each site through links."""
        return dict(zip(self.sites, (self._visits - self._arrivals).tolist(), strict=True))

    def utilities(self) -> list[float]:
        values: list[float] = (self._weights @ list(self.traffic().values()) - self._costs).tolist()
        return values

    def gain(self, site: str, link: Link) -> float:
        """The change in a site's utility. It is rounded, so that choices are the same on every machine."""
        owner, target, judge = self._index[link.owner], self._index[link.target], self._index[site]
        (direct, spread), worth = self._flow_change(link), self._worth[judge]
        onward = worth[owner] - self._weights.item(judge, owner)
        gain: float = self._visits[owner] * (direct * worth[target] + spread * onward)
        return round(gain - self._extra_cost(link) if site == link.owner else gain, 9)

    def set_link(self, link: Link) -> None:
        """Carry out the action: give the link its rating, or delete it."""
        owner, target = self._index[link.owner], self._index[link.target]
        direct, spread = self._flow_change(link)
        # One link changes one page's flows, so `_reach` needs only an update of rank one, and no new inverse.
        visits = direct * self._reach[:, target] + spread * self._reach[:, owner]
        visits[owner] -= spread
        self._reach += np.outer(visits, self._reach[owner])
        self._costs[owner] += self._extra_cost(link)
        others = {site: rating for site, rating in self.links[link.owner].items() if site != link.target}
        self.links[link.owner] = others if link.rating is None else {**others, link.target: link.rating}
        self._refresh()

    def _flow_change(self, link: Link) -> tuple[float, float]:
        """The change in where the owner's visitors go, as `direct` and `spread`, for each present visit to the owner.

        The flow through each of its links grows by the factor 1 + `spread`, and that to the target grows by `direct`
        more. Both count the visitors who return (by Sherman-Morrison).
        """
        visitors, own, others = self.utility.visitors, self.links[link.owner], len(self.sites) - 1
        old = own.get(link.target)
        # The page gains an item if the link is new, and loses one if it is deleted.
        items = visitors.items(others, len(own) + (old is None) - (link.rating is None))
        direct = (visitors.appeal(link.rating) - visitors.appeal(old)) / items
        spread = visitors.items(others, len(own)) / items - 1
        owner, target = self._index[link.owner], self._index[link.target]
        returning = direct * self._reach.item(owner, target) + spread * (self._reach.item(owner, owner) - 1)
        return direct / (1 - returning), spread / (1 - returning)

    def _extra_cost(self, link: Link) -> float:
        opinion, old = self.opinions[link.owner][link.target], self.links[link.owner].get(link.target)
        return self.utility.cost(link.rating, opinion) - self.utility.cost(old, opinion)


def sincere_web(opinions: Ratings, utility: Utility, lowest: int) -> Web:
    """The web in which every site shows each of its opinions from `lowest` up, and hides the rest."""
    web = Web(opinions, utility)
    for owner, own in opinions.items():
        for target, opinion in own.items():
            if opinion >= lowest:
                web.set_link(Link(owner, target, opinion))
    return web

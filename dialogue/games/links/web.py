"""The network of rated links, the traffic through it, and what it is worth to each site."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from dialogue.games.links.utility import RATINGS, Ratings, Utility

CHOICES = (None, *RATINGS)


class Link(NamedTuple):
    """The action of giving a link this rating, or with None, of deleting it."""

    owner: str
    target: str
    rating: int | None


@lru_cache(maxsize=1 << 14)
def actions_on(owner: str, target: str) -> tuple[Link, ...]:
    """Every action on one link: first deleting it, then giving it each rating from the lowest up."""
    return tuple(Link(owner, target, rating) for rating in CHOICES)


class _FlowChange(NamedTuple):
    """A change in where a site's visitors go.

    The flow through each of its links grows by the factor 1 + `spread`, and that to one site grows by `direct` more.
    """

    direct: float
    spread: float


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

    def _flow_change(self, link: Link) -> _FlowChange:
        """The change for each present visit to the owner. It counts the visitors who return (by Sherman-Morrison)."""
        visitors, own, others = self.utility.visitors, self.links[link.owner], len(self.sites) - 1
        old = own.get(link.target)
        # The page gains an item if the link is new, and loses one if it is deleted.
        items = visitors.items(others, len(own) + (old is None) - (link.rating is None))
        direct = (visitors.appeal(link.rating) - visitors.appeal(old)) / items
        spread = visitors.items(others, len(own)) / items - 1
        owner, target = self._index[link.owner], self._index[link.target]
        returning = direct * self._reach.item(owner, target) + spread * (self._reach.item(owner, owner) - 1)
        return _FlowChange(direct / (1 - returning), spread / (1 - returning))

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

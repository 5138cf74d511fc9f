"""The network of rated links, the traffic through it, and what it is worth to each site."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

RATINGS = range(-3, 4)
CHOICES = (None, *RATINGS)
ONWARD = 0.5
"""The share of its traffic that a site would pass on if it linked to every other site with the top rating."""

Ratings: TypeAlias = Mapping[str, Mapping[str, int]]
"""For each site, a rating of some others: its private opinions, or the links that it shows."""


class Link(NamedTuple):
    """The action of giving a link this rating, or with None, of deleting it."""

    owner: str
    target: str
    rating: int | None


@lru_cache(maxsize=1 << 14)
def actions_on(owner: str, target: str) -> tuple[Link, ...]:
    """Every action on one link: first deleting it, then giving it each rating from the lowest up."""
    return tuple(Link(owner, target, rating) for rating in CHOICES)


def link_traffic(rating: int | None) -> float:
    """The traffic that a link sends for each visitor of its owner. A bad rating keeps visitors away."""
    return 0.0 if rating is None else (rating + 1) / 4


@dataclass(frozen=True)
class Utility:
    """The weights of a site's utility.

    A site gains its own traffic. It also gains up to `care` times the traffic of a site that it likes, and loses as
    much for a site that it dislikes. Each of its links costs `upkeep`, plus `sincerity` for every point between the
    rating and its own opinion.
    """

    care: float = 0.5
    upkeep: float = 0.1
    sincerity: float = 0.5

    def cost(self, rating: int | None, opinion: int) -> float:
        return 0.0 if rating is None else self.upkeep + self.sincerity * abs(rating - opinion)


class Web:
    """The current links. At first there are none. `gain` gives the exact effect of a change, in constant time."""

    def __init__(self, opinions: Ratings, utility: Utility) -> None:
        self.opinions, self.utility, self.sites = opinions, utility, tuple(opinions)
        self.links: dict[str, dict[str, int]] = {site: {} for site in opinions}
        self._index = {site: number for number, site in enumerate(opinions)}
        self._onward = ONWARD / (len(opinions) - 1)
        # _weights[i, j] is what a unit of traffic to j is worth to i.
        care, top = utility.care, RATINGS[-1]
        weights = [[1 if a == b else care * opinions[a][b] / top for b in opinions] for a in opinions]
        self._weights = np.array(weights)
        self._costs = np.zeros(len(opinions))
        # _reach[j, i] is the number of visits to j that one visit to i leads to.
        self._reach = np.identity(len(opinions))
        self._refresh()

    def _refresh(self) -> None:
        self._visits: list[float] = self._reach.sum(axis=1).tolist()
        self._worth: list[list[float]] = (self._weights @ self._reach).tolist()

    def traffic(self) -> dict[str, float]:
        """The traffic to each site. The unit is a link with the top rating from a site that has no traffic."""
        return {
            site: (visits - 1) / self._onward for site, visits in zip(self.sites, self._visits, strict=True)
        }

    def utilities(self) -> list[float]:
        values: list[float] = (self._weights @ list(self.traffic().values()) - self._costs).tolist()
        return values

    def gain(self, site: str, link: Link) -> float:
        """The change in a site's utility. It is rounded, so that choices are the same on every machine."""
        owner, target = self._index[link.owner], self._index[link.target]
        gain = self._change(link) * self._visits[owner] * self._worth[self._index[site]][target]
        return round(gain - self._extra_cost(link) if site == link.owner else gain, 9)

    def set_link(self, link: Link) -> None:
        """Carry out the action: give the link its rating, or delete it."""
        owner, target = self._index[link.owner], self._index[link.target]
        paths = np.outer(self._reach[:, target], self._reach[owner])
        self._reach += self._onward * self._change(link) * paths
        self._costs[owner] += self._extra_cost(link)
        others = {site: rating for site, rating in self.links[link.owner].items() if site != link.target}
        self.links[link.owner] = others if link.rating is None else {**others, link.target: link.rating}
        self._refresh()

    def _change(self, link: Link) -> float:
        """The change in the link's traffic, with visitors who return to its owner (by Sherman-Morrison)."""
        change = link_traffic(link.rating) - link_traffic(self.links[link.owner].get(link.target))
        returning: float = self._reach.item(self._index[link.owner], self._index[link.target])
        return change / (1 - self._onward * change * returning)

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

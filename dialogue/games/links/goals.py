"""The goal graph that all sites know, and the public identities that they must keep consistent with it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeAlias

from dialogue.games.links.web import DeterredVisitors, Link, Ratings, Utility
from dialogue.support.wire import Data

Aim: TypeAlias = Literal["raise", "lower", "omit", "rate-truly"]
"""To raise or to lower a site's popularity, to have no link to the site, or to keep the rating that one gives it."""

_AIM_WORDS = {
    "raise": "to raise the popularity of {}",
    "lower": "to lower the popularity of {}",
    "omit": "to keep {} off my page",
    "rate-truly": "to show my true opinion of {}",
}


class SiteGoal(NamedTuple):
    """An aim that concerns one site."""

    aim: Aim
    site: str

    def __str__(self) -> str:
        return _AIM_WORDS[self.aim].format(self.site)


@dataclass(frozen=True)
class WebGraph(Data):
    """The public state of an encounter, seen as a graph from facts through actions to goals.

    A link's rating is a fact. The action that changes it leads to the goal of raising or lowering its target, and
    the goal of raising a site leads up to that of raising each site to which it sends traffic. `bound` has the
    links that an agreement has fixed. `identities` has the goals that each agent has claimed.

    `aims` are the kinds of goal that sites have, and `no_link` and `crowding` are those of the `Visitors`. A record
    that lacks these three was made with their defaults.
    """

    links: Ratings = field(default_factory=dict)
    bound: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    identities: Mapping[str, tuple[SiteGoal, ...]] = field(default_factory=dict)
    most_popular: str | None = None
    least_popular: str | None = None
    aims: tuple[Aim, ...] = ("raise", "lower")
    no_link: int = DeterredVisitors.no_link
    crowding: bool = DeterredVisitors.crowding

    @classmethod
    def empty(cls, utility: Utility) -> WebGraph:
        """The graph with no links. Each term of the utility gives an aim, so a site can cite any cost and no other."""
        weights: dict[Aim, float] = {
            "raise": 1,
            "lower": utility.spite,
            "omit": utility.upkeep or utility.visitors.crowding,
            "rate-truly": utility.sincerity,
        }
        aims = tuple(aim for aim, weight in weights.items() if weight)
        return cls(aims=aims, no_link=utility.visitors.no_link, crowding=utility.visitors.crowding)

    def rating(self, owner: str, target: str) -> int | None:
        return self.links.get(owner, {}).get(target)

    def is_free(self, link: Link) -> bool:
        """Whether no agreement has fixed the link."""
        return link.target not in self.bound.get(link.owner, ())

    def changes(self, link: Link) -> bool:
        return link.rating != self.rating(link.owner, link.target)

    def _strength(self, rating: int | None) -> int:
        """A number with the sign and the order of the traffic that a link with this rating sends."""
        return 0 if rating is None else rating - self.no_link

    def _change(self, link: Link) -> int:
        return self._strength(link.rating) - self._strength(self.rating(link.owner, link.target))

    def reasons(self, agent: str, link: Link) -> tuple[SiteGoal, ...]:
        """The goals that an agent might give for an action.

        They are its effect on the link's target, the agent's own popularity if that target sends it traffic, and
        the popularity of the sites that get more attention when a link is deleted.
        """
        change, goals = self._change(link), []
        if change:
            goals.append(SiteGoal("raise" if change > 0 else "lower", link.target))
        if change > 0 and self._strength(self.rating(link.target, agent)) > 0:
            goals.append(SiteGoal("raise", agent))
        if change and self.crowding and link.rating is None:
            goals += [SiteGoal("raise", site) for site in self.links[link.owner] if site != link.target]
        return tuple(goal for goal in goals if goal.aim in self.aims)

    def threatens(self, agent: str, link: Link, goal: SiteGoal) -> bool:
        """Whether the action goes directly against this goal of the agent."""
        if goal.site != link.target:
            return False
        if goal.aim in ("raise", "lower"):
            return self._change(link) < 0 if goal.aim == "raise" else self._change(link) > 0
        if link.owner != agent or link.rating is None or not self.changes(link):
            return False
        # A new link goes against `omit`, and a new rating of an old link against `rate-truly`.
        return (goal.aim == "omit") == (self.rating(agent, link.target) is None)

    def is_reached(self, goal: SiteGoal) -> bool:
        return goal.site == (self.most_popular if goal.aim == "raise" else self.least_popular)

    def identity(self, agent: str) -> tuple[SiteGoal, ...]:
        """The agent's public goals: those that it has claimed, and its own popularity, which every site wants."""
        return (SiteGoal("raise", agent), *self.identities.get(agent, ()))

    def may_claim(self, agent: str, goal: SiteGoal) -> bool:
        """Whether the goal fits what the agent has claimed and the links that it shows. The claim need not be true."""
        identity, shown = self.identity(agent), self._strength(self.rating(agent, goal.site))
        if goal in identity:
            return True
        contradicted = {
            "raise": shown < 0 or SiteGoal("lower", goal.site) in identity,
            "lower": shown > 0 or SiteGoal("raise", goal.site) in identity,
        }
        return goal.aim in self.aims and not contradicted.get(goal.aim)

    def fits_identity(self, agent: str, link: Link) -> bool:
        """Whether the action threatens none of the goals of the agent's public identity."""
        return not any(self.threatens(agent, link, goal) for goal in self.identity(agent))

    def can_justify(self, agent: str, link: Link) -> bool:
        """Whether the action fits the agent's identity, and serves a goal that the agent may claim."""
        reasons = self.reasons(agent, link)
        return self.fits_identity(agent, link) and any(self.may_claim(agent, goal) for goal in reasons)

    def claiming(self, agent: str, goal: SiteGoal) -> WebGraph:
        """The graph with the goal added to the agent's identity."""
        if goal in self.identity(agent):
            return self
        return replace(self, identities={**self.identities, agent: (*self.identities.get(agent, ()), goal)})

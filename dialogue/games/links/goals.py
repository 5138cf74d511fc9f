"""The goal graph that all sites know, and the public identities that they must keep consistent with it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from dialogue.games.links.web import Link, Ratings, link_traffic
from dialogue.support.wire import Data


class Goal(NamedTuple):
    """To raise or to lower a site's popularity."""

    aim: Literal["raise", "lower"]
    site: str

    @property
    def opposite(self) -> Goal:
        return Goal("lower" if self.aim == "raise" else "raise", self.site)


@dataclass(frozen=True)
class GoalGraph(Data):
    """The public state of an encounter, seen as a graph from facts through actions to goals.

    A link's rating is a fact. The action that changes it leads to the goal of raising or lowering its target, and
    the goal of raising a site leads up to that of raising each site to which it sends traffic. `bound` has the
    links that an agreement has fixed. `identities` has the goals that each agent has claimed.
    """

    links: Ratings = field(default_factory=dict)
    bound: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    identities: Mapping[str, tuple[Goal, ...]] = field(default_factory=dict)
    most_popular: str | None = None
    least_popular: str | None = None

    def rating(self, owner: str, target: str) -> int | None:
        return self.links.get(owner, {}).get(target)

    def is_free(self, link: Link) -> bool:
        """Whether no agreement has fixed the link."""
        return link.target not in self.bound.get(link.owner, ())

    def changes(self, link: Link) -> bool:
        return link.rating != self.rating(link.owner, link.target)

    def effect(self, link: Link) -> Goal | None:
        """The goal to which the action leads directly."""
        change = link_traffic(link.rating) - link_traffic(self.rating(link.owner, link.target))
        return Goal("raise" if change > 0 else "lower", link.target) if change else None

    def reasons(self, agent: str, link: Link) -> tuple[Goal, ...]:
        """The goals that an agent might give for an action: its effect, and its own popularity if that rises."""
        effect = self.effect(link)
        if effect and effect.aim == "raise" and link_traffic(self.rating(link.target, agent)) > 0:
            return effect, Goal("raise", agent)
        return (effect,) if effect else ()

    def threatens(self, link: Link, goal: Goal) -> bool:
        return self.effect(link) == goal.opposite

    def is_reached(self, goal: Goal) -> bool:
        return goal.site == (self.most_popular if goal.aim == "raise" else self.least_popular)

    def identity(self, agent: str) -> tuple[Goal, ...]:
        """The agent's public goals: those that it has claimed, and its own popularity, which every site wants."""
        return (Goal("raise", agent), *self.identities.get(agent, ()))

    def may_claim(self, agent: str, goal: Goal) -> bool:
        """Whether the goal fits what the agent has claimed and the links that it shows. The claim need not be true."""
        identity, shown = self.identity(agent), link_traffic(self.rating(agent, goal.site))
        contradicted = shown < 0 if goal.aim == "raise" else shown > 0
        return goal in identity or not (goal.opposite in identity or contradicted)

    def fits_identity(self, agent: str, link: Link) -> bool:
        """Whether the action threatens none of the goals of the agent's public identity."""
        effect = self.effect(link)
        return effect is None or effect.opposite not in self.identity(agent)

    def can_justify(self, agent: str, link: Link) -> bool:
        """Whether the action fits the agent's identity, and serves a goal that the agent may claim."""
        reasons = self.reasons(agent, link)
        return self.fits_identity(agent, link) and any(self.may_claim(agent, goal) for goal in reasons)

    def claiming(self, agent: str, goal: Goal) -> GoalGraph:
        """The graph with the goal added to the agent's identity."""
        if goal in self.identity(agent):
            return self
        return replace(self, identities={**self.identities, agent: (*self.identities.get(agent, ()), goal)})

"""The rule that settles a dispute over one belief."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from dialogue.beliefs.belief import LEVELS, Belief
from dialogue.beliefs.reasons import prevailing


@dataclass(frozen=True)
class Settlement:
    """Every agent's position on one belief, and what follows from them.

    If only one claim is made at the highest level, every agent adopts that claim and level. Otherwise the
    settlement is `tied` and nobody changes, except that an agent with a gap takes the first of the tied claims by
    content.
    """

    about: str
    positions: Mapping[str, Belief]

    @cached_property
    def firmest(self) -> tuple[Belief, ...]:
        """One belief for each claim made at the highest level, in order of content.

        If any position has reasons, the reasons decide instead of the levels. Hearsay does not count if an agent
        that it came from has a position.
        """
        stated = {agent: belief for agent, belief in self.positions.items() if belief.claim is not None}
        held = [b for b in stated.values() if stated.keys().isdisjoint(b.heard_from)] or list(stated.values())
        if any(belief.reasons for belief in held):
            return prevailing(held)
        top = max((LEVELS.index(belief.level) for belief in held), default=0)
        # The order is by content, so that the result does not depend on who spoke first.
        ordered = sorted((belief for belief in held if belief.level == LEVELS[top]), key=_content)
        return tuple(next(alike) for _, alike in groupby(ordered, key=lambda belief: belief.claim))

    @property
    def tied(self) -> bool:
        return len(self.firmest) > 1

    def final(self, agent: str) -> Belief:
        """What the agent believes from now on."""
        own = self.positions.get(agent, Belief(self.about))
        # Hearsay is given up even in a tie, if its source takes part and none of the tied claims is the same.
        source_is_here = not self.positions.keys().isdisjoint(own.heard_from)
        is_overruled = source_is_here and all(own.claim != belief.claim for belief in self.firmest)
        keeps = self.tied and own.claim is not None and not is_overruled
        return own if not self.firmest or keeps else self.firmest[0]

    def holders(self, belief: Belief) -> dict[str, Belief]:
        """The positions that have the same claim and level as this belief, by agent."""
        return {a: b for a, b in self.positions.items() if (b.claim, b.level) == (belief.claim, belief.level)}

    def moved(self, agent: str) -> bool:
        """Whether the agent gives up its claim or fills a gap."""
        return agent in self.positions and self.final(agent).claim != self.positions[agent].claim


def _content(belief: Belief) -> tuple[str, str, str]:
    return belief.claim or "", belief.definition or "", belief.source or ""

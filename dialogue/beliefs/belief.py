"""A stated belief, and the rule that settles a dispute over one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

from dialogue.wire import NUMBER, Data

Level: TypeAlias = Literal["assumed", "reported", "observed"]
LEVELS: tuple[Level, ...] = ("assumed", "reported", "observed")

_FACT = re.compile(rf"(true|false)(, (true|false) from (?!-){NUMBER})*")
NAME = re.compile(r"\w[\w\-.]*")
GROUND = re.compile(rf"\({NAME.pattern}( {NAME.pattern})*\)")


class Premise(NamedTuple):
    """A propositional formula among the reasons for a belief. Stratum 1 is the firmest."""

    stratum: int
    formula: str


@dataclass(frozen=True)
class Belief(Data):
    """An agent's position on a fact, a fluent or an action. Two positions agree if their claims are equal.

    | `about`          | `claim`                                               |
    | a fact           | `true`, `false`, or `false, true from 60, false from 100` |
    | a fluent         | its initial value: `12.5` or `10/3`                   |
    | an action's name | a digest of `definition`, blind to order and variable names |

    The claim is None for a gap: the agent has no view. A belief with `reasons` stands or falls by them.
    """

    about: str
    claim: str | None = None
    level: Level = "reported"
    source: str | None = None
    definition: str | None = None
    reasons: tuple[Premise, ...] = ()

    @property
    def is_action(self) -> bool:
        return not self.about.startswith("(")

    @property
    def is_fact(self) -> bool:
        return not self.is_action and (self.claim or "").startswith(("true", "false"))

    @property
    def is_timed(self) -> bool:
        return " from " in (self.claim or "")

    @property
    def well_formed(self) -> bool:
        if not (NAME if self.is_action else GROUND).fullmatch(self.about):
            return False
        if self.reasons:
            from dialogue.negotiation.reasons import are_well_formed  # Only reasons need the SAT solver.

            if not are_well_formed(self.reasons):
                return False
        if self.claim is None or self.is_action:
            return (self.claim is None) == (self.definition is None)
        return bool(_FACT.fullmatch(self.claim) or re.fullmatch(NUMBER, self.claim))


@dataclass(frozen=True)
class Settlement:
    """Every agent's position on one belief, and what follows from them.

    If one claim stands alone at the top level, everyone adopts it and that level. Otherwise nobody changes,
    except that a gap is filled with the first of the tied claims by content.
    """

    about: str
    positions: Mapping[str, Belief]

    @cached_property
    def firmest(self) -> tuple[Belief, ...]:
        """One belief for each claim made at the top level, in order of content. Reasons, if any, decide instead."""
        held = [belief for belief in self.positions.values() if belief.claim is not None]
        if any(belief.reasons for belief in held):
            from dialogue.negotiation.reasons import prevailing

            return prevailing(held)
        top = max((LEVELS.index(belief.level) for belief in held), default=0)
        ordered = sorted((b for b in held if b.level == LEVELS[top]), key=_content, reverse=True)
        return tuple({belief.claim: belief for belief in ordered}.values())[::-1]

    @property
    def tied(self) -> bool:
        return len(self.firmest) > 1

    def final(self, agent: str) -> Belief:
        """What the agent believes from now on."""
        own = self.positions.get(agent, Belief(self.about))
        return own if not self.firmest or (self.tied and own.claim is not None) else self.firmest[0]

    def moved(self, agent: str) -> bool:
        """Whether the agent gives up its claim or fills a gap."""
        return agent in self.positions and self.final(agent).claim != self.positions[agent].claim


def _content(belief: Belief) -> tuple[str, str, str]:
    return belief.claim or "", belief.definition or "", belief.source or ""

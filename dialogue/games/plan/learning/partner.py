"""An agent's model of its partners, kept as the cases of a frame: which beliefs each one defends."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.settlement import Settlement
from dialogue.frames.frame import Facts, FrameCase, frame
from dialogue.frames.q_learning import Count, Estimate
from dialogue.support.wire import Data

POSITION = frame("position", "question(A,X) assert(B,Y)")
"""Asked about the topic X, the partner states Y: a claim and its level."""

SPAN = 8
"""How many answers on one topic are remembered. Older ones are dropped, since a partner can change its beliefs."""


@dataclass(frozen=True)
class Experience(Data):
    """The part of a frame that is learned."""

    counters: tuple[Count, ...]
    cases: tuple[FrameCase, ...]


@dataclass(frozen=True)
class Partners(Data):
    """What an agent's partners have said in public, in the form that a memory's file has.

    Only the frame `position` is used. A file may also hold cases of the frame `opening`, and `options`. They are kept.
    """

    frames: Mapping[str, Experience]
    options: Mapping[str, Mapping[str, Estimate]]

    @cached_property
    def disputed(self) -> set[str]:
        """The topics on which the agent and some partner have ever differed."""
        return {str(case.substitution["X"][0]) for case in self.frames["position"].cases}

    def answers(self, partner: str, about: str) -> list[FrameCase]:
        """What the partner has said on the topic. It is empty if they have not discussed that."""
        return [case for case in self.frames["position"].cases if case.when == _facts(partner, about)]

    def contests(self, partner: str, own: Belief) -> float:
        """The probability that the partner's claim will differ from this one."""
        cases = self.answers(partner, own.about)
        differing = sum(case.count for case in cases if case.substitution["Y"][0] not in (own.claim, None))
        return differing / sum(case.count for case in cases) if cases else 0.0

    def are_as_remembered(self, agent: str, settlements: Iterable[Settlement]) -> bool:
        """Whether the partners have repeated a remembered position in these settlements, and changed none."""
        repeated = [
            self.contests(partner, belief) < 0.5
            for settlement in settlements
            for partner, belief in settlement.positions.items()
            if partner != agent and self.answers(partner, settlement.about)
        ]
        return bool(repeated) and all(repeated)

    def after(self, agent: str, settlements: Iterable[Settlement]) -> "Partners":
        """What the agent knows after one more dialogue. It keeps only the topics that have ever been contested."""
        position = replace(POSITION, **vars(self.frames["position"]))
        for settlement in sorted(settlements, key=lambda settlement: settlement.about):
            about, claims = settlement.about, {belief.claim for belief in settlement.positions.values()}
            if len(claims - {None}) < 2 and about not in self.disputed:
                continue
            for partner, belief in settlement.positions.items():
                if partner != agent:
                    said = {"X": (about,), "Y": (belief.claim, belief.level)}
                    position = position.with_case(said, _facts(partner, about), SPAN).with_count(2)
        return replace(
            self, frames={**self.frames, "position": Experience(position.counters, position.cases)}
        )


STRANGERS = Partners({"position": Experience((), ()), "opening": Experience((), ())}, {})
"""What an agent knows before it has met anybody."""


def _facts(partner: str, about: str) -> Facts:
    return f"about {about}", f"partner {partner}"

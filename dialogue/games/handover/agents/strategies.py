"""Question strategies under the handover rules. A strategy chooses which of its objections a party states."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import NoReturn, cast

from dialogue.games.handover.agents.tallies import Slot
from dialogue.games.handover.protocol.requirements import Requirement
from dialogue.games.plan.agents.hearing import Doubt, Hearing
from dialogue.games.plan.agents.strategies import DEFAULT, LEARNED, STRATEGIES
from dialogue.questions.catalogue import QUESTIONS
from dialogue.questions.question import Subject
from planning.errors import UsageError


@dataclass(frozen=True)
class ShareHearing:
    """As much of a `Hearing` as there is for a share. The steps of a doubt are handovers of the share."""

    doubts: Sequence[Doubt]
    order_seed: str
    amending: bool = False
    amendments: Sequence[Doubt] = ()

    @property
    def raised(self) -> Sequence[Doubt]:
        return self.doubts

    def __getattr__(self, name: str) -> NoReturn:
        raise UsageError(
            f"Under the handover rules a strategy is given the doubts alone, and no hearing.{name}."
        )


def chosen(
    strategy: str, broken: list[Requirement], share: Sequence[Slot], random: Random
) -> list[Requirement]:
    """The requirements that explain the question which the strategy asks first. The others wait for a later plan.

    Every objection to a share is decisive. A strategy that asks nothing cannot make a party do what it cannot.
    """
    if strategy in (DEFAULT, LEARNED):
        return broken
    doubts = []
    for one in broken:
        steps = tuple(number for number, slot in enumerate(share, 1) if slot.offer in one.offers)
        doubts.append(Doubt(QUESTIONS[one.question], Subject(steps), fatal=True))
    hearing = cast(Hearing, ShareHearing(doubts, str(random.random())))
    # A question that nothing raises has a good answer, so `random` comes to the same as `shuffled`.
    first = next(iter(STRATEGIES["shuffled" if strategy == "random" else strategy](hearing)), None)
    return [one for one in broken if first and one.question == first.question.id] or broken

"""A model of each partner, kept as cases of a frame: which beliefs it defends."""

from collections.abc import Iterable
from itertools import chain

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.settlement import Settlement
from dialogue.frames.frame import Message, frame
from dialogue.frames.framing import Learner
from dialogue.frames.repository import Repository

POSITION = frame("position", "question(A,X) assert(B,Y)")
"""Asked about the topic X, the partner states Y: a claim and its level."""

OPENING = frame("opening", "propose_plan(B,V)")
"""The partner's first proposal promotes the value V. Memories may hold such cases, but no agent uses them."""

FRAMES = (POSITION, OPENING)
SPAN = 8
"""How many answers on one topic are remembered. Older ones are dropped, since a partner can change its beliefs."""

_PARTNER, _ABOUT = "partner ", "about "


def new_learner() -> Learner:
    """A learner that has met nobody."""
    return Learner(Repository(FRAMES, SPAN))


class Partners:
    """Predictions about an agent's partners. The repository holds only what they have said in public."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self._position = repository.frames[0]
        facts = chain.from_iterable(self._position.cases)
        self.disputed = {fact.removeprefix(_ABOUT) for fact in facts if fact.startswith(_ABOUT)}
        """The topics on which the agent and some partner have ever differed."""

    def has_discussed(self, partner: str, about: str) -> bool:
        return _facts(partner, about) in self._position.cases

    def contests(self, partner: str, own: Belief) -> float:
        """The probability that the partner's claim will differ from this one."""
        cases = self._position.cases.get(_facts(partner, own.about), ())
        differing = sum(case.count for case in cases if case.substitution["Y"][0] not in (own.claim, None))
        return differing / sum(case.count for case in cases) if cases else 0.0

    def are_as_remembered(self, agent: str, settlements: Iterable[Settlement]) -> bool:
        """Whether the partners have repeated a remembered position in these settlements, and changed none."""
        repeated = [
            self.contests(partner, belief) < 0.5
            for settlement in settlements
            for partner, belief in settlement.positions.items()
            if partner != agent and self.has_discussed(partner, settlement.about)
        ]
        return bool(repeated) and all(repeated)

    def after(self, agent: str, settlements: Iterable[Settlement]) -> Repository:
        """The agent's repository after one more dialogue, with its partners' positions."""
        repository = self.repository
        for settlement in sorted(settlements, key=lambda settlement: settlement.about):
            about = settlement.about
            if _is_contested(settlement) or about in self.disputed:
                for partner, belief in settlement.positions.items():
                    if partner != agent:
                        question = Message("question", "A", (about,))
                        answer = Message("assert", "B", (belief.claim, belief.level))
                        repository = repository.with_encounter([question, answer], _facts(partner, about))
        return repository


def _is_contested(settlement: Settlement) -> bool:
    """Whether the agents stated at least two different claims."""
    return len({belief.claim for belief in settlement.positions.values()} - {None}) > 1


def _facts(partner: str, about: str) -> frozenset[str]:
    """The facts under which the partner's cases on this topic are stored."""
    return frozenset([_PARTNER + partner, _ABOUT + about])

"""The long-term value of a frame: why an agent keeps to it even when this one use of it is a loss.

A frame works only while both sides can expect the other to follow it. An agent that always leaves it at the first
loss cannot count on it either, when the roles are swapped. So the agent accepts a loss up to what the frame brings it
on average, in both roles. A partner that only takes brings that average down, and is soon refused.
"""

from dataclasses import dataclass, field

from dialogue.frames.q_learning import QTable

_ANYONE = "anyone"


@dataclass
class LongTermValues:
    """For each frame, the mean reward of the encounters that completed it: with each partner, and with all."""

    _means: QTable = field(default_factory=QTable)

    def value(self, frame: str, partner: str) -> float:
        """The largest loss that is worth taking to complete the frame with this partner.

        The experience with all partners has the weight of one encounter with this one.

        >>> values = LongTermValues()
        >>> values.add("grant", "ben", 3)
        >>> values.add("grant", "cy", -1)
        >>> [values.value("grant", partner) for partner in ("ben", "cy", "dee")]
        [2.0, 0.0, 1.0]
        """
        own, overall = self._means.estimate(_key(partner), frame), self._means.estimate(_ANYONE, frame)
        return max(0.0, (own.value * own.visits + overall.value) / (own.visits + 1))

    def add(self, frame: str, partner: str, reward: float) -> None:
        """Count an encounter that completed the frame."""
        for state in (_key(partner), _ANYONE):
            self._means.update(state, frame, [reward])


def _key(partner: str) -> str:
    return f"with {partner}"

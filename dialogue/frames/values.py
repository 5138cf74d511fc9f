"""The upper level of learning: what each frame is worth in each kind of situation."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

DISCOUNT = 0.95
LEAST_RATE = 0.1
"""An estimate is the mean of its first ten returns. After that it forgets, since the others learn too."""


@dataclass(frozen=True)
class Estimate:
    value: float = 0.0
    visits: int = 0


@dataclass
class Values:
    """Q-learning over options. An option is a frame, and lasts until the agent re-frames or the encounter ends."""

    estimates: dict[str, dict[str, Estimate]] = field(default_factory=dict)

    def estimate(self, state: str, option: str) -> Estimate:
        return self.estimates.get(state, {}).get(option, Estimate())

    def update(self, state: str, option: str, rewards: Sequence[float], future: float = 0.0) -> None:
        """Learn from one run of an option: a reward for each message, then a state that is worth `future`.

        >>> values = Values()
        >>> values.update("asked", "grant", [0, 2], future=10)
        >>> round(values.estimate("asked", "grant").value, 3)  # 0.95 * 2 + 0.95 ** 2 * 10
        10.925
        """
        target = future
        for reward in reversed(rewards):
            target = reward + DISCOUNT * target
        old = self.estimate(state, option)
        rate = max(1 / (old.visits + 1), LEAST_RATE)
        new = Estimate(old.value + rate * (target - old.value), old.visits + 1)
        self.estimates.setdefault(state, {})[option] = new

    def explores(self, state: str, random: Random) -> bool:
        """Whether to try an option at random: always in a new state, and ever less often in a known one."""
        visits = sum(estimate.visits for estimate in self.estimates.get(state, {}).values())
        return bool(random.random() < (1 + visits) ** -0.5)

"""Q-learning of what each frame is worth in each kind of situation."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Annotated

from pydantic import Field

DISCOUNT = 0.95
MIN_LEARNING_RATE = 0.1
"""An estimate is the mean of its first ten returns. Then old returns count less, since other agents learn too."""

Count = Annotated[int, Field(ge=0, lt=10**15)]


@dataclass(frozen=True)
class Estimate:
    """An option's Q-value, and its number of updates. The bounds are checked when it is read from a file."""

    value: Annotated[float, Field(allow_inf_nan=False)]
    visits: Count


@dataclass
class QTable:
    """An estimate for each state and option.

    An option is a frame. It lasts until the agent changes frame or the encounter ends.
    """

    estimates: dict[str, dict[str, Estimate]] = field(default_factory=dict)

    def estimate(self, state: str, option: str) -> Estimate:
        return self.estimates.get(state, {}).get(option, Estimate(0.0, 0))

    def update(self, state: str, option: str, rewards: Sequence[float], future: float = 0.0) -> None:
        """Learn from one use of an option. Each message gave a reward, and the next state is worth `future`.

        >>> values = QTable()
        >>> values.update("asked", "grant", [0, 2], future=10)
        >>> round(values.estimate("asked", "grant").value, 3)  # 0.95 * 2 + 0.95 ** 2 * 10
        10.925
        """
        target = future
        for reward in reversed(rewards):
            target = reward + DISCOUNT * target
        old = self.estimate(state, option)
        rate = max(1 / (old.visits + 1), MIN_LEARNING_RATE)
        new = Estimate(old.value + rate * (target - old.value), old.visits + 1)
        self.estimates.setdefault(state, {})[option] = new

    def explores(self, state: str, random: Random) -> bool:
        """Whether to try an option at random: always in a new state, and less often with each visit."""
        visits = sum(estimate.visits for estimate in self.estimates.get(state, {}).values())
        return bool(random.random() < (1 + visits) ** -0.5)

"""What an agent learns from its encounters, and how it predicts the rest of an unfinished one.

Trajectories with the same beginning use the same variables in that part.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dialogue.frames.frame import Facts, Frame, Message, MessagePattern, Substitution, substitution_similarity
from dialogue.frames.q_learning import QTable


@dataclass
class Learner:
    """What an agent keeps from one encounter to the next. If `learns` is false, it never changes.

    `rewards` has, for each frame, the mean reward of the encounters that completed it: with each partner, and with all.
    """

    frames: tuple[Frame, ...]
    values: QTable = field(default_factory=QTable)
    learns: bool = True
    rewards: QTable = field(default_factory=QTable)

    def long_term_value(self, frame: str, partner: str) -> float:
        """The largest loss that is worth taking to complete the frame with this partner.

        A frame works only while both sides can expect the other to follow it. An agent that always leaves it at the
        first loss cannot count on it either, when the roles are swapped. So the agent accepts a loss up to what the
        frame brings it on average, in both roles. A partner that only takes brings that down, and is soon refused.

        The experience with all partners has the weight of one encounter with this one.

        >>> learner = Learner(frames=())
        >>> learner.add_reward("grant", "ben", 3)
        >>> learner.add_reward("grant", "cy", -1)
        >>> [learner.long_term_value("grant", partner) for partner in ("ben", "cy", "dee")]
        [2.0, 0.0, 1.0]
        """
        own, overall = self.rewards.estimate(f"with {partner}", frame), self.rewards.estimate("anyone", frame)
        return max(0.0, (own.value * own.visits + overall.value) / (own.visits + 1))

    def add_reward(self, frame: str, partner: str, reward: float) -> None:
        """Count an encounter that completed the frame."""
        for state in (f"with {partner}", "anyone"):
            self.rewards.update(state, frame, [reward])


def with_encounter(frames: Sequence[Frame], messages: Sequence[Message], facts: Facts) -> tuple[Frame, ...]:
    """The frames after an encounter. An encounter that completes none of them becomes a new frame."""
    if not any(frame.is_completed_by(messages) for frame in frames):
        frames = (*frames, _new_frame(frames, messages))
    updated = []
    for frame in frames:
        length, substitution = frame.match(messages)
        if frame.is_completed_by(messages):
            frame = frame.with_case(substitution, facts)
        updated.append(frame.with_count(length) if length else frame)
    return tuple(updated)


def _new_frame(frames: Sequence[Frame], messages: Sequence[Message]) -> Frame:
    """A frame for these messages. Its beginning, with the counters, is from the frame that they follow furthest."""
    parent = max(frames, key=lambda frame: frame.match(messages)[0], default=Frame("", ()))
    length, substitution = parent.match(messages)
    names = {term: variable for variable, term in substitution.items()}
    trajectory = parent.trajectory[:length] + tuple(
        MessagePattern(performative, role, names.setdefault(content, f"V{number}"))
        for number, (performative, role, content) in enumerate(messages[length:], length + 1)
    )
    conditions = tuple(c for c in parent.conditions if set(c.variables) <= {"A", "B", *substitution})
    counters = (parent.counters[:length] + (0,) * len(trajectory))[: len(trajectory)]
    return Frame(" ".join(map(str, trajectory)), trajectory, conditions, counters)


class Expectations:
    """The probabilities of an encounter's continuations, from the cases that occurred under these `facts`.

    The weight of such a case is its count times its similarity to what has been said. All other experience has the
    weight of one case, divided among the frames by their counters. So with a new partner only the counters matter.
    """

    def __init__(self, frames: Sequence[Frame], facts: Facts) -> None:
        self.frames = frames
        total = sum(frame.completions + 1 for frame in self.frames)
        self._priors = {frame.name: (frame.completions + 1) / total for frame in self.frames}
        self._forks: dict[tuple[str, int], tuple[list[Frame], list[Frame]]] = {}
        self._cases = {frame.name: frame.cases_when(facts) for frame in self.frames}

    def weight(self, frame: Frame, substitution: Substitution) -> float:
        """The similarity of a whole or partial substitution to the frame's cases. It is never 0."""
        total = self._priors[frame.name]
        for case in self._cases[frame.name]:
            total += case.count * substitution_similarity(substitution, case.substitution)
        return total

    def follow_probability(self, frame: Frame, step: int, substitution: Substitution) -> float:
        """The probability that an encounter which has followed the frame so far also follows it at this step."""
        # The search asks this for every term that it tries, so the two groups of frames are kept.
        if (frame.name, step) not in self._forks:
            so_far, further = frame.trajectory[:step], frame.trajectory[: step + 1]
            alike = [other for other in self.frames if other.trajectory[:step] == so_far]
            following = [other for other in alike if other.trajectory[: step + 1] == further]
            leaving = [other for other in alike if other.trajectory[: step + 1] != further]
            self._forks[frame.name, step] = following, leaving
        following, leaving = self._forks[frame.name, step]
        if not leaving:
            return 1.0
        kept = sum([self.weight(other, substitution) for other in following])
        return kept / (kept + sum([self.weight(other, substitution) for other in leaving]))

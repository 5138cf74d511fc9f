"""Framing: an agent chooses a frame, sends the best message in it, and changes frame when it has to."""

from collections.abc import Iterable, Sequence
from functools import cache, partial
from random import Random
from statistics import fmean
from typing import NamedTuple, Protocol

from dialogue.frames.frame import DO, Frame, FrameCondition, Message, Substitution, Term
from dialogue.frames.learner import Expectations, Learner, with_encounter


class Situation(Protocol):
    """What an agent knows about the current encounter. Framing needs nothing else from a domain."""

    def state(self, messages: Sequence[Message]) -> str:
        """The kind of situation that the agent is in after these messages."""

    def terms(self, variable: str, bound: Substitution) -> Iterable[Term]:
        """The values that a variable might take."""

    def holds(self, condition: FrameCondition, bound: Substitution) -> bool: ...

    def utility(self, action: Term, /) -> float:
        """What the agent gains if a physical action is done."""


class Branch(NamedTuple):
    """One way to continue a frame: the substitution, and the expected utility of the remaining messages."""

    utility: float
    substitution: Substitution


class Framing:
    """One agent's part in one encounter with `partner`. It has the role A if it opens the encounter, and else B."""

    def __init__(self, learner: Learner, role: str, partner: str, random: Random) -> None:
        self.learner, self.role, self.partner, self.random = learner, role, partner, random
        self.facts = (f"partner {partner}", f"role {role}")
        self.expectations = Expectations(learner.frames, self.facts)
        self.messages: list[Message] = []
        self.active: Frame | None = None
        self._long_term_value = cache(partial(learner.long_term_value, partner=partner))
        self._state = ""
        self._rewards: list[float] = []
        """The rewards since the active frame was chosen."""
        self._total_reward = 0.0
        self._filtered_terms: dict[object, tuple[Term, ...]] = {}
        """The terms that met each condition, kept until the next message changes the situation."""

    def perceive(self, message: Message, reward: float) -> None:
        """Record a message from either side, and the reward that it gave this agent."""
        self.messages.append(message)
        self._rewards.append(reward)
        self._total_reward += reward
        self._filtered_terms = {}

    def act(self, situation: Situation, *, least: float = 0.0, must_reply: bool = False) -> Message | None:
        """The next message, or None if no frame has an expected utility of `least` or more.

        The agent keeps the active frame while it matches the messages, its conditions can be met and its utility is
        high enough. Once the encounter has begun, that utility includes the frame's long-term value. With
        `must_reply`, the agent takes a frame of lower utility if there is no other.
        """
        self._situation = situation
        branch = self._best_branch(self.active) if self.active else None
        if branch is None or branch.utility < least:
            branch = self._reframe(least, must_reply)
        if branch is None or self.active is None:
            return None
        performative, role, variable = self.active.trajectory[len(self.messages)]
        return Message(performative, role, branch.substitution[variable])

    def finish(self) -> None:
        """Learn from the encounter. Call this when the encounter is over."""
        completed = next((f.name for f in self.expectations.frames if f.is_completed_by(self.messages)), None)
        self._close_option(self._long_term_value(completed) if completed else 0.0)
        if self.learner.learns and self.messages:
            self.learner.frames = with_encounter(self.learner.frames, self.messages, self.facts)
            if completed:
                self.learner.add_reward(completed, self.partner, self._total_reward)

    def _reframe(self, least: float, must_reply: bool) -> Branch | None:
        """Choose a new active frame: the usable one with the best Q-value, or a random one when exploring."""
        state, values = self._situation.state(self.messages), self.learner.values
        # The frames are shuffled first, so that ties in value are broken at random.
        shuffled = self.random.sample(self.expectations.frames, len(self.expectations.frames))
        ranked = sorted(shuffled, key=lambda frame: -values.estimate(state, frame.name).value)
        branches: dict[str, Branch | None] = {}
        needs_gain = least > 0 and not must_reply

        def first_usable(frames: Iterable[Frame]) -> Frame | None:
            fallback = None
            for frame in frames:
                # A frame with no action earns nothing. An offer binds even if the agent hopes for a rejection.
                if not _action_variables(frame) and (needs_gain or self._makes_an_offer(frame)):
                    continue
                if frame.name not in branches:
                    branches[frame.name] = self._best_branch(frame)
                if branch := branches[frame.name]:
                    if branch.utility >= least:
                        return frame
                    fallback = fallback or frame
            return fallback if must_reply else None

        best = first_usable(ranked)
        # Q-learning updates towards the best next option, even if the agent then explores another.
        self._close_option(values.estimate(state, best.name).value if best else 0.0)
        self.active = first_usable(shuffled) if values.explores(state, self.random) else best
        self._state = state
        return branches[self.active.name] if self.active else None

    def _makes_an_offer(self, frame: Frame) -> bool:
        """Whether the frame's next message names a new action, which the partner could then accept."""
        step = len(self.messages)
        said = frame.trajectory[: step + 1]
        new = {pattern.variable for pattern in said[step:]} - {pattern.variable for pattern in said[:step]}
        alike = (other for other in self.expectations.frames if other.trajectory[: step + 1] == said)
        return any(new & _action_variables(other) for other in alike)

    def _close_option(self, future: float) -> None:
        """Leave the active frame, and update its Q-value. `future` is the value of the state that follows."""
        if self.active and self.learner.learns:
            self.learner.values.update(self._state, self.active.name, self._rewards, future)
        self.active, self._rewards = None, []

    def _best_branch(self, frame: Frame) -> Branch | None:
        """The best way to continue the frame, or None if the agent cannot send its next message."""
        step = len(self.messages)
        if step >= len(frame.trajectory) or frame.trajectory[step].role != self.role:
            return None
        length, bound = frame.match(self.messages)
        if length < step or not all(self._situation.holds(c, bound) for due in frame.due[:step] for c in due):
            return None
        if frame.trajectory[step].variable in bound:
            utility = self._value(frame, step, bound)
            return None if utility is None else Branch(utility, bound)
        return max(self._branches(frame, step, bound), key=lambda branch: branch.utility, default=None)

    def _value(self, frame: Frame, start: int, bound: Substitution) -> float | None:
        """The expected utility from this step on, or None if the frame's conditions cannot be met.

        It is the best of the agent's own choices, and the average over the partner's. If the partner leaves the frame,
        the utility is 0, and any later gain counts for another frame.
        """
        # Skip the messages whose content is already fixed, up to the next choice.
        end = start
        while end < len(frame.trajectory) and frame.trajectory[end].variable in bound:
            end += 1
        utility = self._long_term_value(frame.name) if end == len(frame.trajectory) and self.messages else 0.0
        if end < len(frame.trajectory):
            if not (branches := self._branches(frame, end, bound)):
                return None
            if frame.trajectory[end].role == self.role:
                utility = max(branch.utility for branch in branches)
            elif any(branch.utility for branch in branches):
                weights = [self.expectations.weight(frame, branch.substitution) for branch in branches]
                utility = fmean([branch.utility for branch in branches], weights)
                utility *= self.expectations.follow_probability(frame, end, bound)
        # Go back through the skipped messages. The partner may leave the frame at each of its own.
        for step in range(end - 1, start - 1, -1):
            performative, role, variable = frame.trajectory[step]
            if performative == DO:
                utility += self._situation.utility(bound[variable])
            if utility and role != self.role:
                utility *= self.expectations.follow_probability(frame, step, bound)
        return utility

    def _branches(self, frame: Frame, step: int, bound: Substitution) -> list[Branch]:
        """A branch for each value that the step's free variable can take."""
        performative, _, variable = frame.trajectory[step]
        terms = tuple(self._situation.terms(variable, bound))
        for condition in frame.due[step]:
            key = (condition, variable, terms, *map(bound.get, condition.variables))
            if (kept := self._filtered_terms.get(key)) is None:
                kept = tuple([t for t in terms if self._situation.holds(condition, {**bound, variable: t})])
            terms = self._filtered_terms[key] = kept
        branches = []
        for term in terms:
            extended = {**bound, variable: term}
            if (rest := self._value(frame, step + 1, extended)) is not None:
                utility = rest + self._situation.utility(term) if performative == DO else rest
                branches.append(Branch(utility, extended))
        return branches


def _action_variables(frame: Frame) -> set[str]:
    """The variables of the frame's physical actions."""
    return {pattern.variable for pattern in frame.trajectory if pattern.performative == DO}

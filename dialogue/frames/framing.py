"""Framing: an agent picks a frame by what it has learned, acts best within it, and re-frames when it must."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from random import Random
from statistics import fmean
from typing import NamedTuple, Protocol

from dialogue.frames.frame import DO, Condition, Frame, Message, Substitution, Term, due_conditions
from dialogue.frames.repository import Expectations, Repository
from dialogue.frames.values import Values


class Situation(Protocol):
    """What an agent knows of the matter in hand. It is all that framing needs from a domain."""

    def state(self, messages: Sequence[Message]) -> str:
        """The kind of situation that the agent is in after these messages."""

    def terms(self, variable: str, bound: Substitution) -> Iterable[Term]:
        """The values that a variable might take."""

    def holds(self, condition: Condition, bound: Substitution) -> bool: ...

    def utility(self, action: Term) -> float:
        """What the agent gains if a physical action is done."""


@dataclass
class Learner:
    """What an agent carries from one encounter to the next. One that does not `learn` stays as it began."""

    repository: Repository
    values: Values = field(default_factory=Values)
    learns: bool = True


class Prospect(NamedTuple):
    """The expected utility of the rest of a frame, and the substitution with which to go on."""

    utility: float
    substitution: Substitution


class Framing:
    """One agent's part in one encounter. `facts` are what holds of the encounter, such as who the partner is."""

    def __init__(self, learner: Learner, role: str, facts: frozenset[str], random: Random) -> None:
        self.learner, self.role, self.facts, self.random = learner, role, facts, random
        self.expectations = Expectations(learner.repository, facts)
        self.messages: list[Message] = []
        self.active: Frame | None = None
        self._state = ""
        self._rewards: list[float] = []
        self._sifted: dict[object, tuple[Term, ...]] = {}
        """The terms that met each condition, kept until the next message changes the situation."""

    def perceive(self, message: Message, reward: float) -> None:
        """Take in a message of either side, and what it brought."""
        self.messages.append(message)
        self._rewards.append(reward)
        self._sifted = {}

    def act(self, situation: Situation, *, least: float = 0.0, compelled: bool = False) -> Message | None:
        """The next message, or None if no frame promises a utility of at least `least`.

        The active frame stays while it matches what was said, its conditions can be met and it promises enough.
        An agent that is `compelled` to go on takes a frame that promises less, if there is no other.
        """
        prospect = self.prospect(self.active, situation) if self.active else None
        if prospect is None or prospect.utility < least:
            prospect = self._reframe(situation, least, compelled)
        if prospect is None or self.active is None:
            return None
        performative, role, variable = self.active.trajectory[len(self.messages)]
        return Message(performative, role, prospect.substitution[variable])

    def finish(self) -> None:
        """Learn from the encounter, which is over."""
        self._close_option(0.0)
        if self.learner.learns and self.messages:
            self.learner.repository = self.learner.repository.observing(self.messages, self.facts)

    def _reframe(self, situation: Situation, least: float, compelled: bool) -> Prospect | None:
        state, values = situation.state(self.messages), self.learner.values
        shuffled = self.random.sample(self.expectations.frames, len(self.expectations.frames))
        ranked = sorted(shuffled, key=lambda frame: -values.estimate(state, frame.name).value)
        prospects: dict[str, Prospect | None] = {}

        def first(frames: Iterable[Frame]) -> Frame | None:
            fallback = None
            for frame in frames:
                if not _deeds(frame) and ((least > 0 and not compelled) or self._makes_an_offer(frame)):
                    continue  # Talk alone brings nothing, and an offer binds even if one hoped for a rejection.
                if frame.name not in prospects:
                    prospects[frame.name] = self.prospect(frame, situation)
                if prospect := prospects[frame.name]:
                    if prospect.utility >= least:
                        return frame
                    fallback = fallback or frame
            return fallback if compelled else None

        best = first(ranked)
        self._close_option(values.estimate(state, best.name).value if best else 0.0)
        self.active, self._state = first(shuffled) if values.explores(state, self.random) else best, state
        return prospects[self.active.name] if self.active else None

    def _makes_an_offer(self, frame: Frame) -> bool:
        """Whether the frame's next message names a new action, which the partner could hold the agent to."""
        step = len(self.messages)
        said = frame.trajectory[: step + 1]
        new = {pattern.variable for pattern in said[step:]} - {pattern.variable for pattern in said[:step]}
        alike = (other for other in self.expectations.frames if other.trajectory[: step + 1] == said)
        return any(new & _deeds(other) for other in alike)

    def _close_option(self, future: float) -> None:
        if self.active and self.learner.learns:
            self.learner.values.update(self._state, self.active.name, self._rewards, future)
        self.active, self._rewards = None, []

    def prospect(self, frame: Frame, situation: Situation) -> Prospect | None:
        """What the frame offers from here, or None if the agent cannot now speak in it."""
        step = len(self.messages)
        if step >= len(frame.trajectory) or frame.trajectory[step].role != self.role:
            return None
        length, bound = frame.match(self.messages)
        due = due_conditions(frame.trajectory, frame.conditions)
        if length < step or not all(situation.holds(c, bound) for past in due[:step] for c in past):
            return None
        search = _Search(frame, due, self.role, situation, self.expectations, self._sifted)
        if frame.trajectory[step].variable in bound:
            utility = search.value(step, bound)
            return None if utility is None else Prospect(utility, bound)
        return max(search.branches(step, bound), key=lambda branch: branch.utility, default=None)


def _deeds(frame: Frame) -> set[str]:
    """The variables of the frame's physical actions."""
    return {pattern.variable for pattern in frame.trajectory if pattern.performative == DO}


class _Search(NamedTuple):
    """The search within a frame: the best over the agent's own choices, and the expectation over its partner's.

    A partner that leaves the frame brings nothing. What follows then is for another frame to earn.
    """

    frame: Frame
    due: tuple[tuple[Condition, ...], ...]
    role: str
    situation: Situation
    expectations: Expectations
    sifted: dict[object, tuple[Term, ...]]

    def value(self, start: int, bound: Substitution) -> float | None:
        """The expected utility from this step on, or None if the frame's conditions cannot be met."""
        frame, utility = self.frame, 0.0
        end = start
        while end < len(frame.trajectory) and frame.trajectory[end].variable in bound:
            end += 1
        if end < len(frame.trajectory):
            if not (branches := self.branches(end, bound)):
                return None
            if frame.trajectory[end].role == self.role:
                utility = max(branch.utility for branch in branches)
            elif any(branch.utility for branch in branches):
                weights = [self.expectations.weight(frame, branch.substitution) for branch in branches]
                utility = fmean([branch.utility for branch in branches], weights)
                utility *= self.expectations.staying(frame, end, bound)
        for step in range(end - 1, start - 1, -1):
            performative, role, variable = frame.trajectory[step]
            if performative == DO:
                utility += self.situation.utility(bound[variable])
            if utility and role != self.role:
                utility *= self.expectations.staying(frame, step, bound)
        return utility

    def branches(self, step: int, bound: Substitution) -> list[Prospect]:
        """What follows from each value that the step's free variable can take."""
        performative, _, variable = self.frame.trajectory[step]
        terms = tuple(self.situation.terms(variable, bound))
        for condition in self.due[step]:
            key = (condition, variable, terms, *map(bound.get, condition.variables))
            if (kept := self.sifted.get(key)) is None:
                kept = tuple([t for t in terms if self.situation.holds(condition, {**bound, variable: t})])
            terms = self.sifted[key] = kept
        branches = []
        for term in terms:
            if (rest := self.value(step + 1, option := {**bound, variable: term})) is not None:
                branches.append(
                    Prospect(rest + self.situation.utility(term) if performative == DO else rest, option)
                )
        return branches

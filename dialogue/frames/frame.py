"""Interaction frames. A frame describes one kind of encounter, and holds the past cases of that kind."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from math import inf
from typing import Annotated, NamedTuple, TypeAlias

from pydantic import Field

from dialogue.frames.q_learning import Count
from dialogue.support.wire import Data

Term: TypeAlias = tuple[str | int | None, ...]
"""What a message is about: a head and its arguments, such as `("road", "mill", "market")`."""

Substitution: TypeAlias = Mapping[str, Term]

Facts: TypeAlias = tuple[str, ...]
"""What held during an encounter, such as who the partner was. The facts are sorted."""

DO = "do"
"""The performative of a physical action."""

ANY = "?"
"""Stands for an argument on which two merged cases differed."""

MAX_CASES = 4
"""The most cases that a frame stores for one set of facts. Further cases are merged into these."""


class Message(NamedTuple):
    """Something said or done. `role` is A for the agent that opened the encounter and B for the other."""

    performative: str
    role: str
    content: Term


class MessagePattern(NamedTuple):
    """A message with a variable for its content."""

    performative: str
    role: str
    variable: str

    def __str__(self) -> str:
        return f"{self.performative}({self.role},{self.variable})"


class FrameCondition(NamedTuple):
    """A predicate that must hold of some variables whenever the frame is used."""

    predicate: str
    variables: tuple[str, ...]


@dataclass(frozen=True)
class FrameCase(Data):
    """A past substitution, the facts that held `when` it occurred, and how often it did."""

    when: Facts
    substitution: Substitution
    count: Annotated[Count, Field(gt=0)]


@dataclass(frozen=True)
class Frame:
    """A kind of encounter: its sequence of messages, its conditions, and an agent's experience of it.

    `cases` has the least recent case first. A case is used only while the same facts hold as when it occurred.
    `counters[i]` is the number of encounters that followed the trajectory up to its message `i`.
    """

    name: str
    trajectory: tuple[MessagePattern, ...]
    conditions: tuple[FrameCondition, ...] = ()
    counters: tuple[int, ...] = ()
    cases: tuple[FrameCase, ...] = ()

    @property
    def completions(self) -> int:
        return self.counters[-1] if self.counters else 0

    @cached_property
    def due(self) -> tuple[tuple[FrameCondition, ...], ...]:
        """For each message, the conditions that can first be tested there, because it binds their last variable."""
        return _due_conditions(self.trajectory, self.conditions)

    def match(self, messages: Sequence[Message]) -> tuple[int, Substitution]:
        """The number of messages, from the first, that follow the trajectory, and the substitution that they give."""
        bound: dict[str, Term] = {}
        length = 0
        for (performative, role, variable), message in zip(self.trajectory, messages, strict=False):
            if message != (performative, role, bound.get(variable, message.content)):
                break
            bound[variable] = message.content
            length += 1
        return length, bound

    def is_completed_by(self, messages: Sequence[Message]) -> bool:
        return len(messages) == len(self.trajectory) == self.match(messages)[0]

    def cases_when(self, facts: Facts) -> list[FrameCase]:
        return [case for case in self.cases if case.when == facts]

    def with_count(self, length: int) -> Frame:
        """The frame after counting one more encounter, which followed the trajectory for `length` messages."""
        counters = self.counters or (0,) * len(self.trajectory)
        return replace(self, counters=tuple(n + (i < length) for i, n in enumerate(counters)))

    def with_case(self, substitution: Substitution, facts: Facts, span: float = inf) -> Frame:
        """The frame with one more case. If the frame is full, the case is merged with the most similar one.

        If the cases for these facts then count more than `span` encounters, the count of the least recent case
        goes down by one.
        """
        cases, new = self.cases_when(facts), FrameCase(facts, substitution, 1)
        same = [case for case in cases if case.substitution == substitution]
        if same or len(cases) >= MAX_CASES:
            nearest = max(same or cases, key=lambda c: substitution_similarity(substitution, c.substitution))
            cases.remove(nearest)
            merged = {v: generalised(term, substitution[v]) for v, term in nearest.substitution.items()}
            new = FrameCase(facts, merged, nearest.count + 1)
        cases.append(new)
        if sum(case.count for case in cases) > span:
            cases[0] = replace(cases[0], count=cases[0].count - 1)
        others = (case for case in self.cases if case.when != facts)
        return replace(self, cases=(*others, *(case for case in cases if case.count)))


def frame(name: str, trajectory: str, conditions: str = "") -> Frame:
    """Parse a frame from the notation of the literature. The frame has no cases yet.

    >>> frame("grant", "request(A,X) do(B,X)", "can(B,X)").conditions
    (FrameCondition(predicate='can', variables=('B', 'X')),)
    """

    def parts(text: str) -> list[list[str]]:
        return [item.rstrip(")").replace("(", ",").split(",") for item in text.split()]

    return Frame(
        name,
        tuple(MessagePattern(*part) for part in parts(trajectory)),
        tuple(FrameCondition(head, tuple(rest)) for head, *rest in parts(conditions)),
    )


@lru_cache(maxsize=256)
def _due_conditions(
    trajectory: tuple[MessagePattern, ...], conditions: tuple[FrameCondition, ...]
) -> tuple[tuple[FrameCondition, ...], ...]:
    """This is cached, since every encounter makes new frames with the same conditions."""
    # The roles are in no message. They are bound from the start.
    first = {pattern.variable: step for step, pattern in reversed(list(enumerate(trajectory)))}
    steps = {c: max(first.get(variable, 0) for variable in c.variables) for c in conditions}
    return tuple(tuple(c for c in conditions if steps[c] == step) for step in range(len(trajectory)))


@lru_cache(maxsize=1 << 16)
def similarity(first: Term, second: Term) -> float:
    """The similarity of two terms: 1 if they are equal, and 0 if their heads differ.

    Otherwise it is a product over the arguments. Two numbers give 1/2 for each step between them, `ANY` gives 1/2,
    and any other difference gives 1/4.

    >>> similarity(("ada", "ben", 3), ("ada", "ben", 2)), similarity(("ada", "ben", 3), ("ada", "cy", ANY))
    (0.5, 0.125)
    """
    if len(first) != len(second) or (first[:1] != second[:1] and (ANY,) not in (first[:1], second[:1])):
        return 0.0
    product = 1.0
    for a, b in zip(first, second, strict=True):
        if isinstance(a, int) and isinstance(b, int):
            product *= 0.5 ** abs(a - b)
        elif a != b:
            product *= 0.5 if ANY in (a, b) else 0.25
    return product


def substitution_similarity(substitution: Substitution, past: Substitution) -> float:
    """The similarity of two substitutions, over the variables that both bind."""
    product = 1.0
    for variable, term in past.items():
        if variable in substitution:
            product *= similarity(substitution[variable], term)
    return product


def generalised(first: Term, second: Term) -> Term:
    """The least general term that covers both.

    >>> generalised(("ada", "ben", 3), ("ada", "ben", 2))
    ('ada', 'ben', '?')
    """
    if len(first) != len(second):
        return (ANY,) * len(first)
    return tuple(a if a == b else ANY for a, b in zip(first, second, strict=True))

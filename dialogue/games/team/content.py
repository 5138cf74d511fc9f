"""The contents of a team's moves. A candidate is named by its number in `Team.table`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Literal, TypeAlias

from dialogue.beliefs.terms import Terms
from dialogue.games.plan.protocol.content import Offer, Query, Statement
from dialogue.questions.scheme import Proposal, call_of
from dialogue.support.wire import Data, Time
from planning.model.plan import Call

Subject: TypeAlias = Literal["goals", "candidates", "facts", "votes", "objections"]
Performers: TypeAlias = tuple[tuple[str, ...], ...]
"""For each step of a plan, the members that perform it."""


class _Content(Data):
    schema_prefix = "team"


@dataclass(frozen=True)
class Procedure(_Content):
    """The options of a team's context: the voting rule, weights other than 1, and the seconds for an answer."""

    rule: str = "plurality"
    weights: Mapping[str, Time] = field(default_factory=dict)
    wait: Time = Fraction(30)


@dataclass(frozen=True)
class Request(_Content):
    subject: Subject


@dataclass(frozen=True)
class Intention(_Content):
    """The team's goal, and the named subgoals whose conjunction it is."""

    goal: str = "(and)"
    subgoals: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Abilities(_Content):
    """The steps that a member can perform. If its scenario has not `declared` them, they are all its actions."""

    patterns: tuple[str, ...] = ()
    declared: bool = True

    @cached_property
    def calls(self) -> tuple[Call, ...]:
        return tuple(map(call_of, self.patterns))

    def cover(self, call: Call) -> bool:
        return any(pattern.covers(call) for pattern in self.calls)


@dataclass(frozen=True)
class Candidate(_Content):
    """An answer to the question under deliberation, with a plan that shows that the answer works.

    A division has the `order` of the subgoals. Candidates of later phases also have `means`, the actions for each
    subgoal. An allocation has, for each step, its `performers` and the steps that it comes directly `after`.
    """

    scheme: Proposal
    order: tuple[str, ...] = ()
    means: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    performers: tuple[tuple[str, ...], ...] = ()
    after: tuple[tuple[int, ...], ...] = ()

    @cached_property
    def unevenness(self) -> tuple[Fraction, ...]:
        """The members' working times, longest first."""
        loads: dict[str, Fraction] = {}
        for step, names in zip(self.scheme.plan.steps, self.performers, strict=True):
            for name in names:
                loads[name] = loads.get(name, Fraction(0)) + step.end - step.start
        return tuple(sorted(loads.values(), reverse=True))


@dataclass(frozen=True)
class Thesis(_Content):
    """The leader's result of a persuasion: whether the winner `holds`, and any rival that the leader now `prefers`."""

    holds: bool = True
    prefers: int | None = None


@dataclass(frozen=True)
class Assertion(_Content, Statement):
    """An answer to a request, or the leader's shortlist or thesis. In a persuasion it is a plain statement.

    An answer that `declines` is a refusal, or says that the speaker does not know. `backs` names candidates that
    were already proposed, and `ranking` is a vote. A member that has no candidate names the facts that it `needs`
    and `doubts`.
    """

    declines: Literal["unwilling", "unknown"] | None = None
    goal: str | None = None
    candidates: tuple[Candidate, ...] = ()
    abilities: Abilities | None = None
    needs: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    thesis: Thesis | None = None


@dataclass(frozen=True)
class Concession(_Content):
    """Agreement with the current thesis. For an allocation, it commits the member to its own steps."""

    offer: Offer = field(default_factory=Offer)


@dataclass(frozen=True)
class Challenge(_Content, Query):
    """A denial of the current thesis, or a preference for a `rival`. In a persuasion it is a plain query."""

    rival: int | None = None


@dataclass(frozen=True)
class Mishap(_Content):
    """An event `at` a time in the running plan: a member `leaves`, or the step with the given number `fails`."""

    at: Time
    leaves: str | None = None
    fails: int | None = None


@dataclass(frozen=True)
class Announcement(_Content):
    """What the leader makes common belief.

    A `setback` gives its `reason`, and may name steps as `barred` because nobody can perform them.
    """

    kind: Literal["goal", "facts", "count", "decision", "setback", "mishap", "adjournment"]
    intention: Intention | None = None
    candidate: int | None = None
    reason: str = ""
    barred: tuple[str, ...] = ()
    mishap: Mishap | None = None
    out_of_time: bool = False
    terms: Terms = field(default_factory=Terms)


@dataclass(frozen=True)
class Nothing(_Content):
    """The content of silence, and of leaving."""

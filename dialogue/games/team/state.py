"""The public state of a team's deliberations."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from fractions import Fraction
from typing import Any, NamedTuple

from rpds import HashTrieMap

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import StatedNorm
from dialogue.beliefs.settlement import Settlement
from dialogue.beliefs.terms import Terms
from dialogue.games.plan.protocol.content import Offer
from dialogue.games.plan.protocol.state import timing_key
from dialogue.games.team.content import Abilities, Assertion, Candidate, Intention, Mishap, Procedure, Subject
from dialogue.games.team.persuasion import Persuasion
from dialogue.games.team.voting import Ballot, scores_of
from dialogue.referee.move import Move
from dialogue.referee.protocol import State
from planning.model.plan import Call, Plan

Tiers = tuple[tuple[int, ...], ...]


class Phase(Enum):
    """Each phase after the first is one deliberation. Its value is the word for its candidates."""

    FORMATION = "goal"
    DIVISION = "division"
    MEANS = "means"
    ALLOCATION = "allocation"
    RECONFIGURATION = "repair"

    @property
    def allocates(self) -> bool:
        return self in (Phase.ALLOCATION, Phase.RECONFIGURATION)


class Stage(Enum):
    OPENING = "opening"
    VOTING = "voting"
    CONFIRMING = "confirming"
    CLOSURE = "closure"


class Duty(Enum):
    """What is due next. Members answer and persuade; the rest falls to the leader."""

    ASK = "ask"
    ANSWER = "answer"
    ADOPT = "adopt"
    SHORTLIST = "shortlist"
    SHARE = "share"
    COUNT = "count"
    PERSUADE = "persuade"
    HERALD = "herald"
    CLOSE = "close"
    RETREAT = "retreat"
    ACT = "act"


@dataclass(frozen=True)
class Motion:
    """A candidate on the table. `plan` is its plan as last rescheduled, and bears its label."""

    number: int
    phase: Phase
    proposer: str
    candidate: Candidate
    plan: Plan
    move: int

    @property
    def label(self) -> str:
        return self.plan.name or ""

    @property
    def key(self) -> tuple[Any, ...]:
        return dead_end_key(self.phase, self.candidate.order, self.plan)

    @property
    def keys(self) -> set[tuple[Any, ...]]:
        """What is struck with it. Were its first times left standing, its proposer would offer them for ever."""
        return {self.key, dead_end_key(self.phase, self.candidate.order, self.candidate.scheme.plan)}


def dead_end_key(phase: Phase, order: tuple[str, ...], plan: Plan) -> tuple[Any, ...]:
    """What a dead end rules out: an order of subgoals, or a timed plan."""
    return order if phase is Phase.DIVISION else timing_key(plan)


def _claim_changed(old: Settlement | None, new: Settlement) -> bool:
    """Whether one claim now prevails that did not before, over some member's other claim."""
    claims = [belief.claim for belief in new.firmest]
    if old is None:
        return len(claims) == 1 and any(map(new.moved, new.positions))
    return len(claims) == 1 and claims != [belief.claim for belief in old.firmest]


class News(NamedTuple):
    """What all have heard. `beliefs` only fills gaps; a settlement also outweighs beliefs that are less firm."""

    terms: tuple[Terms, ...] = ()
    beliefs: tuple[Belief, ...] = ()
    settlements: tuple[Settlement, ...] = ()
    norms: tuple[StatedNorm, ...] = ()
    goal: str | None = None


class Setback(NamedTuple):
    """Why a stage failed, and the phase to open next. With none, the team gives up."""

    reason: str
    to: Phase | None


class Count(NamedTuple):
    """`tied` are the candidates with the top score. The leader's own vote decides among them, then their order."""

    scores: Mapping[int, Fraction]
    tied: tuple[int, ...]
    winner: int


@dataclass(frozen=True, kw_only=True)
class Team(State):
    """`answers` are those given so far to the leader's latest request, the move `prompt`, which is on `subject`.

    `shortlist` has this deliberation's candidates, and `winner` the one being confirmed, which has `fallen` if the
    leader has denied it. `assents` are the concessions to it since anything last changed, which `epoch` counts.
    `history` are the objections already dealt with, and `struck` what has proved a dead end.

    `draft` is the plan to be allocated, and `commitment` the allocation in force, with the `pledges` made to it.
    The `excused` have failed at a step, and the `unwilling` have failed to commit: neither is asked again.
    """

    procedure: Procedure
    leader: str
    present: tuple[str, ...]
    phase: Phase = Phase.FORMATION
    duty: Duty = Duty.ASK
    subject: Subject = "goals"
    prompt: int | None = None
    answers: HashTrieMap[str, Move] = field(default_factory=HashTrieMap)
    intention: Intention = field(default_factory=Intention)
    table: tuple[Motion, ...] = ()
    shortlist: tuple[int, ...] = ()
    votes: Mapping[str, Tiers] = field(default_factory=dict)
    winner: int | None = None
    fallen: bool = False
    assents: HashTrieMap[str, Offer] = field(default_factory=HashTrieMap)
    persuasion: Persuasion | None = None
    heard: frozenset[tuple[Any, ...]] = frozenset()
    news: tuple[News, ...] = ()
    settled: HashTrieMap[str, Settlement] = field(default_factory=HashTrieMap)
    norms: Mapping[StatedNorm, str] = field(default_factory=dict)
    needs: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    asked: frozenset[str] = frozenset()
    epoch: int = 0
    openings: int = 0
    unheeded: bool = False
    setback: Setback | None = None
    struck: frozenset[tuple[Any, ...]] = frozenset()
    decided: Mapping[Phase, int] = field(default_factory=dict)
    draft: Plan | None = None
    abilities: Mapping[str, Abilities] = field(default_factory=dict)
    excused: frozenset[tuple[str, Call]] = frozenset()
    unwilling: frozenset[str] = frozenset()
    commitment: int | None = None
    pledges: Mapping[str, Offer] = field(default_factory=dict)
    mishaps: tuple[Mishap, ...] = ()
    reason: str = ""
    out_of_time: bool = False

    @property
    def stage(self) -> Stage:
        if self.duty in (Duty.CLOSE, Duty.ACT):
            return Stage.CLOSURE
        return {"votes": Stage.VOTING, "objections": Stage.CONFIRMING}.get(self.subject, Stage.OPENING)

    @property
    def now(self) -> Fraction:
        """How far the plan has run."""
        return self.mishaps[-1].at if self.mishaps else Fraction(0)

    @property
    def ties(self) -> tuple[Settlement, ...]:
        return tuple(self.settled[about] for about in sorted(self.settled) if self.settled[about].tied)

    @property
    def retreat(self) -> Phase | None:
        """Where a setback leads: where the failed stage says, or with no candidate at all, to the phase before."""
        earlier = {Phase.MEANS: Phase.DIVISION, Phase.ALLOCATION: Phase.MEANS}
        return self.setback.to if self.setback else earlier.get(self.phase)

    def motion(self, number: int | None) -> Motion:
        assert number is not None
        return self.table[number - 1]

    def replies(self) -> list[Move]:
        """The answers in the order of the roll, so that nothing hangs on who was quickest."""
        return [self.answers[name] for name in self.present if name in self.answers]

    def assertions(self) -> dict[str, Assertion]:
        return {move.speaker: move.content for move in self.replies() if move.locution == "assert"}

    def count(self) -> Count:
        """The result of the vote. Candidates that a vote leaves out come equal last in it."""
        weights: dict[Tiers, Fraction] = {}
        for name, tiers in self.votes.items():
            weights[tiers] = weights.get(tiers, 0) + self.procedure.weights.get(name, Fraction(1))
        ballots = [Ballot(self._completed(tiers), weight) for tiers, weight in weights.items()]
        scores = scores_of(self.procedure.rule, self.shortlist, ballots)
        tied = tuple(number for number in self.shortlist if scores[number] == max(scores.values()))
        casting = (n for tier in self._completed(self.votes.get(self.leader, ())) for n in tier if n in tied)
        return Count(scores, tied, next(casting))

    def _completed(self, tiers: Tiers) -> Tiers:
        rest = tuple(n for n in self.shortlist if not any(n in tier for tier in tiers))
        return (*tiers, rest) if rest else tiers

    def learning(self, news: News) -> Team:
        """The team after news, which voids all assent if it settles a belief anew or brings a norm.

        A dead end is open again once the team has changed its mind on a belief that it rested on.
        """
        fresh = {s.about: s for s in news.settlements if s != self.settled.get(s.about)}
        changed = {about for about, s in fresh.items() if _claim_changed(self.settled.get(about), s)}
        reopened = (m.keys for m in self.table if any(b.about in changed for b in m.candidate.scheme.beliefs))
        team = replace(
            self,
            news=(*self.news, news),
            settled=self.settled.update(fresh),
            struck=self.struck.difference(*reopened) if changed else self.struck,
        )
        return team.changed() if fresh or news.norms else team

    def striking(self, number: int | None) -> Team:
        return replace(self, struck=self.struck | self.motion(number).keys)

    def changed(self) -> Team:
        return replace(self, epoch=self.epoch + 1, assents=HashTrieMap())

"""The public state of a team's deliberations."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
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
"""A ranking: groups of equally good candidates, the best group first."""


class Phase(Enum):
    """The phases of a team's work. Each after the first is one deliberation, and its value names its candidates."""

    FORMATION = "goal"
    DIVISION = "division"
    MEANS = "means"
    ALLOCATION = "allocation"
    RECONFIGURATION = "repair"

    @property
    def allocates(self) -> bool:
        return self in (Phase.ALLOCATION, Phase.RECONFIGURATION)


class TeamDuty(Enum):
    """What is due next. Members ANSWER and PERSUADE. The leader does the rest:

    - ASK: make a request.
    - ADOPT: announce the team's goal.
    - SHORTLIST: list the candidates, or propose allocations.
    - SHARE: announce the facts that members have given.
    - COUNT: announce the result of the vote.
    - HERALD: state the result of a persuasion.
    - CLOSE: announce the decision.
    - RETREAT: announce a setback.
    - ACT: announce an event in the running plan, or end the dialogue.
    """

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
    """A candidate that has been proposed. `plan` is its plan as last rescheduled, and has its label as name."""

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
        """The keys that are ruled out when this motion is.

        They include the plan's first times. Otherwise the proposer would propose those times again without end.
        """
        return {self.key, dead_end_key(self.phase, self.candidate.order, self.candidate.scheme.plan)}


def dead_end_key(phase: Phase, order: tuple[str, ...], plan: Plan) -> tuple[Any, ...]:
    """What a dead end rules out: an order of subgoals for a division, and otherwise a timed plan."""
    return order if phase is Phase.DIVISION else timing_key(plan)


def _claim_changed(old: Settlement | None, new: Settlement) -> bool:
    """Whether one claim now prevails that did not before, against some member's other claim."""
    claims = [belief.claim for belief in new.firmest]
    if old is None:
        return len(claims) == 1 and any(map(new.moved, new.positions))
    return len(claims) == 1 and claims != [belief.claim for belief in old.firmest]


class Broadcast(NamedTuple):
    """What all members have heard. `beliefs` only fill gaps. A settlement also replaces beliefs that are less firm."""

    terms: tuple[Terms, ...] = ()
    beliefs: tuple[Belief, ...] = ()
    settlements: tuple[Settlement, ...] = ()
    norms: tuple[StatedNorm, ...] = ()
    goal: str | None = None


class Setback(NamedTuple):
    """Why a stage failed, and the phase to open next. If `to` is None, the team gives up."""

    reason: str
    to: Phase | None


class Count(NamedTuple):
    """The result of a vote.

    `tied` are the candidates with the top score. The leader's own vote decides among them, and then their order.
    """

    scores: Mapping[int, Fraction]
    tied: tuple[int, ...]
    winner: int


@dataclass(frozen=True, kw_only=True)
class Team(State):
    """The public state of a team.

    `prompt` is the id of the leader's latest request, which is about `subject`. `answers` are the answers to it so
    far. `needs` and `doubts` are the facts that members lack or doubt, and `asked` those that were already asked
    for.

    `table` has every candidate that was proposed, and `shortlist` those of this deliberation. `winner` is the
    candidate that is being confirmed. It has `fallen` if the leader has denied it. `assents` are the concessions to
    the winner since anything last changed, and `epoch` counts those changes. `heard` are the objections that have
    been handled, and `struck` the candidates that are ruled out as dead ends. `openings` counts the deliberations
    since the start or the latest reconfiguration, and `unheeded` says that nobody answered the last call for votes.

    `draft` is the plan to be allocated. `commitment` is the allocation that the team is committed to, and `pledges`
    are the members' concessions to it. `excused` has each member that failed at a step, with the step. `unwilling`
    are the members that did not commit to their steps. Those members are not asked again. `estimates` has, for each
    member, the steps that take longer in its model than in the plans that it has conceded.
    """

    procedure: Procedure
    leader: str
    present: tuple[str, ...]
    phase: Phase = Phase.FORMATION
    duty: TeamDuty = TeamDuty.ASK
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
    broadcasts: tuple[Broadcast, ...] = ()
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
    estimates: HashTrieMap[str, Mapping[Call, Fraction]] = field(default_factory=HashTrieMap)
    commitment: int | None = None
    pledges: Mapping[str, Offer] = field(default_factory=dict)
    mishaps: tuple[Mishap, ...] = ()
    reason: str = ""
    out_of_time: bool = False
    cut_short: bool = False

    @property
    def stage(self) -> str:
        """The stage of this deliberation, by the name that a scenario's events use."""
        if self.duty in (TeamDuty.CLOSE, TeamDuty.ACT):
            return "closure"
        return {"votes": "voting", "objections": "confirming"}.get(self.subject, "opening")

    @property
    def now(self) -> Fraction:
        """The time up to which the plan has run."""
        return self.mishaps[-1].at if self.mishaps else Fraction(0)

    @property
    def longest_durations(self) -> dict[Call, Fraction]:
        """For each action of which a member has given its own duration, the longest."""
        longest: dict[Call, Fraction] = {}
        for own in self.estimates.values():
            for action, duration in own.items():
                longest[action] = max(duration, longest.get(action, duration))
        return longest

    @property
    def ties(self) -> tuple[Settlement, ...]:
        return tuple(self.settled[about] for about in sorted(self.settled) if self.settled[about].tied)

    @property
    def retreat(self) -> Phase | None:
        """The phase that a setback leads to: the one that the setback names, or with no candidate the one before."""
        earlier = {Phase.MEANS: Phase.DIVISION, Phase.ALLOCATION: Phase.MEANS}
        return self.setback.to if self.setback else earlier.get(self.phase)

    def motion(self, number: int | None) -> Motion:
        assert number is not None
        return self.table[number - 1]

    def replies(self) -> list[Move]:
        """The answers in the order of the members, so that nothing depends on who answered first."""
        return [self.answers[name] for name in self.present if name in self.answers]

    def assertions(self) -> dict[str, Assertion]:
        return {move.speaker: move.content for move in self.replies() if move.locution == "assert"}

    def weight(self, names: Iterable[str]) -> Fraction:
        """The weight of these members' votes together."""
        return Fraction(sum(self.procedure.weights.get(name, 1) for name in names))

    def count(self) -> Count:
        """The result of the vote. Candidates that a ranking leaves out share its last place."""
        # Equal rankings become one ballot, so that a rule's work does not grow with the team.
        weights: dict[Tiers, Fraction] = {}
        for name, tiers in self.votes.items():
            weights[tiers] = weights.get(tiers, 0) + self.weight([name])
        ballots = [Ballot(self._completed(tiers), weight) for tiers, weight in weights.items()]
        scores = scores_of(self.procedure.rule, self.shortlist, ballots)
        tied = tuple(number for number in self.shortlist if scores[number] == max(scores.values()))
        casting = (n for tier in self._completed(self.votes.get(self.leader, ())) for n in tier if n in tied)
        return Count(scores, tied, next(casting))

    def _completed(self, tiers: Tiers) -> Tiers:
        rest = tuple(n for n in self.shortlist if not any(n in tier for tier in tiers))
        return (*tiers, rest) if rest else tiers

    def learning(self, news: Broadcast) -> Team:
        """The state after a broadcast. One that settles a belief anew or brings a norm cancels all concessions.

        A dead end is allowed again once the team has changed a belief on which the dead end depended.
        """
        fresh = {s.about: s for s in news.settlements if s != self.settled.get(s.about)}
        changed = {about for about, s in fresh.items() if _claim_changed(self.settled.get(about), s)}
        reopened = (m.keys for m in self.table if any(b.about in changed for b in m.candidate.scheme.beliefs))
        team = replace(
            self,
            broadcasts=(*self.broadcasts, news),
            settled=self.settled.update(fresh),
            struck=self.struck.difference(*reopened) if changed else self.struck,
        )
        return team.changed() if fresh or news.norms else team

    def striking(self, number: int | None) -> Team:
        """The state in which this candidate is ruled out as a dead end."""
        return replace(self, struck=self.struck | self.motion(number).keys)

    def changed(self) -> Team:
        """The state after a change that cancels all concessions."""
        return replace(self, epoch=self.epoch + 1, assents=HashTrieMap())

"""The public state of a team's deliberations."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

from rpds import HashTrieMap

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import StatedNorm
from dialogue.beliefs.settlement import Settlement
from dialogue.beliefs.terms import Terms
from dialogue.games.plan.protocol.content import Offer
from dialogue.games.team.candidates import ALLOCATING, Motion, Phase, TeamContent
from dialogue.games.team.persuasion import Persuasion
from dialogue.games.team.voting import Ballot, Tiers, scores_of
from dialogue.questions.scheme import call_of
from dialogue.referee.move import Move
from dialogue.referee.protocol import State
from dialogue.support.wire import Time
from planning.model.plan import Call, Plan, Step

Subject: TypeAlias = Literal["goals", "candidates", "facts", "votes", "objections"]
"""What the leader can ask the members for."""

Duty: TypeAlias = Literal[
    "request",  # The leader asks for something,
    "answer",  # and all members answer.
    "goal",  # The leader announces the team's goal.
    "shortlist",  # It lists the candidates, or proposes allocations.
    "facts",  # It announces the facts that members have given.
    "count",  # It announces the result of the vote.
    "persuade",  # An objector and a defender try to persuade the leader,
    "thesis",  # which then states the result.
    "decision",  # It announces the decision,
    "setback",  # or why there is none.
    "event",  # It announces a mishap in the running plan, or ends the dialogue.
]
"""What is due next."""


@dataclass(frozen=True)
class Procedure(TeamContent):
    """The options of a team's context: the voting rule, weights other than 1, and the seconds for an answer."""

    rule: str = "plurality"
    weights: Mapping[str, Time] = field(default_factory=dict)
    wait: Time = Fraction(30)


@dataclass(frozen=True)
class Intention(TeamContent):
    """The team's goal, and the named subgoals whose conjunction it is."""

    goal: str = "(and)"
    subgoals: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Abilities(TeamContent):
    """The steps that a member can perform. If its scenario has not `declared` them, they are all its actions."""

    patterns: tuple[str, ...] = ()
    declared: bool = True

    @cached_property
    def calls(self) -> tuple[Call, ...]:
        return tuple(map(call_of, self.patterns))

    def cover(self, call: Call) -> bool:
        return any(pattern.covers(call) for pattern in self.calls)


@dataclass(frozen=True)
class Mishap(TeamContent):
    """An event `at` a time in the running plan: a member `leaves`, or the step with the given number `fails`."""

    at: Time
    leaves: str | None = None
    fails: int | None = None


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
    phase: Phase = "goal"
    duty: Duty = "request"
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

    # The deliberation.

    @property
    def stage(self) -> str:
        """The stage of this deliberation, by the name that a scenario's events use."""
        if self.duty in ("decision", "event"):
            return "closure"
        return {"votes": "voting", "objections": "confirming"}.get(self.subject, "opening")

    @property
    def allocating(self) -> bool:
        return self.phase in ALLOCATING

    @property
    def retreat(self) -> Phase | None:
        """The phase that a setback leads to: the one that the setback names, or with no candidate the one before."""
        earlier: dict[Phase, Phase] = {"means": "division", "allocation": "means"}
        return self.setback.to if self.setback else earlier.get(self.phase)

    @property
    def division(self) -> tuple[str, ...]:
        """The order of subgoals that the team has decided on. It is empty if there is no such decision."""
        return self.motion(self.decided["division"]).candidate.order if "division" in self.decided else ()

    def motion(self, number: int | None) -> Motion:
        assert number is not None
        return self.table[number - 1]

    @property
    def winning(self) -> Motion:
        """The motion of the `winner`."""
        return self.motion(self.winner)

    def replies(self) -> list[Move]:
        """The answers in the order of the members, so that nothing depends on who answered first."""
        return [self.answers[name] for name in self.present if name in self.answers]

    def assertions(self) -> dict[str, Any]:
        """The `Assertion` of each member that has answered with one."""
        return {move.speaker: move.content for move in self.replies() if move.locution == "assert"}

    def leader_says(self, locution: str, content: TeamContent, text: str) -> Move:
        return Move(self.moves + 1, self.leader, locution, content, text)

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

    def striking(self, number: int | None) -> Team:
        """The state in which this candidate is ruled out as a dead end."""
        return replace(self, struck=self.struck | self.motion(number).keys)

    def changed(self) -> Team:
        """The state after a change that cancels all concessions."""
        return replace(self, epoch=self.epoch + 1, assents=HashTrieMap())

    # What all members have heard.

    @property
    def ties(self) -> tuple[Settlement, ...]:
        return tuple(self.settled[about] for about in sorted(self.settled) if self.settled[about].tied)

    def settle(self, positions: Mapping[str, Mapping[str, Belief]]) -> tuple[Settlement, ...]:
        """Settle these positions, together with those that were stated before on the same beliefs."""
        return tuple(
            Settlement(about, {**(self.settled[about].positions if about in self.settled else {}), **held})
            for about, held in sorted(positions.items())
        )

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

    # The committed plan.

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

    def possible_performers(self, call: Call) -> list[tuple[str, ...]]:
        """The choices of performers for a step.

        Each member that declares the step is one choice. If there is none, the only choice is all members together
        that declare nothing and have the action.
        """
        able = [n for n, own in self.abilities.items() if own.cover(call) and (n, call) not in self.excused]
        declared: list[tuple[str, ...]] = [(name,) for name in able if self.abilities[name].declared]
        return declared or ([tuple(able)] if able else [])

    def committed_steps(self) -> Iterator[tuple[int, Step, tuple[str, ...]]]:
        """Yield the number, the step and the performers for each step of the committed plan."""
        if self.commitment:
            motion = self.motion(self.commitment)
            for number, step in enumerate(motion.plan.steps, 1):
                yield number, step, motion.candidate.performers[number - 1]

    def is_done(self, step: Step) -> bool:
        return step.start < self.now and step.end <= self.now

    def lost_steps(self) -> set[int]:
        """The unfinished steps of which a performer has left or failed. A running step counts as not done."""
        present = set(self.present)
        return {
            number
            for number, step, names in self.committed_steps()
            if not self.is_done(step)
            and any(name not in present or (name, step.action) in self.excused for name in names)
        }

    def started_steps(self) -> list[tuple[Step, tuple[str, ...]]]:
        """The steps that have started and are not lost, with their performers. These steps cannot be changed."""
        lost = self.lost_steps()
        return [(s, names) for n, s, names in self.committed_steps() if s.start < self.now and n not in lost]

    def keeps_started_steps(self, plan: Plan) -> bool:
        """Whether the plan starts exactly these steps before the present time, at the same times."""
        started = Counter((step.start, step.action) for step in plan.steps if step.start < self.now)
        return started == Counter((step.start, step.action) for step, _ in self.started_steps())


def _claim_changed(old: Settlement | None, new: Settlement) -> bool:
    """Whether one claim now prevails that did not before, against some member's other claim."""
    claims = [belief.claim for belief in new.firmest]
    if old is None:
        return len(claims) == 1 and any(map(new.moved, new.positions))
    return len(claims) == 1 and claims != [belief.claim for belief in old.firmest]

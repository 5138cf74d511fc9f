"""The public state of a handover dialogue, and what each move does to it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from fractions import Fraction
from typing import NamedTuple

from dialogue.games.handover.protocol.common_ground import CommonGround
from dialogue.games.handover.protocol.content import Acceptance, Answer, Conclusion, Inability, Offer, Part
from dialogue.games.handover.protocol.draft import Draft
from dialogue.games.handover.protocol.requirements import Requirements
from dialogue.games.handover.protocol.stakes import Stakes
from dialogue.referee.move import Move
from dialogue.referee.protocol import State

TURNS_FOR_EACH_PARTY = 4
"""A draft that is not complete after this many contributions for each party is dropped."""


class Stage(Enum):
    """What the party that has the floor must do. The value has the locutions that it may use."""

    ENTERING = ("enter",)
    SETTLING = ("assert", "challenge", "concede")
    OFFERING = ("offer",)
    STAKING = ("stake",)
    RESUMING = ("resume",)
    LEADING = ("suggest", "propose", "conclude", "draft", "question", "refuse", "pass")
    ANSWERING = ("answer", "object")
    PROVIDING = ("provide", "refuse")
    DECIDING = ("propose", "withdraw")
    JUDGING = ("accept", "reject")


@dataclass(frozen=True)
class Proposed:
    """A complete draft that the `move` proposed, with each party's verdict. The move `opened` led to it."""

    number: int
    draft: Draft
    opened: Move
    move: Move
    verdicts: Mapping[str, Move] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"plan {self.number}"

    @property
    def objections(self) -> list[Move]:
        return [move for move in self.verdicts.values() if not isinstance(move.content, Acceptance)]

    @property
    def acceptances(self) -> dict[str, Acceptance]:
        return {
            party: move.content
            for party, move in self.verdicts.items()
            if isinstance(move.content, Acceptance)
        }

    @property
    def latest_times(self) -> list[tuple[str, int, Fraction]]:
        """Each time by which a party needs a handover to start, with that party and the handover's number."""
        found = []
        for party, said in self.acceptances.items():
            found += [(party, number, time) for number, time in said.latest]
            found += [(party, number, self.draft.handovers[number - 1].start) for number in said.fixed]
        return found

    @property
    def against(self) -> list[Move]:
        """The objections, or else the acceptances that find the plan worse than the one before."""
        return self.objections or [m for m in self.verdicts.values() if m.content.preference == "worse"]

    def replaces(self, standing: Proposed) -> bool:
        """Whether this plan takes the place of the standing one, if the parties have compared it with no other.

        Fewer objections win. Of two plans that all accept, the new one must be worse for none, and better for some
        or sooner. Or it has wider windows, and puts nobody at a new risk.
        """
        if len(self.objections) != len(standing.objections):
            return len(self.objections) < len(standing.objections)
        preferences = (
            set() if self.objections else {move.content.preference for move in self.verdicts.values()}
        )
        if self.draft.horizon is not None and not self.objections:
            is_no_dearer = (self.total or 0) <= (standing.total or 0)
            return "worse" not in preferences and self.at_risk <= standing.at_risk and is_no_dearer
        return "worse" not in preferences and (
            "better" in preferences or self.draft.is_sooner_than(standing.draft)
        )

    @property
    def total(self) -> Fraction | None:
        """The sum of the costs, if every party has stated one."""
        costs = [said.cost for said in self.acceptances.values() if said.cost is not None]
        return sum(costs, Fraction(0)) if costs and len(costs) == len(self.draft.parts) else None

    @property
    def at_risk(self) -> set[str]:
        return {party for party, said in self.acceptances.items() if said.at_risk}

    @property
    def is_ranked(self) -> bool:
        """Whether all have accepted it, and have compared it with the other such plans."""
        return not self.objections and all(said.beside is not None for said in self.acceptances.values())


def fair_choice(plans: Sequence[Proposed]) -> Proposed:
    """Of the plans that no other beats for all, the one whose worst rank with any party is best.

    Ties go to the best ranks in sum, then to fewer unmet wishes, to fewer parties at risk, and to the sooner plan.
    Who spoke first plays no part. A plan's rank with a party is the number of plans that the party likes better.

    A party that has all its wishes does not stand in the way of another's. Else a wish for a job would lose to any
    party that would merely like to end sooner.

    With money, the least total comes before all that, since payments make up for what a party loses by it.
    """
    fans: dict[tuple[int, int], set[str]] = defaultdict(set)
    for new, plan in enumerate(plans):
        for party, said in plan.acceptances.items():
            for old, preference in enumerate(said.beside or ()):
                if preference != "same":
                    fans[(new, old) if preference == "better" else (old, new)].add(party)
    numbers = range(len(plans))

    unmet = [{party: len(said.wishes) for party, said in plan.acceptances.items()} for plan in plans]

    def grants_more(one: int, other: int) -> bool:
        is_asked = any(unmet[one][party] < unmet[other][party] for party in fans[one, other])
        return is_asked and not any(unmet[one][party] for party in fans[other, one])

    def order(number: int) -> tuple[object, ...]:
        is_beaten = any(fans[other, number] and not fans[number, other] for other in numbers)
        ranks = Counter(party for other in numbers for party in fans[other, number]).values()
        is_passed_over = any(grants_more(other, number) for other in numbers)
        ties = sum(unmet[number].values()), len(plans[number].at_risk), plans[number].draft.measures
        return plans[number].total or 0, is_beaten, is_passed_over, max(ranks, default=0), sum(ranks), *ties

    return plans[min(numbers, key=order)]


class Impasse(NamedTuple):
    party: str
    inability: Inability


@dataclass(frozen=True, kw_only=True)
class HandoverState(State):
    """`standing` is the best plan so far, and is agreed at the end if nobody objects to it.

    A first meeting has a chair: the first party that may propose runs it, and is the `leader` throughout. `draft` is
    what the move `opened` has suggested, and `answers` are the answers to it. `parts` has every part that was given, by
    its move. `requires` has all that each party has required. With money, each has stated its `stakes`.

    At a later meeting, `running` is the plan that the parties had agreed. They lead in turn, and pass a `draft` round.
    `quiet` counts the parties in a row that have had no new offer, or nothing more to try. `refused` is the most
    telling refusal of a draft. First meetings went the same way in records of release 0.1.0.
    """

    stage: Stage = Stage.ENTERING
    common: CommonGround = field(default_factory=CommonGround)
    offers: Mapping[str, tuple[Offer, ...]] = field(default_factory=dict)
    leader: str = ""
    draft: Draft = field(default_factory=Draft)
    opened: Move | None = None
    table: tuple[Proposed, ...] = ()
    standing: Proposed | None = None
    quiet: int = 0
    drafts: int = 0
    refused: Impasse | None = None
    cut_short: bool = False
    left: str | None = None
    running: Draft = field(default_factory=Draft)
    lists: Mapping[str, tuple[tuple[int, ...], ...]] = field(default_factory=dict)
    requires: Mapping[str, Requirements] = field(default_factory=dict)
    answers: Mapping[str, Answer] = field(default_factory=dict)
    parts: Mapping[int, tuple[str, Part]] = field(default_factory=dict)
    conclusion: Conclusion | None = None
    stakes: Mapping[str, Stakes] = field(default_factory=dict)

    @property
    def ranked(self) -> list[Proposed]:
        """The plans that all have accepted and compared."""
        return [p for p in self.table if len(p.verdicts) == len(self.context.agents) and p.is_ranked]

    @property
    def list_prices(self) -> dict[tuple[str, int], Fraction]:
        """The prices that were stated, by the party and its own number for the offer."""
        stated = self.stakes.items()
        return {(party, own): price for party, said in stated for own, price in enumerate(said.prices)}

    def kept_parts(self, kept: Mapping[str, int]) -> dict[str, Part]:
        return {party: self.parts[move][1] for party, move in sorted(kept.items())}

    @property
    def agreed(self) -> Proposed | None:
        return self.standing if self.standing and not self.standing.objections and not self.left else None

    @property
    def parties(self) -> tuple[str, ...]:
        """All the parties in speaking order, from the starter on."""
        agents = self.context.agents
        first = agents.index(self.context.starter)
        return agents[first:] + agents[:first]

    @property
    def leaders(self) -> list[str]:
        return [party for party in self.parties if party in self.context.proposers]

    def base(self, move: Move) -> Draft:
        """The draft that a contribution changes: none, the running plan, the standing plan, or the open draft."""
        if move.locution == "question" and self.standing:
            return replace(self.standing.draft, turns=0)
        return self.draft if move.locution == "provide" else self.running


def after_entry(state: HandoverState, move: Move) -> HandoverState:
    state = replace(state, common=state.common.entered(move.speaker, move.content))
    return _next_in_round(state, move) or _turn(state, Stage.SETTLING, state.parties[0])


def after_positions(state: HandoverState, move: Move) -> HandoverState:
    state = replace(state, common=state.common.hearing(move.speaker, move.content.beliefs))
    following = Stage.OFFERING if state.common.now is None else Stage.RESUMING
    return _next_in_round(state, move) or _turn(state, following, state.parties[0])


def after_resumption(state: HandoverState, move: Move) -> HandoverState:
    """Every party must then say what its news does to its part."""
    parts = {**state.running.parts, move.speaker: move.content.part}
    starts = {**state.running.starts, move.speaker: move.content.starts}
    state = replace(state, running=Draft(parts, starts, requests=dict.fromkeys(state.parties, ())))
    return _next_in_round(state, move) or _next_leader(state)


def after_offers(state: HandoverState, move: Move) -> HandoverState:
    """Offers go round until every party has heard the last new one."""
    new = move.content.offers
    offers = {**state.offers, move.speaker: state.offers.get(move.speaker, ()) + new}
    if move.content.lists:
        state = replace(state, lists={**state.lists, move.speaker: move.content.lists})
    state = replace(state, offers=offers, quiet=1 if new else state.quiet + 1)
    if state.quiet < len(state.parties):
        return _next_in_round(state, move) or _turn(state, Stage.OFFERING, state.parties[0])
    state = replace(state, quiet=0)
    return (
        replace(state, stage=Stage.STAKING, floor=state.parties)
        if state.common.money
        else _next_leader(state)
    )


def after_stakes(state: HandoverState, move: Move) -> HandoverState:
    state = replace(state, stakes={**state.stakes, move.speaker: move.content})
    return _others_first(state, move) or _next_leader(state)


def after_suggestion(state: HandoverState, move: Move) -> HandoverState:
    """All who are asked have the floor at once."""
    said = move.content
    draft = Draft(state.kept_parts(said.kept) | dict(said.shares), said.starts)
    return replace(state, stage=Stage.ANSWERING, floor=said.asked, draft=draft, opened=move, answers={})


def after_answer(state: HandoverState, move: Move) -> HandoverState:
    said: Answer = move.content
    parts = state.parts if said.part is None else {**state.parts, move.id: (move.speaker, said.part)}
    state = _requiring(state, move.speaker, said.requires)
    state = replace(state, parts=parts, answers={**state.answers, move.speaker: said})
    return _others_first(state, move) or _turn(state, Stage.LEADING, state.leader)


def after_conclusion(state: HandoverState, move: Move) -> HandoverState:
    return replace(state, conclusion=move.content, cut_short=move.content.out_of_time, floor=())


def after_contribution(state: HandoverState, move: Move) -> HandoverState:
    draft = state.base(move).contributed(move.speaker, move.content, state.parties)
    if state.stage is Stage.LEADING:
        state = replace(state, opened=move, quiet=0, drafts=state.drafts + 1)
    state = replace(state, draft=draft)
    if not draft.requests:
        return _turn(state, Stage.DECIDING, state.leader)
    if draft.turns >= TURNS_FOR_EACH_PARTY * len(state.parties):
        return _next_leader(state)
    return _turn(state, Stage.PROVIDING, next(iter(draft.requests)))


def after_refusal(state: HandoverState, move: Move) -> HandoverState:
    is_explained = state.standing or (state.refused and state.refused.inability.out_of_reach)
    refused = state.refused if is_explained else Impasse(move.speaker, move.content)
    return _next_leader(replace(state, refused=refused, quiet=0))


def after_pass(state: HandoverState, move: Move) -> HandoverState:
    quiet = state.quiet + 1 if move.content.done else 0
    return _next_leader(replace(state, quiet=quiet, cut_short=state.cut_short or move.content.out_of_time))


def after_withdrawal(state: HandoverState, move: Move) -> HandoverState:
    return _next_leader(state)


def after_proposal(state: HandoverState, move: Move) -> HandoverState:
    said = move.content
    draft = (
        Draft(state.kept_parts(said.kept), said.starts, horizon=said.horizon) if said.starts else state.draft
    )
    proposed = Proposed(len(state.table) + 1, draft, state.opened or move, move)
    return replace(
        state, stage=Stage.JUDGING, floor=state.parties, draft=draft, table=(*state.table, proposed)
    )


def after_verdict(state: HandoverState, move: Move) -> HandoverState:
    judged = replace(state.table[-1], verdicts={**state.table[-1].verdicts, move.speaker: move})
    state = replace(state, table=(*state.table[:-1], judged))
    if not isinstance(move.content, Acceptance):
        state = _requiring(state, move.speaker, Requirements(dues=move.content.dues))
    if following := _others_first(state, move):
        return following
    if judged.is_ranked:
        state = replace(state, standing=fair_choice(state.ranked))
    elif state.standing is None or judged.replaces(state.standing):
        state = replace(state, standing=judged)
    is_chaired = bool(judged.move.content.starts)
    return (
        _turn(replace(state, opened=None), Stage.LEADING, state.leader) if is_chaired else _next_leader(state)
    )


def after_closing(state: HandoverState, move: Move) -> HandoverState:
    """The speaker has no time left. The standing plan stays, and any open draft is dropped."""
    return replace(state, cut_short=True, floor=())


def after_leaving(state: HandoverState, move: Move) -> HandoverState:
    """Nobody else can do the work of a party that leaves, so the dialogue ends."""
    return replace(state, left=move.speaker, floor=())


def _turn(state: HandoverState, stage: Stage, party: str) -> HandoverState:
    return replace(state, stage=stage, floor=(party,))


def _requiring(state: HandoverState, party: str, new: Requirements) -> HandoverState:
    if not new:
        return state
    return replace(state, requires={**state.requires, party: state.requires.get(party, Requirements()) + new})


def _others_first(state: HandoverState, move: Move) -> HandoverState | None:
    """The state in which the others who had the floor with the speaker still have it. None if there are none."""
    others = tuple(party for party in state.floor if party != move.speaker)
    return replace(state, floor=others) if others else None


def _next_in_round(state: HandoverState, move: Move) -> HandoverState | None:
    later = state.parties[state.parties.index(move.speaker) + 1 :]
    return replace(state, floor=later[:1]) if later else None


def _next_leader(state: HandoverState) -> HandoverState:
    """The dialogue ends when all who may lead have nothing more to try."""
    leaders = state.leaders
    if state.quiet >= len(leaders):
        return replace(state, floor=())
    leader = leaders[(leaders.index(state.leader) + 1) % len(leaders)] if state.leader else leaders[0]
    return _turn(replace(state, leader=leader, draft=Draft(), opened=None), Stage.LEADING, leader)

"""The chair's moves, and the short exchanges that they make: trying a plan with the parties, and proposing one."""

from collections.abc import Collection, Generator, Mapping, Sequence
from dataclasses import replace
from time import monotonic
from typing import NamedTuple, TypeAlias, TypeVar

from dialogue.games.handover import wording
from dialogue.games.handover.chair.plans import in_order, is_tight, joined, shares_of
from dialogue.games.handover.chair.scheduling import resources
from dialogue.games.handover.chair.thinking import Thinking
from dialogue.games.handover.protocol.content import OF_SHARES, Handover, Manner, Part, Proposal, Suggestion
from dialogue.games.handover.protocol.draft import Draft
from dialogue.games.handover.timeline import Timeline
from planning.model.expression import Variable


class Speech(NamedTuple):
    locution: str
    content: object
    text: str = ""
    question: str | None = None


class Idea(NamedTuple):
    """Why the chair suggests a plan: in words, and as the critical question that it puts to the standing plan."""

    text: str = ""
    question: str | None = None


T = TypeVar("T")
Talk: TypeAlias = Generator[Speech, None, T]
"""A stretch of the dialogue. It yields each of the chair's moves, and goes on when the parties have replied."""
Parts: TypeAlias = Mapping[str, Part | None]
"""The part of each party that was asked, if it found one."""


class Table:
    def __init__(self, mind: Thinking) -> None:
        self.mind = mind
        self.too_much: Mapping[str, Sequence[Handover]] = {}
        """The last shares for which a party found no part, and gave no reason."""
        self._moves: dict[tuple[str, Part], int] = {}
        self._parts_read = 0
        self._parts: dict[tuple[str, Part, Manner, int], Part] = {}
        """The part that a party gave for a share, when it was asked in some manner and with some effort."""

    def realised(
        self,
        plan: Draft,
        manner: Manner,
        idea: Idea,
        effort: int = 0,
        is_new: bool = False,
        insists: bool = True,
    ) -> Talk[Draft | None]:
        """The plan with every party's real part, if the parties can do it or something near it.

        A plan that `is_new` has other handovers than the parties have seen, and is likely to meet objections.
        Unless the chair `insists`, it gives up as soon as a party finds no part.
        """
        timeline, parts = yield from self.tried(plan, manner, idea, effort, questions_first=is_new)
        if parts is None:
            return None  # The next plan will allow for what has been learned.
        self.too_much = {party: plan.parts[party].handovers for party in _stuck(parts)}
        if self.too_much and not insists:
            return None
        draft, is_guess = self._joined(timeline, parts), self._has_guessed(plan, _stuck(parts))
        if manner == "any-order" and (draft is None or not (is_guess or self.mind.state.agreed)):
            # In a given order the parts are more likely to fit together, and a party can say where it gets stuck.
            timeline, again = yield from self.tried(plan, "in-order", idea, effort)
            parts = again or parts
            draft = self._joined(timeline, parts)
        self.too_much = {party: plan.parts[party].handovers for party in _stuck(parts)}
        # A party that has found no part for its share may still find one that does as well.
        for party in _stuck(parts):
            draft = draft and (yield from self.replanned(draft, party, idea, effort, may_ask=is_guess))
        return draft

    def tried(
        self,
        plan: Draft,
        manner: Manner,
        idea: Idea,
        effort: int = 0,
        apart_from: Collection[Variable] = (),
        questions_first: bool = False,
    ) -> Talk[tuple[Timeline, Parts | None]]:
        """Put its share to each party that has no part in the plan yet. There are no parts if the plan must change.

        Planning a part costs far more than asking questions of a share. With `questions_first`, nobody plans unless
        every share has passed its questions.
        """
        asked = [party for party, part in sorted(plan.parts.items()) if self._move_of(party, part) is None]
        timeline = self.mind.timeline(in_order(plan, asked))
        if asked and (questions_first or (not apart_from and is_tight(timeline))):
            yield self.suggestion(timeline.draft, asked, manner, idea, effort, only_questions=True)
            replies = self.mind.state.answers.values()
            # A near part is of no use if the rest of the plan cannot give way to it.
            is_news = any(one.requires.tallies or one.requires.closed for one in replies)
            if any(one.rules_out for one in replies) or (is_news and is_tight(timeline)):
                return timeline, None
        shares = self.shares(timeline, asked, apart_from)
        keys = {party: (party, share, manner, effort) for party, share in shares.items()}
        if new := [party for party in asked if keys[party] not in self._parts]:
            yield self.suggestion(
                replace(timeline.draft, parts={**plan.parts, **shares}), new, manner, idea, effort
            )
            answers = self.mind.state.answers
            self._parts |= {
                keys[party]: said.part for party, said in answers.items() if said.part is not None
            }
            if any(said.rules_out for said in answers.values()):
                return timeline, None
        return timeline, {party: self._parts.get(keys[party]) for party in asked}

    def shares(
        self, timeline: Timeline, parties: Collection[str], apart_from: Collection[Variable] = ()
    ) -> dict[str, Part]:
        """The shares of these parties. With money, each also says what the rest of the plan loses if it is late."""
        shares, mind = shares_of(timeline, parties, apart_from), self.mind
        if not (shares and mind.state.agreed and mind.state.common.money):
            return shares
        return mind.costs.charged(
            timeline, shares, timeline.event_order(resources(timeline.actions, mind.knowledge))
        )

    def replanned(
        self, draft: Draft, party: str, idea: Idea, effort: int, may_ask: bool = False
    ) -> Talk[Draft | None]:
        """The draft after one party has planned its part freely. If it `may_ask` for help, the helpers plan again."""
        manners: list[Manner] = ["freely", "with-help"] if may_ask else ["freely"]
        # Without help, a party would rather drop its wish than find no part.
        for manner in manners[-1:] if self.mind.wishes else manners:
            yield self.suggestion(draft, [party], manner, idea, effort)
            if (answer := self.mind.state.answers[party]).part is not None or answer.lacks:
                break
        if answer.part is None:
            return None
        draft = Draft({**draft.parts, party: answer.part}, answer.starts)
        if not answer.counts_on:
            return draft
        plan = in_order(draft, {helper for helper, _, _ in answer.counts_on}, more=answer.counts_on)
        timeline, parts = yield from self.tried(plan, "any-order", idea, effort)
        return None if parts is None or _stuck(parts) else self._joined(timeline, parts)

    def alone(self, party: str, effort: int) -> Talk[Draft | None]:
        """The plan in which this party does every handover."""
        idea = Idea(f"Could {party} do it all?", "CQAO-09")
        draft = yield from self.replanned(self.mind.empty_plan, party, idea, effort)
        return draft and (yield from self.realised(draft, "any-order", idea))

    def proposed(self, draft: Draft) -> Talk[bool]:
        """Propose the draft, unless that has been done or it misses a time that is required. Whether all accept it."""
        kept = {party: move for party, part in draft.parts.items() if (move := self._move_of(party, part))}
        is_whole = len(kept) == len(draft.parts) and all(
            lag.is_latest_time for _, lag, _ in draft.broken_lags()
        )
        state = self.mind.state
        if not is_whole or (state.standing and not self.mind.knowledge.is_in_time(self.mind.timeline(draft))):
            return False
        # A party that had lost its steps may give the same part again, and then the plan deserves a new verdict.
        lost = [move.id for plan in state.table for move in plan.objections if move.text == wording.LOST]
        if not self.mind.is_new(*draft.parts.items(), *draft.starts.items(), draft.horizon, *lost):
            return False
        began = monotonic()
        text = wording.proposal(len(state.table) + 1, draft, state.standing.draft if state.standing else None)
        yield Speech("propose", Proposal(draft.starts, kept, draft.horizon), text)
        # With money, a party's first acceptance takes longer than later ones, since it also finds its best case.
        if state.agreed or not state.common.money:
            self.mind.judging_seconds = monotonic() - began
        return not self.mind.state.table[-1].objections

    def suggestion(
        self,
        draft: Draft,
        asked: Collection[str],
        manner: Manner,
        idea: Idea,
        effort: int = 0,
        only_questions: bool = False,
    ) -> Speech:
        is_share = manner in OF_SHARES
        moves = {
            p: self._move_of(p, part) for p, part in draft.parts.items() if not (is_share and p in asked)
        }
        kept = {party: move for party, move in moves.items() if move}
        shares = {party: part for party, part in draft.parts.items() if party not in kept}
        said = Suggestion(tuple(asked), manner, draft.starts, shares, kept, effort, only_questions)
        return Speech("suggest", said, wording.suggestion(idea.text, said), idea.question)

    def _joined(self, timeline: Timeline, parts: Parts) -> Draft | None:
        found = {party: part for party, part in parts.items() if part is not None}
        return joined(timeline, found) or self.mind.fitted(timeline, found)

    def _has_guessed(self, plan: Draft, parties: Collection[str]) -> bool:
        """Whether each of these parties has a handover that it could offer only roughly."""
        rough = {(p, offer.work.kind) for p in parties for offer in self.mind.state.offers[p] if offer.rough}
        return all(any((p, handover.kind) in rough for handover in plan.parts[p].handovers) for p in parties)

    def _move_of(self, party: str, part: Part) -> int | None:
        """The last move in which the party gave this part. None for a share, which has yet to become a part."""
        if len(parts := self.mind.state.parts) > self._parts_read:
            self._moves |= {given: move for move, given in list(parts.items())[self._parts_read :]}
            self._parts_read = len(parts)
        return self._moves.get((party, part))


def _stuck(parts: Parts) -> list[str]:
    return [party for party, part in parts.items() if part is None]

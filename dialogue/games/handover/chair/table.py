"""The chair's moves, and the short exchanges that they make: trying a plan with the parties, and proposing one."""

from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from dataclasses import replace
from time import monotonic
from typing import NamedTuple, TypeAlias, TypeVar

from dialogue.games.handover import wording
from dialogue.games.handover.chair.plans import in_order, is_tight, joined, shares_of
from dialogue.games.handover.protocol.content import Answer, Handover, Manner, Part, Proposal, Suggestion
from dialogue.games.handover.protocol.draft import Draft, draft_of
from dialogue.games.handover.protocol.state import HandoverState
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


class Table:
    """`state` is always the latest public state. `judging_seconds` is how long the last verdicts took."""

    state: HandoverState

    def __init__(self, fitted: Callable[[Timeline, Mapping[str, Part]], Draft | None]) -> None:
        """`fitted` joins parts that need other turns at a shared resource."""
        self._fitted, self.judging_seconds = fitted, 0.0
        self.too_much: Mapping[str, Sequence[Handover]] = {}
        """The last shares for which a party found no part, and gave no reason."""
        self._moves: dict[tuple[str, Part], int] = {}
        self._parts_read = 0
        self._answers: dict[tuple[str, Part, Manner, int], Answer] = {}
        self._proposed: set[object] = set()

    def timeline(self, draft: Draft) -> Timeline:
        return Timeline(self.state.common, draft)

    def unsettled(self, draft: Draft) -> list[str]:
        """The parties that have only a share in the draft, and no part that they have given."""
        return [party for party, part in draft.parts.items() if self._move_of(party, part) is None]

    def tried(
        self,
        plan: Draft,
        manner: Manner,
        idea: Idea,
        effort: int = 0,
        apart_from: Collection[Variable] = (),
        questions_first: bool = False,
    ) -> Talk[tuple[Timeline, Mapping[str, Part | None] | None]]:
        """Put its share to each party that has not given that part yet. Those with a part for it are not troubled.

        Planning a part costs far more than asking questions of a share. With `questions_first`, nobody plans unless
        every share has passed its questions. The result has the part of each party that was asked, if it found one.
        It has no parts at all if the plan must change.
        """
        asked = self.unsettled(plan)
        timeline = self.timeline(in_order(plan, asked))
        if asked and (questions_first or (not apart_from and is_tight(timeline))):
            yield self._suggestion(timeline.draft, asked, manner, idea, effort, only_questions=True)
            replies = self.state.answers.values()
            # A near part is of no use if the rest of the plan cannot give way to it.
            is_news = any(one.requires.tallies or one.requires.closed for one in replies)
            if any(one.rules_out for one in replies) or (is_news and is_tight(timeline)):
                return timeline, None
        shares = shares_of(timeline, asked, apart_from)
        keys = {party: (party, share, manner, effort) for party, share in shares.items()}
        if new := [party for party in asked if keys[party] not in self._answers]:
            draft = replace(timeline.draft, parts={**plan.parts, **shares})
            yield self._suggestion(draft, new, manner, idea, effort)
        answers = {p: self.state.answers[p] if p in new else self._answers[keys[p]] for p in asked}
        self._answers |= {keys[party]: answer for party, answer in answers.items() if answer.part is not None}
        if any(answer.rules_out for answer in answers.values()):
            return timeline, None
        return timeline, {party: answer.part for party, answer in answers.items()}

    def realised(
        self, plan: Draft, manner: Manner, idea: Idea, effort: int = 0, is_new: bool = False
    ) -> Talk[Draft | None]:
        """The plan with every party's real part, if the parties can do it or something near it.

        A plan that `is_new` has other handovers than the parties have seen, and is likely to meet objections.
        """
        timeline, parts = yield from self.tried(plan, manner, idea, effort, questions_first=is_new)
        if parts is None:
            return None  # The next plan will allow for what has been learned.
        stuck, draft = [party for party, part in parts.items() if part is None], self._joined(timeline, parts)
        is_guess = self._has_guessed(plan, stuck)
        if manner == "any-order" and (draft is None or not (is_guess or self.state.agreed)):
            # In a given order the parts are more likely to fit together, and a party can say where it gets stuck.
            timeline, again = yield from self.tried(plan, "in-order", idea, effort)
            parts = again or parts
            stuck, draft = (
                [party for party, part in parts.items() if part is None],
                self._joined(timeline, parts),
            )
        self.too_much = {party: plan.parts[party].handovers for party in stuck}
        # A party that has found no part for its share may still find one that does as well.
        for party in stuck:
            if draft:
                draft = yield from self.replanned(draft, party, idea, effort, may_ask=is_guess)
        return draft

    def _joined(self, timeline: Timeline, parts: Mapping[str, Part | None]) -> Draft | None:
        found = {party: part for party, part in parts.items() if part is not None}
        return joined(timeline, found) or self._fitted(timeline, found)

    def replanned(
        self, draft: Draft, party: str, idea: Idea, effort: int, may_ask: bool = False
    ) -> Talk[Draft | None]:
        """The draft after one party has planned its part freely. If it `may_ask` for help, the helpers plan again."""
        for manner in ("freely", "with-help") if may_ask else ("freely",):
            yield self._suggestion(draft, [party], manner, idea, effort)
            if (answer := self.state.answers[party]).part is not None or answer.lacks:
                break
        return (yield from self.after_free_answer(draft, party, answer, idea, effort))

    def asked_freely(
        self, draft: Draft, parties: Collection[str], manner: Manner, idea: Idea, effort: int
    ) -> Talk[Mapping[str, Answer]]:
        yield self._suggestion(draft, parties, manner, idea, effort)
        return self.state.answers

    def after_free_answer(
        self, draft: Draft, party: str, answer: Answer, idea: Idea, effort: int
    ) -> Talk[Draft | None]:
        if answer.part is None:
            return None
        draft = Draft({**draft.parts, party: answer.part}, answer.starts)
        if not answer.counts_on:
            return draft
        helpers = {helper for helper, _, _ in answer.counts_on}
        more = draft_of(
            [*((h.party, h.start, h.handover) for h in draft.handovers), *answer.counts_on], draft.parts
        )
        source = {name: more if name in helpers else draft for name in draft.parts}
        plan = Draft(
            {n: own.parts[n] for n, own in source.items()}, {n: own.starts[n] for n, own in source.items()}
        )
        timeline, parts = yield from self.tried(plan, "any-order", idea, effort)
        return None if parts is None or None in parts.values() else self._joined(timeline, parts)

    def proposed(self, draft: Draft) -> Talk[bool]:
        """Propose the draft, unless that has been done. Whether all accept it."""
        kept = {party: self._move_of(party, part) for party, part in draft.parts.items()}
        key = tuple(kept.values()), tuple(draft.starts.values()), draft.horizon
        is_timed = all(lag.is_latest_time for _, lag, _ in draft.broken_lags())
        if key in self._proposed or None in kept.values() or not is_timed:
            return False
        self._proposed.add(key)
        began, state = monotonic(), self.state
        text = wording.proposal(len(state.table) + 1, draft, state.standing.draft if state.standing else None)
        yield Speech(
            "propose",
            Proposal(draft.starts, {p: move for p, move in kept.items() if move}, draft.horizon),
            text,
        )
        self.judging_seconds = monotonic() - began
        return not self.state.table[-1].objections

    def _suggestion(
        self,
        draft: Draft,
        asked: Collection[str],
        manner: Manner,
        idea: Idea,
        effort: int,
        only_questions: bool = False,
    ) -> Speech:
        is_share = manner in ("in-order", "any-order")
        moves = {
            p: self._move_of(p, part) for p, part in draft.parts.items() if not (is_share and p in asked)
        }
        kept = {party: move for party, move in moves.items() if move}
        shares = {party: part for party, part in draft.parts.items() if party not in kept}
        said = Suggestion(tuple(asked), manner, draft.starts, shares, kept, effort, only_questions)
        return Speech("suggest", said, wording.suggestion(idea.text, said), idea.question)

    def _has_guessed(self, plan: Draft, parties: Collection[str]) -> bool:
        """Whether each of these parties has a handover that it could offer only roughly."""
        rough = {(p, offer.work.kind) for p in parties for offer in self.state.offers[p] if offer.rough}
        return all(any((p, handover.kind) in rough for handover in plan.parts[p].handovers) for p in parties)

    def _move_of(self, party: str, part: Part) -> int | None:
        if len(parts := self.state.parts) > self._parts_read:
            self._moves |= {given: move for move, given in list(parts.items())[self._parts_read :]}
            self._parts_read = len(parts)
        return self._moves.get((party, part))

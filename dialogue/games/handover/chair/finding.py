"""Finding a first plan that all accept, or a proof that there is none."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from math import prod
from time import monotonic
from typing import TypeAlias

from dialogue.games.handover import explaining
from dialogue.games.handover.chair import proofs
from dialogue.games.handover.chair.bidding import Bidding
from dialogue.games.handover.chair.exhaustive import explore
from dialogue.games.handover.chair.knowledge import Knowledge, Statement
from dialogue.games.handover.chair.table import Idea, Table, Talk
from dialogue.games.handover.own_planner import PartEffort
from dialogue.games.handover.protocol.content import Conclusion
from dialogue.games.handover.protocol.draft import Draft
from dialogue.games.handover.protocol.requirements import Tally
from planning.phases import phase

_Way: TypeAlias = Callable[[int], Talk[Draft | Conclusion | None]]
"""One try, at some level of effort. It gives a draft of the parties' own parts, or a proof, or nothing."""

_EFFORTS = 3
"""The chair gives up when it has learned nothing new at each of so many levels of effort."""
_FEW_OFFERS, _FEW_NODES = 400, 3000
"""The exhaustive search goes first if there are this few offers. It hands over to a planner after so many nodes."""
_WITH_DEAD_ENDS = 10
"""A planner knows nothing of dead ends. If there are some, the exhaustive search goes on this many times as long."""
_ROUNDS_OF_BIDS = 10
_FIRST_TRY, _TALLIES_A_SECOND = 1.5, 150
"""The seconds after which the planner is first stopped. A task with very many tallies gets longer."""


class Finding:
    def __init__(self, table: Table) -> None:
        self._table, self._mind = table, table.mind
        self._too_large: set[tuple[int, bool]] = set()
        """The efforts at which the exhaustive search has given up, with and without time."""
        self._restarts, self._is_slow, self._has_bid = 0, False, False
        self._latest: Draft | None = None
        """The last draft that had a real part for every party."""
        self._ruled_out: tuple[Draft, Sequence[str]] | None = None
        """The planner's last plan, and the parties that ruled it out."""
        self._mistimed: Draft | None = None
        """The last plan, if the parties objected only to its times."""
        self._lighter: dict[str, Statement] = {}
        """Guesses at how much work a party can take. Only the planner is told of them, so no proof rests on one."""

    def first_agreement(self) -> Talk[Conclusion]:
        """Try one way after another. As soon as something has been learned, begin again with the cheapest."""
        mind, effort = self._mind, 0
        while effort < _EFFORTS and mind.has_time:
            before = self._progress
            for way in self._ways():
                found, standing = (yield from way(effort)), mind.state.standing
                if isinstance(found, Conclusion):
                    return found
                self._latest = found or self._latest
                # A plan that is late cannot be agreed. The nearest one is still proposed, to show what it lacks.
                is_near = found and (not found.late or not standing or found.is_sooner_than(standing.draft))
                if found and is_near and (yield from self._table.proposed(found)):
                    return Conclusion()
                if self._progress != before or not mind.has_time:
                    break
            else:
                # Nothing has been learned. A party with no planner may have another list, or else more effort may help.
                mind.option += 1
                effort += mind.option % prod(map(len, mind.state.lists.values())) == 0
        return Conclusion()

    def _ways(self) -> Iterator[_Way]:
        state = self._mind.state
        if state.standing:  # There is a plan, but some party has rejected it.
            yield from (self._by_proof, self._by_new_times)
            if not any(move.content.dues for move in state.standing.objections):
                yield self._by_objectors
        if self._mistimed:
            yield self._by_retiming
        if state.requires and not self._is_small:
            yield self._by_one_party
        if self._is_slow:
            yield self._by_mending
        yield from (
            self.by_offers,
            self._by_new_times,
            self._by_proof,
            self._by_one_party,
            self._by_each_in_turn,
            self._by_objectors,
        )

    def by_offers(self, effort: int) -> Talk[Draft | Conclusion | None]:
        """Choose handovers that meet every statement, and ask the parties for their parts. This is the main way."""
        mind, knowledge, state = self._mind, self._mind.knowledge, self._mind.state
        # A first plan ignores time. It is found faster, and if it is late it shows by how much.
        in_time = knowledge.has_limits and bool(state.standing) and (effort > 0 or not state.agreed)
        if (self._is_small or effort) and (effort, in_time) not in self._too_large and not self._lighter:
            most = _FEW_NODES * (_WITH_DEAD_ENDS if knowledge.dead_ends else 1) * 20**effort
            with phase("the chair's exhaustive search"):
                plan, proved = explore(
                    knowledge, in_time, most, mind.seconds(1 / 3), lambda p: mind.is_new(p, effort)
                )
            if plan:
                return (yield from self._table.realised(plan, "in-order", Idea(), effort, is_new=True))
            if proved and proofs.can_exhaust(knowledge) and self._may_conclude:
                return (yield from self._concluded(proofs.is_exhausted))
            if not proved:
                self._too_large.add((effort, in_time))
        return (yield from self._by_planner(knowledge, in_time, effort))

    def _by_planner(self, knowledge: Knowledge, in_time: bool, effort: int) -> Talk[Draft | None]:
        mind = self._mind
        knowledge = replace(knowledge, statements=(*knowledge.statements, *self._lighter.values()))
        # A planner is often quick or else very slow, by luck. So it is stopped early, and starts afresh with more time.
        usual = max(_FIRST_TRY, len(knowledge.tallies) / _TALLIES_A_SECOND)
        began, seconds = monotonic(), max(usual, mind.search.time_limit / 40) * 1.5**self._restarts
        plan = mind.planned(
            knowledge, in_time, PartEffort(0, seconds, mind.seed(), effort > 1), self._restarts > 0
        )
        self._is_slow = monotonic() - began > usual / 2
        if plan is None:
            self._restarts += monotonic() - began >= seconds
            self._lighter = {}
            return None
        self._table.too_much = {}
        draft = yield from self._tried(plan, effort)
        self._ruled_out = plan, [party for party, answer in mind.state.answers.items() if answer.rules_out]
        if not draft and self._table.too_much:
            draft = yield from self._by_bids(plan, list(self._table.too_much), effort)
            if not draft and self._bids_first:
                self._has_bid = True
                draft = yield from self._tried(plan, effort)
        for party, share in () if draft else self._table.too_much.items():
            if own := mind.offered.transferable(party, share):
                fewer = Tally(start=len(own) - 1 - len(own) // 10, takes=tuple(set(own)))
                self._lighter[party] = Statement(party, fewer)
        return draft

    def _tried(self, plan: Draft, effort: int) -> Talk[Draft | None]:
        heard = self._mind.state.requires
        draft = yield from self._table.realised(plan, "any-order", Idea(), effort, True, not self._bids_first)
        state = self._mind.state
        is_for_times = state.opened and state.opened.content.only_questions and state.requires is not heard
        if is_for_times and not any(answer.rules_out for answer in state.answers.values()):
            self._mistimed = plan
        return draft

    def _by_retiming(self, effort: int) -> Talk[Draft | None]:
        """The solver is quicker than the planner to meet such objections, and its times are far better."""
        plan, self._mistimed = self._mistimed and self._mind.rescheduled(self._mistimed, effort), None
        return plan and (yield from self._tried(plan, effort))

    def _by_bids(self, plan: Draft, parties: Sequence[str], effort: int) -> Talk[Draft | None]:
        """These parties cannot do their shares, and cannot say why. So all say what they can do of that work."""
        bidding, too_much = Bidding(self._table, plan, parties), self._table.too_much
        award = yield from bidding.passed_round(parties, _ROUNDS_OF_BIDS * 2**effort * bidding.has_rivals)
        draft = award and (
            yield from self._table.realised(award, "at-a-price", Idea(), effort + 1, insists=False)
        )
        self._table.too_much = too_much
        return draft

    def _by_mending(self, effort: int) -> Talk[Draft | None]:
        """If new plans are slow to find, the parties that ruled out the last one may be quicker to mend it."""
        if not self._ruled_out or not self._ruled_out[1]:
            return None
        draft: Draft | None
        (draft, objectors), self._ruled_out = self._ruled_out, None
        for party in objectors:
            draft = draft and (yield from self._table.replanned(draft, party, Idea(), effort))
        return draft and (yield from self._table.realised(draft, "any-order", Idea(), effort))

    def _by_proof(self, effort: int) -> Talk[Conclusion | None]:
        for prover in (proofs.is_out_of_reach, proofs.is_too_late) if self._may_conclude else ():
            if prover(self._mind.knowledge, self._mind.seconds(2**effort / 16)):
                return (yield from self._concluded(prover))
        return None

    def _by_new_times(self, effort: int) -> Talk[Draft | None]:
        """The handovers of the last draft, by other parties or in another order."""
        mind, standing = self._mind, self._mind.state.standing
        draft = self._latest or (standing and standing.draft)
        if not draft or not (mind.knowledge.has_limits or draft.late):
            return None
        plan, idea = (
            mind.rescheduled(draft, effort + 1),
            Idea("Could other times meet the limits?", "CQAC-02"),
        )
        return plan and (yield from self._table.realised(plan, "any-order", idea, effort))

    def _by_objectors(self, effort: int) -> Talk[Draft | None]:
        """A party may have a reason that it cannot state. It is then the one that can mend the plan."""
        standing = self._mind.state.standing
        if not standing or not self._mind.is_new("mended", standing.number, effort):
            return None
        draft: Draft | None = standing.draft
        for move in sorted(standing.objections, key=lambda move: move.speaker):
            idea = Idea("Could the plan be mended?", move.question)
            draft = draft and (
                yield from self._table.replanned(draft, move.speaker, idea, effort, may_ask=True)
            )
        return draft

    def _by_one_party(self, effort: int) -> Talk[Draft | None]:
        """A party that can do everything alone needs to state no requirement."""
        able = self._mind.able_alone
        if effort < len(able) and self._mind.is_new("alone", able[effort]):
            return (yield from self._table.alone(able[effort], 0))
        return None

    def _by_each_in_turn(self, effort: int) -> Talk[Draft | None]:
        """Offers that are guesses may mislead the chair. A party that plans for itself does not have to guess."""
        mind = self._mind
        for party, offers in sorted(mind.state.offers.items()):
            if any(offer.rough for offer in offers) and mind.has_time and mind.is_new("leads", party, effort):
                draft = yield from self._table.replanned(mind.empty_plan, party, Idea(), effort, may_ask=True)
                if draft:
                    return (yield from self._table.realised(draft, "any-order", Idea(), effort))
        return None

    def _concluded(self, prover: proofs.Prover) -> Talk[Conclusion]:
        mind = self._mind
        said = proofs.conclusion(mind.knowledge, prover, mind.seconds(1 / 2, most=8))
        if not proofs.is_out_of_reach(mind.knowledge, 0):
            return said
        # Only a party knows what it would need in order to reach a goal that nobody has offered.
        idea = Idea("What would it take to reach the goals?", "CQPP-14")
        yield self._table.suggestion(
            mind.empty_plan, sorted(mind.state.parties), "freely", idea, only_questions=True
        )
        lacking = [
            (party, explaining.lack(own.lacks))
            for party, own in sorted(mind.state.answers.items())
            if own.lacks
        ]
        return replace(said, because=(*lacking, *said.because))

    @property
    def _progress(self) -> object:
        """This changes whenever another try could go differently."""
        return self._mind.state.requires, self._mind.state.standing, self._restarts, dict(self._lighter)

    @property
    def _may_conclude(self) -> bool:
        """A wish is no requirement. And with a belief in dispute, the chair plans for only one side of it."""
        return not self._mind.wishes and not self._mind.state.common.disputes

    @property
    def _bids_first(self) -> bool:
        """Where rivals compete for money, bids are the quickest way past a share that is too large."""
        return bool(self._mind.state.common.money) and not self._has_bid

    @property
    def _is_small(self) -> bool:
        return len(self._mind.offered.offers) <= _FEW_OFFERS

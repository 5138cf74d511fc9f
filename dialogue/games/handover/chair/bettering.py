"""Bettering a plan that all have accepted. Each gain is proposed, so the last plan that all accept always stands."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from math import inf
from time import monotonic

from dialogue.games.handover import wording
from dialogue.games.handover.chair import proofs
from dialogue.games.handover.chair.auction import Auction
from dialogue.games.handover.chair.bidding import Bidding
from dialogue.games.handover.chair.changes import transferred, transfers
from dialogue.games.handover.chair.costs import wishes_for
from dialogue.games.handover.chair.finding import Finding
from dialogue.games.handover.chair.knowledge import Statement, limit_of
from dialogue.games.handover.chair.plans import joined
from dialogue.games.handover.chair.scheduling import lower_bound, resources
from dialogue.games.handover.chair.table import Idea, Table, Talk
from dialogue.games.handover.own_planner import PartEffort
from dialogue.games.handover.protocol.draft import Draft, is_noticeably_less
from dialogue.games.handover.protocol.rules import MAX_EFFORT
from planning.phases import phase

_LEVELS = 2
"""The search is over when every kind of change has been tried without gain, at each of so many levels of effort."""
_FEW_HANDOVERS = 12
_ROUNDS_OF_BIDS = 5
"""The work is shared out anew after so many rounds of bids."""


class Bettering:
    """`best` is the plan from which the search goes on. All have accepted it, but they may rank another above it.

    No plan that all could accept ends before `bound`.
    """

    def __init__(self, table: Table, finding: Finding, agreed: Draft) -> None:
        self._table, self._mind, self._finding = table, table.mind, finding
        self.best, self.bound = agreed, Fraction(0)
        self._misjudged: Counter[str] = Counter()

    def bettered(self) -> Talk[None]:
        """Get the optional jobs into the plan, better it, and then ask for the times that it still misses."""
        if not self._mind.state.common.money:
            yield from self._with_wishes(only_jobs=True)
        yield from self._changed()
        if not self._mind.state.common.money:
            before = self.best
            yield from self._with_wishes(only_jobs=False)
            if self.best is not before:
                yield from self._changed()

    def _with_wishes(self, only_jobs: bool) -> Talk[None]:
        """Take each wish as a requirement, as far as there is a plan that meets it with those before it."""
        mind = self._mind
        while mind.has_time:
            wishes = self._jobs_wished_for(self.best) if only_jobs else self._wishes_for(self.best)
            # All at once is quickest, if it works.
            untried = (some for some in [wishes, *([one] for one in wishes)] if some and mind.is_new(*some))
            if (some := next(untried, None)) is None:
                return
            granted, mind.wishes = mind.wishes, [*mind.wishes, *some]
            if not (yield from self._wished_plan()):
                mind.wishes = granted

    def _wished_plan(self) -> Talk[bool]:
        """Choose handovers with no regard to time, and then look for times. For a small job, try both at once too."""
        mind, draft, effort = self._mind, None, 0
        while mind.has_time and effort <= (len(self.best.handovers) <= _FEW_HANDOVERS):
            heard = mind.state.requires
            if proofs.is_too_late(mind.knowledge, mind.seconds(1 / 20, most=0.5)):
                break
            if draft is None:
                found = yield from self._finding.by_offers(effort)
            else:
                plan = mind.rescheduled(draft, 1)
                found = plan and (yield from self._table.realised(plan, "any-order", Idea()))
            if isinstance(found, Draft) and not found.late and (yield from self._table.proposed(found)):
                self.best = found
                return True
            if isinstance(found, Draft) and draft is None:
                draft = found
            elif mind.state.requires is heard:
                draft, effort = None, effort + 1
        return False

    def _changed(self) -> Talk[None]:
        """Try each kind of change in turn, and all of them again after a gain."""
        mind, level = self._mind, 1
        while mind.has_time and (level <= _LEVELS or (level <= MAX_EFFORT and self._is_far_from_proved)):
            before = self.best
            for kind in self._kinds:
                # At the bound no change ends sooner. A party may still have a way that it likes better.
                is_at_bound = not self.best.steps and not is_noticeably_less(self.bound, self.best.makespan)
                if mind.has_time and (kind == self._own_ways or mind.costs or not is_at_bound):
                    with phase(f"the chair tries{kind.__name__.replace('_', ' ')}"):
                        yield from kind(level)
            # With money each round takes longer than the last in any case, so that little time goes on small gains.
            level += self.best is before or bool(mind.state.common.money and level != _LEVELS)

    @property
    def _kinds(self) -> list[Callable[[int], Talk[None]]]:
        """The kinds of change, with the likeliest gain first."""
        common, by_parties = self._mind.state.common, [self._own_ways, self._moved_work]
        if common.money and any(stake.worth for _, stake in self._mind.costs.stakes):
            return [self._cheaper_handovers, self._other_times, self._bids, self._more_jobs, *by_parties]
        if common.money and self._mind.costs.roundabout:
            return [self._bids, self._other_times, *by_parties, self._cheaper_handovers]
        if common.money:
            return [self._other_times, self._cheaper_handovers, *by_parties]
        if common.is_untimed:
            return [self._other_handovers, self._one_party, *by_parties]
        return [self._other_times, *by_parties, self._other_handovers]

    @property
    def _is_far_from_proved(self) -> bool:
        """Whether more effort may well lower the cost. Where only time counts, that is seldom worth the wait."""
        costs, is_large = self._mind.costs, len(self.best.handovers) > _FEW_HANDOVERS
        return bool(costs) and is_large and bool(costs.roundabout or not self._mind.has_best_times)

    def _cheaper_handovers(self, level: int) -> Talk[None]:
        """Plan over the offers for the least cost. That also decides which optional jobs pay."""
        mind, idea = self._mind, Idea("Would other handovers cost less?", "CQPP-15")
        while mind.has_time:
            heard, size = mind.state.requires, len(self.best.handovers)
            plan = mind.cheapest(self.best, mind.seconds(1 / 8, most=min(size, 60) / 100 * 2**level))
            if plan and mind.is_new(plan, mind.knowledge.statements) and self._promises_gain(plan):
                yield from self._pursued(plan, idea, level, is_new=True)
            if mind.state.requires is heard:
                break

    def _promises_gain(self, plan: Draft) -> bool:
        costs = self._mind.costs
        new, old = (costs.of_plan(self._mind.timeline(one), by_parts=False) for one in (plan, self.best))
        return is_noticeably_less(new, old)

    def _bids(self, level: int) -> Talk[None]:
        """Where prices say too little of a party's cost, rivals bid for its work, for as long as that gains."""
        mind, idea = self._mind, Idea("Would it cost less to share out the work by the bids?", "CQAO-09")
        parties = mind.costs.roundabout
        if not parties or not (bidding := Bidding(self._table, self.best, parties)).has_rivals:
            return
        auction, idle, patience = Auction(bidding, self._misjudged), 0, min(len(bidding.rows), 6) * level
        awarded, since = inf, 0
        while mind.has_time and idle < patience:
            cost, began = auction.cost, monotonic()
            yield from auction.round()
            idle, since = 0 if auction.cost < cost else idle + 1, since + 1
            # An award takes about as long as two rounds. There must be time for the last one.
            is_last = idle == patience or mind.search.left < 4 * (monotonic() - began)
            if auction.cover and auction.cost < awarded and (is_last or since >= _ROUNDS_OF_BIDS):
                draft = yield from self._table.realised(auction.award(), "at-a-price", idea, 2, insists=False)
                yield from self._taken(draft)
                auction.check_guesses(draft)
                awarded, since = auction.cost if draft else inf, 0

    def _more_jobs(self, level: int) -> Talk[None]:
        """Ask for each job that is left out, the dearest first. A planner may see a way that `cheapest` has missed."""
        mind, idea = self._mind, Idea("Would one more job pay?", "CQPP-15")
        while mind.has_time:
            jobs = [one for one in mind.costs.events(mind.timeline(self.best)) if one.stake.worth]
            done = [wish for job in jobs if job.waits is not None for wish in wishes_for(job)]
            left = sorted((job for job in jobs if job.waits is None), key=lambda job: -job.stake.worth)
            if not (job := next((job for job in left if mind.is_new(job.party, job.stake, *done)), None)):
                return
            mind.wishes = [*done, *wishes_for(job)]
            plan = mind.planned(
                mind.knowledge, False, PartEffort(0, mind.seconds(1 / 20, most=2), mind.seed())
            )
            mind.wishes = []
            # The plan is put to the parties again for as long as their objections leave it a gain.
            while (
                mind.has_time and (plan := plan and mind.rescheduled(plan, 0)) and self._promises_gain(plan)
            ):
                if (yield from self._pursued(plan, idea, level)):
                    break

    def _other_times(self, level: int) -> Talk[None]:
        """Let the solver choose who and when. It hopes for too much at first, and the objections teach it."""
        mind = self._mind
        idea = Idea("Could the handovers come in another order, or from other parties?", "CQAC-02")
        # With costs the solver seldom finishes. So it gets little time until its plans no longer meet new objections.
        plan, effort = None, 0 if mind.costs and level == 1 else level
        while mind.has_time:
            before, heard = self.best, mind.state.requires
            if plan := mind.rescheduled(plan or self.best, effort):
                yield from self._pursued(plan, idea, level)
            if mind.state.requires is heard:
                if effort == level and self.best is before:
                    break
                effort = level
            # A plan that met an objection is a better start than the old one.
            plan = plan if mind.costs and self.best is before and mind.state.requires is not heard else None
        if (
            mind.has_time
            and not mind.state.common.disputes
            and not mind.state.common.money
            and mind.is_new("bound", level, mind.knowledge.statements)
        ):
            required = replace(mind.offered.knowledge(mind.state), chosen={})
            if (bound := lower_bound(required, mind.seconds(1 / 20, most=level))) < inf:
                self.bound = max(self.bound, Fraction(bound))

    def _own_ways(self, level: int) -> Talk[None]:
        """Each party plans its whole part again around the others', the one that ends last first."""
        mind = self._mind
        for party in sorted(self.best.parts, key=lambda party: -self.best.ends[party]):
            part = self.best.parts[party]
            if mind.has_time and part.lags and mind.is_new("own way", party, level, part, self.best.makespan):
                idea = Idea(f"Could {party} do its part in another way?", "CQAO-05")
                draft = yield from self._table.replanned(self.best, party, idea, level)
                yield from self._taken(draft, is_liked=mind.state.answers[party].prefers)

    def _moved_work(self, level: int) -> Talk[None]:
        """Give pieces of work to other parties. After a gain, begin again from the new plan."""
        mind = self._mind
        changes = transfers(mind.knowledge, self.best, mind.random)
        # With money, bids and the solver gain more, and must get their turn again.
        until = mind.search.left * 7 / 8 if mind.state.common.money else 0
        while mind.has_time and mind.search.left > until and (change := next(changes, None)):
            timeline, parts = mind.timeline(self.best), self.best.parts
            if not mind.is_new(
                level, *((one.to, one.handovers, parts[one.by], parts[one.to]) for one in change)
            ):
                continue
            if (plan := transferred(timeline, change)) is None:
                continue
            idea = Idea(wording.transfer([(one.to, one.handovers[-1]) for one in change]), "CQAO-09")
            # The parties may take their turns at a shared resource in any order. The solver then fits the parts.
            shared = resources(timeline.actions, mind.knowledge)
            timeline, found = yield from self._table.tried(plan, "any-order", idea, level, apart_from=shared)
            new = {party: part for party, part in (found or {}).items() if part is not None}
            draft = joined(timeline, new, apart_from=shared) if new == found else None
            if draft and shared and draft.is_sooner_than(self.best):
                draft = mind.fitted(timeline, new)
            if (yield from self._taken(draft)):
                changes = transfers(mind.knowledge, self.best, mind.random)

    def _other_handovers(self, level: int) -> Talk[None]:
        """Plan over the offers again, with more effort, and with all that has been learned."""
        mind, is_untimed = self._mind, self._mind.state.common.is_untimed
        idea = Idea("Would other handovers do better?", "CQAO-05")
        until = mind.search.left * (1 / 2 if is_untimed else 3 / 4)
        has_choice = any(own and party not in mind.state.lists for party, own in mind.state.offers.items())
        while has_choice and mind.has_time and mind.search.left > until:
            knowledge, heard = mind.knowledge, mind.state.requires
            effort = PartEffort(level + 1, mind.seconds(1 / 5), mind.seed(), thorough=not is_untimed)
            plan = mind.planned(knowledge, knowledge.has_limits, effort)
            # The offers leave out private work, so a plan that is no better in them is no better in truth.
            if plan and (len(plan.handovers) < self.best.steps or plan.makespan < self.best.makespan):
                draft = yield from self._table.realised(plan, "any-order", idea, level, is_new=True)
                yield from self._taken(draft)
            if mind.state.requires is heard:
                break

    def _one_party(self, level: int) -> Talk[None]:
        for party in self._mind.able_alone[:level]:
            if self._mind.has_time and self._mind.is_new("alone", party, level):
                yield from self._taken((yield from self._table.alone(party, level + 1)))

    def _pursued(self, plan: Draft, idea: Idea, level: int, is_new: bool = False) -> Talk[bool]:
        """Ask for the parts, and take the result if it is better. A party may choose an order that loses the gain."""
        mind, heard = self._mind, self._mind.state.requires
        draft = yield from self._table.realised(plan, "any-order", idea, level, is_new)
        if (yield from self._taken(draft)):
            return True
        if (
            draft
            and mind.costs
            and mind.state.requires is heard
            and mind.has_time
            and self._promises_gain(plan)
        ):
            return (yield from self._taken((yield from self._table.realised(plan, "in-order", idea, level))))
        return False

    def _taken(self, draft: Draft | None, is_liked: bool = False) -> Talk[bool]:
        """Propose the draft if it seems better, or if a party likes it better. Whether the search goes on from it."""
        if not draft or draft.late or not ((is_better := self._seems_better(draft)) or is_liked):
            return False
        if not (yield from self._table.proposed(draft)):
            return False
        state = self._mind.state
        keeps_jobs = len(self._jobs_wished_for(draft)) <= len(self._jobs_wished_for(self.best))
        if state.agreed is state.table[-1] or (is_better and keeps_jobs and not state.common.money):
            self.best = draft
        return self.best is draft

    def _seems_better(self, draft: Draft) -> bool:
        """Whether the draft seems to cost less, or else no more and to end sooner."""
        costs = self._mind.costs
        new, old = (
            costs.of_plan(self._mind.timeline(one)) if costs else Fraction(0) for one in (draft, self.best)
        )
        return is_noticeably_less(new, old) or (new <= old and draft.is_sooner_than(self.best))

    def _jobs_wished_for(self, draft: Draft) -> list[Statement]:
        return [wish for wish in self._wishes_for(draft) if limit_of(wish.said) is None]

    def _wishes_for(self, draft: Draft) -> list[Statement]:
        """What the parties said that they would also like, as they accepted this plan."""
        verdicts = next(plan for plan in reversed(self._mind.state.table) if plan.draft == draft).acceptances
        return [Statement(party, wish) for party, said in sorted(verdicts.items()) for wish in said.wishes]

"""How a party answers the chair: with the requirements that its share breaks, and with a part if one is near."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from random import Random

from dialogue.games.handover.agents.abilities import OwnAbilities
from dialogue.games.handover.agents.best_case import best_case
from dialogue.games.handover.agents.objections import Objections, leaves_no_part
from dialogue.games.handover.agents.parts import PartPlanner
from dialogue.games.handover.agents.prices import OwnPrices
from dialogue.games.handover.agents.shares import SharePlanner
from dialogue.games.handover.agents.strategies import chosen
from dialogue.games.handover.agents.tallies import Slot
from dialogue.games.handover.agents.verdicts import Judgement
from dialogue.games.handover.agents.work import Work
from dialogue.games.handover.own_planner import STEPS, OwnPlanner, PartEffort
from dialogue.games.handover.protocol.content import Answer, Suggestion
from dialogue.games.handover.protocol.draft import is_noticeably_less
from dialogue.games.handover.protocol.requirements import Requirement, Requirements, Tally
from dialogue.games.handover.protocol.stakes import BestCase
from dialogue.games.handover.protocol.state import HandoverState
from dialogue.support.search import Search
from planning.model.norm import TIME
from planning.model.plan import Step

_SEARCH = 1 / 12
"""The share of the time left that one search may take."""
_BEST_CASES = 1 / 6
_FEW_PRIVATE_STEPS = 12
_SHORTEST_SEARCH = 2
"""The seconds that any search may take if they are left. The first also has to start the planner."""


class Answers:
    def __init__(self, abilities: OwnAbilities, search: Search, strategy: str | None) -> None:
        model = self._model = abilities.model
        self._abilities, self._search, self._strategy = abilities, search, strategy
        self._name, self._random = model.party.name, Random(f"{search.seed} {model.party.name}")
        values = [STEPS if value == TIME and model.common.is_untimed else value for value in model.prefers]
        self._planner = planner = OwnPlanner(search, values, only_reorders=not model.party.library)
        self.prices = prices = OwnPrices(abilities)
        self._shares = SharePlanner(abilities, planner, prices)
        self._parts = PartPlanner(abilities, planner, prices)
        self._best_case: BestCase | None = None

    @cached_property
    def _objections(self) -> Objections:
        return Objections(self._abilities)

    def to_share(self, state: HandoverState, asked: Suggestion) -> tuple[Answer, Work | None]:
        share, said = state.draft.parts[self._name], state.requires.get(self._name, Requirements())
        slots = []
        for handover, time in zip(share.handovers, state.draft.starts[self._name], strict=True):
            if (offer := self._abilities.offer_for(handover)) is None:
                return Answer(), None
            slots.append(Slot(offer, time, time + handover.length))
        if share.prices:  # The party is free to leave out what it cannot do, so it has nothing to object to.
            bid = self._work_for(state, asked, slots) if self._shares.can_plan(slots) else None
            return Answer(part=bid.part if bid else None), None

        # The questions come first. They take no search, and a bad answer often shows that a search would fail.
        broken: list[Requirement] = self._objections.to(slots, state.draft.makespan)
        in_order, work = asked.manner == "in-order", None
        is_explained = any(
            (isinstance(one, Tally) and one.is_lock) or leaves_no_part(one, slots) for one in broken
        )
        # Listing its states takes a party with many private steps longer than a search does. It searches first.
        lists_first = len(self._abilities.private_calls) <= _FEW_PRIVATE_STEPS
        if in_order and not is_explained and lists_first:
            broken += self._objections.dead_end(slots, said)
        rules_out = any(leaves_no_part(one, slots) for one in broken)
        if not rules_out and not asked.only_questions and self._shares.can_plan(slots):
            work = self._work_for(state, asked, slots)
            if work is None and in_order and not is_explained and not lists_first:
                broken += (dead_ends := self._objections.dead_end(slots, said))
                rules_out = bool(dead_ends)
        if self._strategy and rules_out:
            broken = chosen(self._strategy, broken, slots, self._random)
        requires = self._objections.stated(broken, slots, said)
        lacks = self._abilities.lacks() if rules_out else ()
        return Answer(requires, work.part if work else None, rules_out=rules_out, lacks=lacks), work

    def _work_for(self, state: HandoverState, asked: Suggestion, slots: Sequence[Slot]) -> Work | None:
        share, effort = state.draft.parts[self._name], self._effort(state, asked)
        return self._shares.work_for(share, slots, asked.manner, effort, not state.agreed, not state.standing)

    def freely(
        self,
        state: HandoverState,
        asked: Suggestion,
        earlier: Sequence[Step] | None,
        standing: Judgement | None,
    ) -> tuple[Answer, Work | None]:
        lacks = self._abilities.lacks()
        if lacks or asked.only_questions:
            return Answer(lacks=lacks), None
        others = [party for party in state.parties if party != self._name and asked.manner == "with-help"]
        # A party with no planner can only put the handovers in another order.
        helpers = {party: state.offers[party] if self._model.party.library else () for party in others}
        effort = self._effort(state, asked)
        solution = self._parts.fitting(state.draft, helpers, effort, earlier, may_be_late=not state.agreed)
        if solution is None:
            return Answer(), None
        prefers = False
        if standing and state.agreed and self._model.prefers != (TIME,) and not solution.answer.counts_on:
            verdict = self._parts.verdict(solution)
            prefers = not verdict.objection and verdict.preference_over(standing) == "better"
        return replace(solution.answer, prefers=prefers), solution.work

    def wishes(self, verdict: Judgement) -> Requirements:
        """What the party would also like. For a private fact, that is the handovers that lead to it."""
        tallies = [
            replace(tally, at_end=not rule.times, by=min(rule.times, default=None))
            for rule in verdict.unmet_wishes
            for tally in self._objections.tallies.leading_to(rule.conditions[0])
        ]
        numbered = (replace(tally, number=number) for number, tally in enumerate(tallies))
        return Requirements.of(*verdict.dues(verdict.unmet_wishes), *numbered)

    def best_case(self, state: HandoverState, accepted: Judgement) -> BestCase:
        """It is searched for once, and again if a plan beats it. Each party has an equal part of the time for that."""
        known = self._best_case
        if known is None or is_noticeably_less(accepted.cost, known.cost):
            seconds = max(self._search.left * _BEST_CASES / len(state.parties), _SHORTEST_SEARCH / 2)
            effort = PartEffort(2, seconds, self._search.seed)
            found = best_case(self._abilities, self.prices, state, accepted, self._planner, effort)
            known = self._best_case = found if known is None or found.total < known.total else known
        return known

    def _effort(self, state: HandoverState, asked: Suggestion) -> PartEffort:
        """Before an agreement, more effort means more time and more engines. After it, it means better plans."""
        seed, left = self._random.randrange(2**31), self._search.left
        # Without money a later change must suit all, so a party looks after its other values from the start.
        common = self._model.common
        least = 0 if self._model.prefers[0] == TIME or common.is_untimed or common.money else 2
        if state.agreed:
            return PartEffort(max(asked.effort, least), max(left * _SEARCH, _SHORTEST_SEARCH), seed)
        seconds = max(left * min(_SEARCH * 2**asked.effort, 1 / 2), _SHORTEST_SEARCH)
        return PartEffort(least, seconds, seed, thorough=asked.effort > 1)

"""A party's account of the agreed plan: why each of its optional jobs was declined, and what its payment is for."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import cached_property

from dialogue.display.costs import amount
from dialogue.games.handover.agents.abilities import Deed, OwnAbilities
from dialogue.games.handover.agents.model import Model
from dialogue.games.handover.agents.prices import OwnPrices
from dialogue.games.handover.agents.tallies import earliest_facts
from dialogue.games.handover.protocol.anonymous import offered_action, with_anonymous
from dialogue.games.handover.protocol.payments import Account
from dialogue.games.handover.protocol.state import HandoverState
from dialogue.referee.account import NOT_FOUND, Item
from dialogue.scenario.model import Party
from planning.model.domain import Preference
from planning.model.expression import Atom, conjuncts
from planning.model.ground import GroundAction, ground
from planning.model.plan import Call
from planning.simulation.run import Run


def items_of(account: Account) -> Iterator[Item]:
    best = account.best
    if best.resting is not None and not best.handovers:
        yield Item(account.refund, "for its work")
    elif account.refund:
        more = "more" if account.refund > 0 else "less"
        yield Item(account.refund, f"because the plan costs it that much {more} than its best case")
    if best.bought:
        yield Item(-best.bought, "for the work of others that its best case needs")
    if account.share:
        yield Item(-account.share, "as its share of what the plan costs beyond all the best cases")


class Reasons:
    """Why the party's jobs are not in the plan of this run. Deletes are ignored, so each price is a lower bound."""

    def __init__(self, party: Party, state: HandoverState, run: Run) -> None:
        self._model, self._state, self._run = Model(party, state.common), state, run

    def against(self, job: Preference) -> str:
        if not self._state.offers:  # The parties have met again, and have made no offers.
            return NOT_FOUND
        job, unit = self._model.mask(self._model.party.names(job)), self._state.common.money
        facts = [f for rule in job.constraints for f in conjuncts(rule.conditions[0]) if isinstance(f, Atom)]
        if not all(fact in self._least_prices for fact in facts):
            return "Nobody offers all the work that it needs."
        if not unit:
            return NOT_FOUND
        worth, price = self._prices.worth_of(job), max((self._least_prices[f] for f in facts), default=0)
        text = f"It is worth {amount(worth, unit)}"
        if price and self._prices.only_grows and min(self._listed.values(), default=0) >= 0:
            text += f", and at list prices it would add work for at least {amount(price, unit)}"
            if price >= worth:
                return f"{text}."
        return f"{text}. No plan with it was found that has a lower total."

    @cached_property
    def _least_prices(self) -> Mapping[Atom, Fraction]:
        """The price of the dearest chain of steps that each fact needs. What the plan has at some time is free."""
        model, state, abilities, zero = self._model, self._state, self._abilities, Fraction(0)
        own = (
            *abilities.private_actions,
            *abilities.useless,
            *(a for each in abilities.behind for a in each),
        )
        deeds = [_deed(action, self._prices.of_action(action)) for action in own]
        for party in state.offers.keys() - {model.party.name}:
            offers = state.offers[party]
            actions = [offered_action(state.common.vocabulary, o, f"offer-{n}") for n, o in enumerate(offers)]
            task = with_anonymous(state.common.task, actions)
            for number, action in enumerate(actions):
                deeds.append(_deed(ground(task, Call(action.name)), self._listed.get((party, number), zero)))
        added = {fact for happening in self._run.happenings for act in happening.acts for fact in act.adds}
        had = {model.mask(model.party.names(fact)) for fact in added}
        for problem in (model.task.problem, state.common.task.problem):
            had |= {*problem.facts, *(timed.fact for timed in problem.timed if timed.holds)}
        return earliest_facts(deeds, dict.fromkeys(had, zero))

    @cached_property
    def _listed(self) -> Mapping[tuple[str, int], Fraction]:
        return self._state.list_prices

    @cached_property
    def _abilities(self) -> OwnAbilities:
        abilities, offers = OwnAbilities(self._model), self._state.offers.items()
        abilities.hear(offer for party, own in offers if party != self._model.party.name for offer in own)
        return abilities

    @cached_property
    def _prices(self) -> OwnPrices:
        return OwnPrices(self._abilities)


def _deed(action: GroundAction, price: Fraction) -> Deed:
    """The action with its price in place of its duration. A search for earliest times then finds least prices."""
    adds = frozenset(fact for snap in action.snaps for fact in snap.possible_adds)
    return Deed(action, action.start.needs, frozenset(), frozenset(), adds, max(price, Fraction(0)))

"""An agent that negotiates over resources."""

from collections.abc import Iterator
from itertools import product

from dialogue.argumentation.formulas import Formula, conjunction, conjuncts, negation, parse_formula
from dialogue.games.negotiation.attitudes import Resources
from dialogue.games.negotiation.performatives import Claim, price
from dialogue.games.negotiation.speaker import Arguer, Option, about


class Trader(Arguer):
    """An agent in a negotiation. It gives away what it does not need, but first asks for something in return."""

    def options(self) -> Iterator[Option]:
        state = self.state
        # Open matters come first: the other's promise, a refusal to explain, a refused promise, and its requests.
        if offer := state.offers[state.other(self.name)]:
            offered, asked = offer
            yield self.verdict(asked, offered)
        yield from self.explanations()
        yield from self.withdrawals()
        for request in sorted(state.stores[self.name].requests):
            for got in self.prices(conjuncts(request)):
                yield self.promise(conjuncts(request), got)
            yield self.verdict(request)
        if not state.stores[state.other(self.name)].requests:
            yield from self.own_requests()

    def verdict(self, asked: Formula, offered: Formula | None = None) -> Option:
        claim = Claim(str(asked), offered and str(offered))
        terms = f"{asked} for {offered}" if offered else asked
        if self.reasoner.may_promise(conjuncts(asked), price(claim)):
            return Option("accept", claim, f"I give you {terms}.", reaction=True)
        return Option("refuse", claim, f"I cannot give {terms}.", reaction=True)

    def explanations(self) -> Iterator[Option]:
        """Directly after a refusal, name the intention that the exchange would harm."""
        if self.history and (last := self.history[-1]).locution == "refuse" and last.speaker == self.name:
            given = conjuncts(parse_formula(last.content.formula))
            intention = self.reasoner.harmed_intention(given, price(last.content))
            if intention and self.reasoner.may_assert(intention):
                yield about("assert", intention, "I intend {}.")

    def withdrawals(self) -> Iterator[Option]:
        """Retract a promise that was refused."""
        for move in self.said("refuse", mine=False)[:1]:
            since = (m for m in self.history[move.id :] if m.speaker == self.name)
            if move.content.in_return and not any(m.locution == "retract" for m in since):
                yield about("retract", parse_formula(move.content.in_return), "My promise of {}.", True)

    def prices(self, given: Resources) -> Iterator[Resources]:
        """What the agent would take in return: enough to meet intentions without the given resources."""
        reasoner = self.reasoner
        unmet = [i for i in reasoner.agent.intends if not reasoner.may_accept(i, reasoner.holds - given)]
        # For each unmet intention, the agent asks for one way to meet it, or for nothing.
        for parts in product(*([*reasoner.missing_resources(i, given), frozenset()] for i in unmet)):
            if (got := frozenset().union(*parts)) and reasoner.may_promise(given, got):
                yield got

    def promise(self, given: Resources, got: Resources) -> Option:
        claim = Claim(str(conjunction(given)), str(conjunction(got)))
        return Option("promise", claim, f"You can have {claim.formula} if you give me {claim.in_return}.")

    def own_requests(self) -> Iterator[Option]:
        """Ask for the resources that the agent's unmet intentions need, the smallest sets first."""
        reasoner = self.reasoner
        for unmet in (i for i in reasoner.agent.intends if not reasoner.may_accept(i)):
            for wanted in sorted(reasoner.missing_resources(unmet), key=lambda w: (len(w), sorted(w))):
                yield from self.alternatives(wanted)
                yield about("request", conjunction(wanted), "Please give me {}.")

    def alternatives(self, wanted: Resources) -> Iterator[Option]:
        """Ask why the other agent needs these resources, and show it another way to meet that intention."""
        reasoner = self.reasoner
        if not any(conjuncts(refused) & wanted for refused in self.claims("refuse", mine=False)):
            return
        spare = frozenset(r for r in reasoner.holds if self.keeps_intentions(frozenset({r}), wanted))
        # An assertion names an intention only if it was not the answer to a question.
        questions = self.claims("question", mine=True)
        answers = {*questions, *map(negation, questions)}
        for intention in (claim for claim in self.claims("assert", mine=False) if claim not in answers):
            if reasoner.may_challenge(intention) and intention not in self.claims("argue", mine=False):
                yield about("challenge", intention, "How do you mean to reach {}?")
            for means in reasoner.base_with(reasoner.others - wanted | spare).arguments(intention):
                given = means.support & spare
                if reasoner.may_argue(means) and self.keeps_intentions(given, wanted):
                    if self.has_new_premise(means):
                        yield self.volunteer(means, "There is another way to ")
                    if given:
                        yield self.promise(given, wanted)

    def keeps_intentions(self, given: Resources, got: Resources) -> bool:
        """Whether the agent may promise `given`, and still meets every intention that `got` would let it meet."""
        reasoner = self.reasoner
        gains = (i for i in reasoner.agent.intends if reasoner.may_accept(i, reasoner.holds | got))
        return reasoner.may_promise(given, got) and all(
            reasoner.may_accept(i, reasoner.holds - given | got) for i in gains
        )


class PlainTrader(Trader):
    """A trader that names no intention, so the other agent cannot show it another way to meet one."""

    def explanations(self) -> Iterator[Option]:
        return iter(())

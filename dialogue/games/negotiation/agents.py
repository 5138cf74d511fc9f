"""How an agent chooses among the moves that its attitudes allow. It makes the first move that `options` yields."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import chain, product
from math import inf
from typing import NamedTuple

from dialogue.argumentation.arguments import STATUSES, Argument
from dialogue.argumentation.formulas import (
    Formula,
    conjunction,
    conjuncts,
    negation,
    occurrences,
    parse_formula,
)
from dialogue.games.negotiation.attitudes import Reasoner
from dialogue.games.negotiation.performatives import Claim, Exchange, Grounds, Nothing, premises
from dialogue.referee.move import Move
from dialogue.scenario.negotiation import Negotiator, Resources


class Option(NamedTuple):
    """A move without its number. A `reaction` is an answer that is owed, so it may repeat an earlier move."""

    locution: str
    content: Claim | Grounds
    text: str
    reaction: bool = False


def _about(locution: str, formula: Formula, text: str, reaction: bool = False) -> Option:
    return Option(locution, Claim(str(formula)), text.format(formula), reaction)


class _Speaker(ABC):
    """What all four kinds of dialogue share: hearing moves, and answering challenges."""

    state: Exchange

    def __init__(self, agent: Negotiator) -> None:
        self.name, self.reasoner = agent.name, Reasoner(agent)
        self.history: list[Move] = []

    def hear(self, move: Move, state: Exchange) -> None:
        self.history.append(move)

    def update(self, state: Exchange) -> Reasoner:
        """Update the reasoner to this state, and return it. A premise stays usable even after it is retracted."""
        self.state, old = state, self.reasoner
        now = state.argued, state.holds[self.name], state.holds[state.other(self.name)]
        if now != (old.heard, old.holds, old.others):
            self.reasoner = Reasoner(old.agent, *now)
        return self.reasoner

    def speak(self, state: Exchange) -> Move:
        self.update(state)
        last = next((m.id for m in reversed(self.history) if m.text and m.speaker != self.name), None)
        for locution, content, text, reaction in chain(self.justifications(), self.options()):
            if reaction or state.is_new(self.name, locution, content):
                return Move(state.moves + 1, self.name, locution, content, text, last)
        first = not any(move.speaker == self.name for move in self.history)
        return Move(state.moves + 1, self.name, "pass", Nothing(), self.reason_to_pass() if first else "")

    @abstractmethod
    def options(self) -> Iterator[Option]:
        """The moves that the agent would make, best first."""

    def reason_to_pass(self) -> str:
        """The text for a pass on the agent's first turn."""
        return ""

    def said(self, locution: str, *, mine: bool) -> list[Move]:
        """The moves with this locution that this agent made, or else that the other agent made, latest first."""
        moves = (move for move in reversed(self.history) if move.locution == locution)
        return [move for move in moves if (move.speaker == self.name) == mine]

    def claims(self, locution: str, *, mine: bool) -> list[Formula]:
        return [parse_formula(move.content.formula) for move in self.said(locution, mine=mine)]

    def justifications(self) -> Iterator[Option]:
        """The arguments that answer the open challenges to this agent."""
        for claim in sorted(self.state.stores[self.name].challenges):
            if argument := self.reasoner.base_for(claim).best(claim):
                yield self.argue(argument)._replace(reaction=True)

    def argue(self, argument: Argument, lead: str = "") -> Option:
        support = {str(f): self.reasoner.base.strata.get(f, 1) for f in sorted(argument.support)}
        text = f"{lead}{argument}."
        if argument.support == {argument.conclusion}:
            text = f"{lead}I believe {argument.conclusion} (level {argument.level})."
        return Option("argue", Grounds(support, str(argument.conclusion)), text)

    def has_new_premise(self, argument: Argument) -> bool:
        """Whether the argument has a premise that has not been stated, or only less firmly."""
        strata = self.reasoner.base.strata
        return any(strata.get(f, 1) < self.state.argued.get(f, inf) for f in argument.support)


class Debater(_Speaker):
    """An agent in a dialogue about a topic: information-seeking, inquiry or persuasion."""

    @property
    def topic(self) -> Formula:
        return parse_formula(self.state.setting.topic or "true")

    def options(self) -> Iterator[Option]:
        state, reasoner, topic = self.state, self.reasoner, self.topic
        if not self.history:
            if state.setting.kind == "persuasion":
                if reasoner.may_assert(topic):
                    yield _about("assert", topic, "{}.")
            elif reasoner.may_question(topic):
                yield _about("question", topic, "Is it the case that {}?")
        if not self.history or self.history[0].locution == "pass":
            return
        if state.setting.kind == "inquiry" and not any(move.locution == "assert" for move in self.history):
            yield from self.contributions()
            if not state.passed:  # The other agent may have more to add.
                return
        if conclusion(state, self.history) is None:
            for claim in self.other_claims():
                yield from self.responses(claim)
            yield from self.own_position()

    def other_claims(self) -> list[Formula]:
        """The claims that the other agent has asserted and not retracted, latest first."""
        store = self.state.stores[self.state.other(self.name)]
        return [claim for claim in self.claims("assert", mine=False) if claim in store.statements]

    def contributions(self) -> Iterator[Option]:
        """The agent's beliefs that could resolve with the topic, or with a premise that has been stated."""
        public = (self.topic, negation(self.topic), *self.state.argued)
        wanted = {(atom, not sign) for formula in public for atom, sign in occurrences(formula)}
        for belief, stratum in sorted(self.reasoner.agent.beliefs.items(), key=lambda item: item[::-1]):
            argument = Argument(frozenset({belief}), belief, stratum)
            useful = not wanted.isdisjoint(occurrences(belief)) and self.has_new_premise(argument)
            if useful and argument in self.reasoner.base.arguments(belief):
                yield self.argue(argument)

    def responses(self, claim: Formula) -> Iterator[Option]:
        """Respond to the other agent's claim: ask for its grounds, then accept it or object to the grounds."""
        if claim not in self.claims("argue", mine=False) and self.reasoner.may_challenge(claim):
            yield _about("challenge", claim, "Why {}?")
        if self.reasoner.may_accept(claim):
            yield from self.retractions(negation(claim))
            if not self.still_asserts(negation(claim)):
                yield _about("accept", claim, "{}.")
        yield from self.objections()

    def objections(self) -> Iterator[Option]:
        for move in self.said("argue", mine=False):
            support = premises(move.content)
            level = max(support.values(), default=0)
            target = Argument(frozenset(support), parse_formula(move.content.formula), level)
            for objection in filter(self.has_new_premise, self.reasoner.base.objections(target)):
                yield self.argue(objection, "But ")

    def own_position(self) -> Iterator[Option]:
        """Defend or retract the agent's own claim. With no claim, assert the side with the better arguments."""
        reasoner, base, sides = self.reasoner, self.reasoner.base, (self.topic, negation(self.topic))
        for claim in filter(self.still_asserts, sides):
            if base.status(claim) == "rejected" or base.status(negation(claim)) == "acceptable":
                yield from self.retractions(claim)
            yield from self.objections()
            if (argument := base.best(claim)) and self.has_new_premise(argument):
                yield self.argue(argument)
            return
        claim = min(sides, key=lambda side: STATUSES.index(base.status(side)))
        if reasoner.may_assert(claim) and claim not in self.claims("assert", mine=False):
            yield _about("assert", claim, "{}.")
        for claim in self.other_claims():
            if not reasoner.may_accept(claim):
                yield _about("refuse", claim, "I am not persuaded that {}.")

    def still_asserts(self, claim: Formula) -> bool:
        return claim in self.claims("assert", mine=True) and claim not in self.claims("retract", mine=True)

    def retractions(self, claim: Formula) -> Iterator[Option]:
        if self.still_asserts(claim) and self.reasoner.may_retract(claim):
            yield _about("retract", claim, "{}: my argument for it is beaten.")

    def reason_to_pass(self) -> str:
        kind = self.state.setting.kind
        if self.history:
            asked = kind == "information-seeking" and self.history[0].locution == "question"
            return f"I cannot say whether {self.topic}." if asked else ""
        if kind == "persuasion":
            thoughtful = self.reasoner.agent.attitudes.asserts == "thoughtful"
            return f"I have no {'acceptable ' * thoughtful}argument for {self.topic}."
        return f"I have a view on {self.topic} already, so I do not ask."


def conclusion(state: Exchange, moves: Sequence[Move]) -> Formula | None:
    """The side of the topic that one agent has asserted and the other has accepted."""
    accepted = (parse_formula(move.content.formula) for move in moves if move.locution == "accept")
    return next((f for f in accepted if all(f in store.statements for store in state.stores.values())), None)


class Trader(_Speaker):
    """An agent in a negotiation. It gives away what it does not need, but first asks for something in return."""

    def options(self) -> Iterator[Option]:
        state = self.state
        if offer := state.offers[state.other(self.name)]:
            offered, asked = offer
            yield self.verdict(asked, offered)
        yield from self.explanations()
        yield from self.withdrawals()
        for request in sorted(state.stores[self.name].requests):
            for price in self.prices(conjuncts(request)):
                yield self.promise(conjuncts(request), price)
            yield self.verdict(request)
        if not state.stores[state.other(self.name)].requests:
            yield from self.own_requests()

    def verdict(self, asked: Formula, offered: Formula | None = None) -> Option:
        claim = Claim(str(asked), offered and str(offered))
        terms = f"{asked} for {offered}" if offered else asked
        if self.reasoner.may_refuse(conjuncts(asked), conjuncts(offered) if offered else frozenset()):
            return Option("refuse", claim, f"I cannot give {terms}.", reaction=True)
        return Option("accept", claim, f"I give you {terms}.", reaction=True)

    def explanations(self) -> Iterator[Option]:
        """Directly after a refusal, name the intention that the exchange would harm."""
        if self.history and (last := self.history[-1]).locution == "refuse" and last.speaker == self.name:
            claim: Claim = last.content
            got = conjuncts(parse_formula(claim.in_return)) if claim.in_return else frozenset()
            intention = self.reasoner.harmed_intention(conjuncts(parse_formula(claim.formula)), got)
            if intention and self.reasoner.may_assert(intention):
                yield _about("assert", intention, "I intend {}.")

    def withdrawals(self) -> Iterator[Option]:
        """Retract a promise that was refused."""
        for move in self.said("refuse", mine=False)[:1]:
            since = (m for m in self.history[move.id :] if m.speaker == self.name)
            if move.content.in_return and not any(m.locution == "retract" for m in since):
                yield _about("retract", parse_formula(move.content.in_return), "My promise of {}.", True)

    def prices(self, given: Resources) -> Iterator[Resources]:
        """What the agent would take in return: enough to meet intentions without the given resources."""
        reasoner = self.reasoner
        unmet = [i for i in reasoner.agent.intends if not reasoner.may_accept(i, reasoner.holds - given)]
        for parts in product(*([*reasoner.missing_resources(i, given), frozenset()] for i in unmet)):
            if (price := frozenset().union(*parts)) and reasoner.may_promise(given, price):
                yield price

    def promise(self, given: Resources, got: Resources) -> Option:
        claim = Claim(str(conjunction(given)), str(conjunction(got)))
        return Option("promise", claim, f"You can have {claim.formula} if you give me {claim.in_return}.")

    def own_requests(self) -> Iterator[Option]:
        """Ask for the resources that the agent's unmet intentions need, the smallest sets first."""
        reasoner = self.reasoner
        for unmet in (i for i in reasoner.agent.intends if not reasoner.may_accept(i)):
            for wanted in sorted(reasoner.missing_resources(unmet), key=lambda w: (len(w), sorted(w))):
                yield from self.alternatives(wanted)
                yield _about("request", conjunction(wanted), "Please give me {}.")

    def alternatives(self, wanted: Resources) -> Iterator[Option]:
        """Ask why the other agent needs these resources, and show it another way to meet that intention."""
        reasoner = self.reasoner
        if not any(conjuncts(refused) & wanted for refused in self.claims("refuse", mine=False)):
            return
        spare = frozenset(r for r in reasoner.holds if self.keeps_intentions(frozenset({r}), wanted))
        for intention in self.claims("assert", mine=False):
            if reasoner.may_challenge(intention) and intention not in self.claims("argue", mine=False):
                yield _about("challenge", intention, "How do you mean to reach {}?")
            for means in reasoner.base_with(reasoner.others - wanted | spare).arguments(intention):
                given = means.support & spare
                if reasoner.may_argue(means) and self.keeps_intentions(given, wanted):
                    if self.has_new_premise(means):
                        yield self.argue(means, "There is another way to ")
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

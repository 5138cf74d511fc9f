"""An agent that seeks information, inquires or persuades."""

from collections.abc import Iterator, Sequence

from dialogue.argumentation.arguments import Argument
from dialogue.argumentation.formulas import Formula, negation, occurrences, parse_formula
from dialogue.games.negotiation.performatives import Exchange, premises
from dialogue.games.negotiation.speaker import Arguer, Option, about
from dialogue.referee.move import Move


class Debater(Arguer):
    """An agent in a dialogue about a topic: information-seeking, inquiry or persuasion."""

    @property
    def topic(self) -> Formula:
        return parse_formula(self.state.setting.topic or "true")

    def options(self) -> Iterator[Option]:
        state, reasoner, topic = self.state, self.reasoner, self.topic
        if not self.history:
            if state.setting.kind == "persuasion":
                if reasoner.may_assert(topic):
                    yield about("assert", topic, "{}.")
            elif reasoner.may_question(topic):
                yield about("question", topic, "Is it the case that {}?")
        if not self.history or self.history[0].locution == "pass":  # With no opening there is no dialogue.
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
        """The sides of the topic that the other agent has asserted and not retracted, latest first."""
        held = self.other_statements & {self.topic, negation(self.topic)}
        return [claim for claim in self.claims("assert", mine=False) if claim in held]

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
        needs_grounds = claim not in self.claims("argue", mine=False) and not self.still_asserts(claim)
        if needs_grounds and self.reasoner.may_challenge(claim):
            yield about("challenge", claim, "Why {}?")
        if self.reasoner.may_accept(claim):
            yield from self.retractions(negation(claim))
            if not self.still_asserts(negation(claim)):
                yield about("accept", claim, "{}.")
        yield from self.objections()

    def objections(self) -> Iterator[Option]:
        for move in self.said("argue", mine=False):
            support = premises(move.content)
            level = max(support.values(), default=0)
            target = Argument(frozenset(support), parse_formula(move.content.formula), level)
            for objection in filter(self.has_new_premise, self.reasoner.base.objections(target)):
                yield self.volunteer(objection, "But ")

    def own_position(self) -> Iterator[Option]:
        """Defend or retract the agent's own claim. With no claim, assert the side with the better arguments."""
        reasoner, base, sides = self.reasoner, self.reasoner.base, (self.topic, negation(self.topic))
        for claim in filter(self.still_asserts, sides):
            if base.status(claim) == "rejected" or base.status(negation(claim)) == "acceptable":
                yield from self.retractions(claim)
            yield from self.objections()
            if (argument := base.best(claim)) and self.has_new_premise(argument):
                yield self.volunteer(argument)
            return
        claim = reasoner.better_side(self.topic)
        if reasoner.may_assert(claim) and claim not in self.claims("assert", mine=False):
            yield about("assert", claim, "{}.")
        for claim in self.other_claims():
            if not reasoner.may_accept(claim):
                yield about("refuse", claim, "I am not persuaded that {}.")

    def still_asserts(self, claim: Formula) -> bool:
        return claim in self.claims("assert", mine=True) and claim not in self.claims("retract", mine=True)

    def retractions(self, claim: Formula) -> Iterator[Option]:
        if self.still_asserts(claim) and self.reasoner.may_retract(claim):
            yield self.retraction(claim)

    def reason_to_pass(self) -> str:
        kind = self.state.setting.kind
        if self.history:
            asked = kind == "information-seeking" and self.history[0].locution == "question"
            return f"I cannot say whether {self.topic}." if asked else ""
        if kind == "persuasion":
            thoughtful = self.reasoner.agent.asserts == "thoughtful"
            return f"I have no {'acceptable argument' if thoughtful else 'argument'} for {self.topic}."
        return f"I have a view on {self.topic} already, so I do not ask."


def conclusion(state: Exchange, moves: Sequence[Move]) -> Formula | None:
    """The side of the topic that one agent has asserted and the other has accepted."""
    accepted = (parse_formula(move.content.formula) for move in moves if move.locution == "accept")
    return next((f for f in accepted if all(f in store.statements for store in state.stores.values())), None)

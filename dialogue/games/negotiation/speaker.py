"""How an agent chooses among the moves that its attitudes allow. It makes the first move that `options` yields."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import chain
from math import inf
from typing import NamedTuple

from dialogue.argumentation.arguments import Argument
from dialogue.argumentation.formulas import Formula, negation, parse_formula
from dialogue.games.negotiation.attitudes import Reasoner
from dialogue.games.negotiation.performatives import Claim, Exchange, Grounds, Nothing
from dialogue.referee.move import Move
from dialogue.scenario.negotiation import Negotiator


class Option(NamedTuple):
    """A move without its number. A `reaction` is an answer that is owed, so it may repeat an earlier move.

    `volunteered` is the argument that the move presents, if an exam agent may ask questions in its place.
    """

    locution: str
    content: Claim | Grounds | Nothing
    text: str
    reaction: bool = False
    volunteered: Argument | None = None


def about(locution: str, formula: Formula, text: str, reaction: bool = False) -> Option:
    return Option(locution, Claim(str(formula)), text.format(formula), reaction)


class Participant:
    """What an agent keeps of a dialogue under the performatives, whether that is over formulas or over plans."""

    def __init__(self, name: str) -> None:
        self.name, self.history = name, list[Move]()

    def hear(self, move: Move, state: Exchange) -> None:
        self.history.append(move)

    def said(self, *locutions: str, mine: bool) -> list[Move]:
        """The moves with these locutions that this agent made, or else that the other agent made, latest first."""
        moves = (move for move in reversed(self.history) if move.locution in locutions)
        return [move for move in moves if (move.speaker == self.name) == mine]

    def move(self, state: Exchange, option: Option | None) -> Move:
        """The option as a reply to the last thing that the other agent said. With no option, the agent passes."""
        if option is None:
            first = all(move.speaker != self.name for move in self.history)
            return Move(state.moves + 1, self.name, "pass", Nothing(), self.reason_to_pass() if first else "")
        last = next((m.id for m in reversed(self.history) if m.text and m.speaker != self.name), None)
        return Move(state.moves + 1, self.name, option.locution, option.content, option.text, last)

    def reason_to_pass(self) -> str:
        """The text for a pass on the agent's first turn."""
        return ""


class Arguer(Participant, ABC):
    """What all four kinds of dialogue over formulas share: answering challenges and questions."""

    state: Exchange

    def __init__(self, name: str, agent: Negotiator) -> None:
        super().__init__(name)
        self.reasoner = Reasoner(agent)

    def update(self, state: Exchange) -> Reasoner:
        """Update the reasoner to this state, and return it. A premise stays usable even after it is retracted."""
        self.state, old = state, self.reasoner
        now = state.argued, state.holds[self.name], state.holds[state.other(self.name)]
        if now != (old.heard, old.holds, old.others):
            self.reasoner = Reasoner(old.agent, *now)
        return self.reasoner

    def speak(self, state: Exchange) -> Move:
        self.update(state)
        for option in chain(self.justifications(), self.answers(), self.initiatives()):
            locution, content = option.locution, option.content
            if option.reaction or isinstance(content, Nothing) or state.is_new(self.name, locution, content):
                return self.move(state, option)
        return self.move(state, None)

    @abstractmethod
    def options(self) -> Iterator[Option]:
        """The moves that the agent would make, best first."""

    @property
    def other_statements(self) -> frozenset[Formula]:
        return self.state.stores[self.state.other(self.name)].statements

    def claims(self, locution: str, *, mine: bool) -> list[Formula]:
        return [parse_formula(move.content.formula) for move in self.said(locution, mine=mine)]

    def initiatives(self) -> Iterator[Option]:
        """The agent's options. An exam agent first tries to lead the other to each argument by questions.

        If the other then states the whole argument itself, the agent presents it only when it has no other move.
        """
        last_resorts = []
        for option in self.options():
            if (argument := option.volunteered) and self.reasoner.agent.asks == "exam":
                yield from self.leading_questions(argument)
                if not self.unstated(argument):
                    last_resorts.append(option)
                    continue
            yield option
        yield from last_resorts

    def unstated(self, argument: Argument) -> list[Formula]:
        """The premises, and then the conclusion, that the other agent has not stated and might not know."""
        known = {*self.state.argued, *self.reasoner.holds, *self.reasoner.others, argument.conclusion}
        premises = sorted(argument.support - known, key=lambda premise: (len(str(premise)), premise))
        return [step for step in (*premises, argument.conclusion) if step not in self.other_statements]

    def leading_questions(self, argument: Argument) -> Iterator[Option]:
        """The question about the next step of the argument. There is none if the other denies one of its premises."""
        if not any(negation(premise) in self.other_statements for premise in argument.support):
            for step in self.unstated(argument)[:1]:
                lead = "Then is" if step == argument.conclusion else "Is"
                yield about("question", step, lead + " it the case that {}?")

    def answers(self) -> Iterator[Option]:
        """The answer to a question that was just asked, after the opening. The agent first retracts its opposite."""
        last = next((move for move in reversed(self.history[1:]) if move.speaker != self.name), None)
        if not last or last.locution != "question":
            return
        asked, reasoner = parse_formula(last.content.formula), self.reasoner
        answer, stated = reasoner.better_side(asked), self.state.stores[self.name].statements
        if reasoner.may_assert(answer) and reasoner.may_accept(answer):
            if negation(answer) not in stated:
                yield about("assert", answer, "{}.")
            elif reasoner.may_retract(negation(answer)):
                yield self.retraction(negation(answer))
        denial = negation(asked)
        text = f"I still hold {denial}." if denial in stated else f"I cannot say whether {asked}."
        yield Option("pass", Nothing(), text)

    def retraction(self, claim: Formula) -> Option:
        return about("retract", claim, "{}: my argument for it is beaten.")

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

    def volunteer(self, argument: Argument, lead: str = "") -> Option:
        """An argument that nobody asked for."""
        return self.argue(argument, lead)._replace(volunteered=argument)

    def has_new_premise(self, argument: Argument) -> bool:
        """Whether the argument has a premise that has not been stated, or only less firmly."""
        strata = self.reasoner.base.strata
        return any(strata.get(f, 1) < self.state.argued.get(f, inf) for f in argument.support)

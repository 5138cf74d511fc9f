"""The argument graph of a dialogue with the performatives."""

from dataclasses import dataclass, field

from dialogue.argumentation.formulas import Formula, atom, conjunction, conjuncts, negation, parse_formula
from dialogue.games.negotiation.performatives import Exchange, Grounds, premises
from dialogue.referee.graph import ArgumentGraph
from dialogue.referee.move import Move
from dialogue.referee.outcome import GameOutcome

_OFFERS = ("request", "promise")
_NOTHING = conjunction(())


def negotiation_graph(outcome: GameOutcome) -> ArgumentGraph:
    """A challenge, refusal or retraction attacks the statement or offer that it names.

    An argument attacks the challenge that it answers. A conclusion attacks the move that stated its opposite. In a
    negotiation, another way to a goal attacks the argument that rested on the first way, and a deal meets the
    objections to what it gives.
    """
    builder = _Builder()
    for before, move, _ in outcome.record.transitions():
        if hasattr(move.content, "formula"):
            builder.add(move, before)
    return builder.graph


def _formula(move: Move) -> Formula:
    return parse_formula(move.content.formula)


def _support(move: Move) -> list[Formula]:
    return list(premises(move.content)) if isinstance(move.content, Grounds) else []


@dataclass
class _Builder:
    """`said` has the latest move that stated each formula. By move id, `answers` has the challenge that each
    argument answers, and `refused` has the statement or offer that each refusal names.
    """

    graph: ArgumentGraph = field(default_factory=ArgumentGraph)
    said: dict[Formula, Move] = field(default_factory=dict)
    challenged: dict[Formula, Move] = field(default_factory=dict)
    answers: dict[int, Move] = field(default_factory=dict)
    refused: dict[int, Move] = field(default_factory=dict)

    def add(self, move: Move, before: Exchange) -> None:
        """`before` is the state in which the move was made."""
        formula, is_bargaining = _formula(move), before.setting.kind == "negotiation"
        if move.locution in ("challenge", "refuse", "retract") and (target := self.said.get(formula)):
            self.graph.attack(move, target)
            if move.locution == "challenge":
                self.challenged[formula] = move
            elif move.locution == "refuse":
                self.refused[move.id] = target
        elif move.locution in ("assert", "argue", *_OFFERS):
            if is_bargaining and move.locution == "argue" and formula not in self.challenged:
                self._add_other_way(move)
            self._add_statement(move)
        elif move.locution == "accept" and is_bargaining and (offer := self.said.get(formula)):
            self._add_deal(move, offer)

    def _add_statement(self, move: Move) -> None:
        content, formula = move.content, _formula(move)
        self._add_argument(move)
        if isinstance(content, Grounds) and formula in self.challenged:
            self.answers[move.id] = self.challenged.pop(formula)
            self.graph.attack(move, self.answers[move.id])
        if move.locution not in _OFFERS and negation(formula) in self.said:
            self.graph.attack(move, self.said[negation(formula)])
        price = getattr(content, "in_return", None)
        self.said.update(
            dict.fromkeys([*_support(move), parse_formula(price) if price else formula, formula], move)
        )

    def _add_argument(self, move: Move) -> None:
        self.graph.add(move, premises=list(map(str, _support(move))))

    def _add_other_way(self, move: Move) -> None:
        """If the first way was the answer to how the goal is reached, the other way is now that answer."""
        first = self.said.get(_formula(move))
        if first and first.speaker != move.speaker and first.id in self.answers:
            self._add_argument(move)
            self.graph.attack(move, first)
            if _formula(first) == _formula(move):
                self.graph.attack(move, self.answers[first.id])

    def _add_deal(self, acceptance: Move, offer: Move) -> None:
        """The acceptance attacks the objections to what is now given. The offer replaces those that were refused."""
        claim = acceptance.content
        parts = [conjuncts(parse_formula(text)) for text in (claim.formula, claim.in_return) if text]
        scheme = getattr(offer.content, "scheme", None)
        given = {atom(step.action) for step in scheme.steps} if scheme else set().union(*parts)
        # The list is made first, because an attack may add an argument.
        for move in [argument.move for argument in self.graph.arguments.values()]:
            if move.id in self.refused and conjuncts(_formula(move)) - {_NOTHING} <= given:
                self.graph.attack(acceptance, move)
                if self.refused[move.id] is not offer:
                    self.graph.attack(offer, self.refused[move.id])
            elif move.locution in ("assert", "argue"):
                names_goal = scheme and move.locution == "assert" and _formula(move).is_atom
                if names_goal or conjuncts(negation(_formula(move))) <= given:
                    self.graph.attack(acceptance, move)

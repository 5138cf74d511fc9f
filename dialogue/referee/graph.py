"""A dialogue as an argument graph: moves are the arguments, and some attack others."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from dialogue.argumentation.frameworks import Label, grounded_labelling
from dialogue.referee.move import Move


class Node(NamedTuple):
    """The argument of one move. `premises` are the reasons that the move states, if any."""

    move: Move
    text: str
    premises: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return f"m{self.move.id}"


@dataclass
class ArgumentGraph:
    """Arguments by their move's number, and attacks as pairs of attacker and target."""

    arguments: dict[int, Node] = field(default_factory=dict)
    attacks: dict[tuple[int, int], None] = field(default_factory=dict)

    def add(self, move: Move, text: str = "", premises: Sequence[str] = ()) -> None:
        said = text or move.text or move.locution.replace("_", " ")
        self.arguments.setdefault(move.id, Node(move, said, tuple(premises)))

    def attack(self, attacker: Move, target: Move) -> None:
        self.add(target)
        self.add(attacker)
        self.attacks[attacker.id, target.id] = None

    def labels(self) -> dict[int, Label]:
        return grounded_labelling(self.arguments, self.attacks)


def reply_graph(moves: Sequence[Move]) -> ArgumentGraph:
    """The graph that the replies show, in any game. Every move that has a text is an argument.

    An objection attacks the move that it replies to, and the answer to a challenge attacks that challenge.
    """
    graph = ArgumentGraph()
    for move in moves:
        target = moves[move.reply_to - 1] if move.reply_to else None
        answers = target and target.locution == "challenge" and target.speaker != move.speaker
        objects = move.locution.startswith(("challenge", "refuse", "reject", "object", "retract"))
        # A move that both answers and objects, such as a retraction, gives in to the challenge.
        if target and objects != bool(answers):
            graph.attack(move, target)
        elif move.text:
            graph.add(move)
    return graph

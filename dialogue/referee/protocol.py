"""Protocols and the one referee. A protocol is a table of locutions, and the referee only applies that table."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from math import inf
from typing import Any, Generic, TypeVar

from dialogue.referee.move import Context, Move
from dialogue.support.registry import Registry
from dialogue.support.wire import from_json
from planning.errors import PlanmootError, suggestion

SILENT, TIME_IS_UP = "(said nothing in time)", "My time is up."
"""The texts of the moves that a protocol's `silence` and `closing` give."""


@dataclass(frozen=True, kw_only=True)
class State:
    """All that is public after some moves. Each protocol extends it.

    `floor` names the agents who may speak next. The dialogue is over when it is empty.
    """

    context: Context
    floor: tuple[str, ...]
    moves: int = 0


S = TypeVar("S", bound=State)


class Refusal(PlanmootError):
    """A move that the protocol does not allow, with the name of the rule that it breaks."""

    def __init__(self, rule: str, reason: str) -> None:
        super().__init__(rule, reason)
        self.rule, self.reason = rule, reason

    def __str__(self) -> str:
        return f"Refused by the rule {self.rule}: {self.reason}"


@dataclass(frozen=True)
class Rule(Generic[S]):
    """A precondition of a move: its name, a sentence that states it, and a test of the state and the move."""

    name: str
    text: str
    holds: Callable[[S, Move], bool]


def rule(name: str, text: str) -> Callable[[Callable[[S, Move], bool]], Rule[S]]:
    """A decorator that makes a `Rule` from a test. A refusal gives the rule's name and text."""
    return lambda test: Rule(name, text, test)


@dataclass(frozen=True)
class Locution(Generic[S]):
    """A kind of move, with the class of its `content` and the rules that it `requires`.

    `verb` names it in a transcript. `effect` gives the state after the move.
    """

    verb: str
    content: type
    requires: tuple[Rule[S], ...]
    effect: Callable[[S, Move], S]


@dataclass(frozen=True)
class Due:
    """Why the agent has the floor, and the beliefs that it must state or retract."""

    stage: str
    duty: str
    proposal: int | None
    reply_to: int | None
    state: list[str]
    retract: list[str]


@dataclass(frozen=True)
class Protocol(Generic[S]):
    """The public rules of a dialogue, under the `name` that `--rules` takes.

    | `start`   | gives the state before the first move, or raises `UsageError` if the context does not suit |
    | `allowed` | gives the locutions that an agent may use in a state                                       |
    | `silence` | gives the move of an agent that says nothing in time. This move must always be legal       |
    | `wait`    | gives the seconds that an agent in this process has for its move                           |
    | `due`     | tells a client of the server why its agent has the floor                                   |
    | `closing` | gives the move with which the agent that has the floor ends the dialogue for all, as time  |
    |           | is up. A plan that all have accepted is then agreed. None if there is no such move         |
    | `settled` | whether all have accepted some plan                                                        |
    | `quick`   | a small move is always quick to check, so the server needs no thread for it                |
    | `game`    | the name of the game that has these rules. `add_game` sets it                              |
    """

    name: str
    start: Callable[[Context], S]
    locutions: Mapping[str, Locution[S]]
    allowed: Callable[[S, str], tuple[str, ...]]
    silence: Callable[[S, str], Move]
    _: KW_ONLY
    wait: Callable[[S], float] = lambda state: inf
    due: Callable[[S, str], Due | None] = lambda state, agent: None
    closing: Callable[[S, str], Move | None] = lambda state, agent: None
    settled: Callable[[S], bool] = lambda state: False
    quick: bool = False
    game: str = ""

    def requiring(self, rule: Rule[S], *locutions: str, name: str) -> Protocol[S]:
        """A protocol of another name, in which these locutions have one more precondition."""
        stricter = {
            word: replace(self.locution(word), requires=(*self.locution(word).requires, rule))
            for word in locutions
        }
        return replace(self, name=name, locutions={**self.locutions, **stricter})

    def locution(self, word: str) -> Locution[S]:
        if word not in self.locutions:
            raise Refusal(
                "locution", f"{self.name} has no locution {word[:80]}.{suggestion(word, self.locutions)}"
            )
        return self.locutions[word]

    def read_move(self, data: object) -> Move:
        """The move in this JSON, with its content checked. Raises `PlanmootError` if the JSON is not a move."""
        move = from_json(Move, data)
        return replace(move, content=from_json(self.locution(move.locution).content, move.content))


PROTOCOLS: Registry[Protocol[Any]] = Registry("protocol")


def referee(protocol: Protocol[S], state: S, move: Move) -> S:
    """The state after the move. Raises `Refusal` if the move is not legal. The given state never changes."""
    locution = protocol.locution(move.locution)
    if not state.floor:
        raise Refusal("termination", "the dialogue is over.")
    replies_back = move.reply_to is None or 0 <= move.reply_to < move.id
    if move.id != state.moves + 1 or not replies_back:
        raise Refusal(
            "sequence", f"the next move is number {state.moves + 1}, and replies to an earlier one."
        )
    if move.speaker not in state.context.agents:
        raise Refusal("social-context", f"{move.speaker[:80]} is not one of this dialogue's agents.")
    allowed = protocol.allowed(state, move.speaker)
    if not allowed:
        raise Refusal(
            "speaker-order", f"{move.speaker} does not have the floor: {', '.join(state.floor)} has."
        )
    if move.locution not in allowed:
        raise Refusal("combination", f"{move.speaker} may now say only {', '.join(allowed)}.")
    if not isinstance(move.content, locution.content):
        raise Refusal("content", f"{move.locution} carries a {locution.content.__name__}.")
    for required in locution.requires:
        if not required.holds(state, move):
            raise Refusal(required.name, required.text)
    return replace(locution.effect(state, move), moves=move.id)

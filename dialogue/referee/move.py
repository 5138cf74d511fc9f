"""Moves, and the social context in which they are made."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from dialogue.scenario.earlier import Earlier
from dialogue.support.clock import Clock
from dialogue.support.wire import Data, to_json


@dataclass(frozen=True)
class Context(Data):
    """The social context, which all know before anyone speaks: the rules, who takes part, and their rights.

    `values` are the names in the shared vocabulary. `options` are plain JSON for the protocol to interpret. With a
    `clock`, text for people shows times as dates. If the agents meet again, `earlier` is what they had agreed before.
    """

    protocol: str
    agents: tuple[str, ...]
    starter: str
    proposers: tuple[str, ...] = ()
    values: tuple[str, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    clock: Clock | None = None
    earlier: Earlier | None = None


@dataclass(frozen=True)
class Move:
    """One utterance. `content` has the class that the locution asks for, and `text` says the same for people.

    Moves are numbered from 1. `question` is the id of the critical question that the move asks or answers.
    """

    schema_prefix = "protocol"

    id: int
    speaker: str
    locution: str
    content: Any
    text: str = ""
    reply_to: int | None = None
    question: str | None = None

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "reply_to": self.reply_to,
            "speaker": self.speaker,
            "locution": self.locution,
            "question": self.question,
            "text": self.text,
            "content": to_json(self.content),
        }

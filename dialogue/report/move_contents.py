"""All that a move states, for the moves whose text names only some of it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import MISSING, fields, is_dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.terms import Terms
from dialogue.beliefs.wording import claim_clause
from dialogue.questions.scheme import Proposal, ProposedStep
from dialogue.referee.move import Move
from dialogue.support.clock import moment
from planning.model.numbers import approximately

_ABRIDGED = re.compile(r"\d+ more\b|\d+ steps, from ")


class Item(NamedTuple):
    """One thing that a move states. If it is a position on a belief, `about` is the topic.

    A position that the move's text does not tell has an `anchor`, so that a link can lead to it.
    """

    text: str
    about: str = ""
    anchor: str = ""


def contents(move: Move) -> dict[str, list[Item]]:
    """The move's content under the names of its fields. It is empty if the move's text leaves out nothing.

    A question may state the asker's own positions, and its text then names their topics but not the claims.
    """
    found: dict[str, list[Item]] = {}
    is_whole = not _ABRIDGED.search(move.text)
    for index, (name, item) in enumerate(_items("content", move.content)):
        if item.about and (move.locution == "question" or item.about not in move.text):
            item, is_whole = item._replace(anchor=f"move-{move.id}-{index}"), False
        found.setdefault(name.replace("_", " "), []).append(item)
    return {} if is_whole else found


def _items(name: str, value: Any) -> Iterator[tuple[str, Item]]:
    if isinstance(value, Belief):
        yield (name, Item(_words(value), value.about)) if value.claim else ("no belief on", Item(value.about))
    elif isinstance(value, tuple | list) and not all(isinstance(part, int) for part in value):
        for part in value:
            is_large = isinstance(part, Belief) or isinstance(getattr(part, "scheme", None), Proposal)
            yield from _items(name, part) if is_large else [(name, Item(_words(part)))]
    elif is_dataclass(value):
        for field, part in _stated_fields(value):
            yield from _items(field, part)
    elif isinstance(value, Mapping):
        yield from ((name, Item(f"{key}: {_words(part)}")) for key, part in value.items() if part != ())
    else:
        yield name, Item(_words(value))


def _stated_fields(value: Any) -> Iterator[tuple[str, Any]]:
    """The fields that say something to a reader. The vocabulary and the lags are there for the agents."""
    for field in fields(value):
        part = getattr(value, field.name)
        default = field.default if field.default_factory is MISSING else field.default_factory()
        is_technical = isinstance(part, Terms) or field.name in ("lags", "arities", "shared")
        if part != default and not is_technical:
            yield field.name, part


def _words(value: Any) -> str:
    match value:
        case Belief(definition=str(definition)):
            return " ".join(definition.split())
        case Belief():
            return f"{claim_clause(value)} ({value.level}{f': {value.source}' if value.source else ''})"
        case ProposedStep(start, action, duration, by):
            length = "" if duration is None else f" for {approximately(duration)}"
            return f"{action} at {moment(start)}{length}{f', by {by}' if by else ''}"
        case bool():
            return "yes" if value else "no"
        case Fraction():
            return approximately(value)
        case tuple() | list():
            return ", ".join(map(_words, value))
        case _ if is_dataclass(value):
            return "; ".join(
                f"{name.replace('_', ' ')} {_words(part)}" for name, part in _stated_fields(value)
            )
    return str(value)

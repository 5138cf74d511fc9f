"""The bodies of the server's requests and responses. They are the same for every protocol."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rpds import HashTrieMap

from dialogue.referee.move import Context, Move
from dialogue.referee.protocol import Due, Protocol, State


@dataclass(frozen=True)
class Admission:
    """The dialogue and agent that a token belongs to, the dialogue's context, and the seconds allowed for a move."""

    dialogue: str
    agent: str
    context: Context
    timeout: float


@dataclass(frozen=True)
class Opening:
    """A request to open a dialogue."""

    schema_prefix = "server"

    name: str
    context: Context


@dataclass(frozen=True)
class Opened:
    """A new dialogue, with each agent's token. The server cannot show the tokens again."""

    name: str
    tokens: Mapping[str, str]


@dataclass(frozen=True)
class Receipt:
    """The number of a move that the server has saved."""

    id: int


@dataclass(frozen=True)
class Matches:
    """The moves that match a pattern.

    `last` is the last move that was examined: give it as `after` in the next request. `floor` is empty once the
    dialogue is over.
    """

    moves: list[Move]
    last: int
    floor: list[str]


@dataclass(frozen=True)
class Participants:
    """All the agents, those that are in the dialogue now, and those that may speak."""

    agents: tuple[str, ...]
    present: tuple[str, ...]
    floor: tuple[str, ...]


@dataclass(frozen=True)
class LocutionRules:
    """`content` names a schema of this API. `rules` are the preconditions, by name."""

    locution: str
    content: str
    rules: Mapping[str, str]


@dataclass(frozen=True)
class LegalMoves:
    """The locutions that an agent may use now. `id` is the number that the next move must have."""

    id: int
    floor: tuple[str, ...]
    locutions: list[LocutionRules]
    turn: Due | None


@dataclass(frozen=True)
class CriticalQuestion:
    id: str
    layer: int
    category: str
    text: str


@dataclass(frozen=True)
class Catalogue:
    questions: list[CriticalQuestion]
    protocols: Mapping[str, list[LocutionRules]]


@dataclass(frozen=True)
class Refused:
    """The name of the rule that a request broke, and an explanation."""

    rule: str
    detail: str


def schema_name(kind: type) -> str:
    """The name of a class in the API. Games may use the same class name, so a class can have a `schema_prefix`."""
    prefix = getattr(kind, "schema_prefix", kind.__module__.partition(".")[0])
    return f"{prefix}.{kind.__name__}"


def locution_rules(protocol: Protocol[Any], word: str) -> LocutionRules:
    locution = protocol.locutions[word]
    return LocutionRules(word, schema_name(locution.content), {r.name: r.text for r in locution.requires})


def commitments(state: State) -> dict[str, Any]:
    """Each agent's commitment store, if the protocol's state has `commitments` or `stores`."""
    stores = getattr(state, "commitments", None) or getattr(state, "stores", {})
    return {agent: _store_json(store) for agent, store in stores.items()}


def _store_json(store: Any) -> Any:
    if isinstance(store, Mapping | HashTrieMap):
        return dict(sorted((str(about), str(claim)) for about, claim in store.items()))
    return store.as_json() if hasattr(store, "as_json") else sorted(map(str, store))

"""What the server tells of a dialogue's state, whatever the protocol."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rpds import HashTrieMap

from dialogue.referee.move import Context, Move
from dialogue.referee.protocol import Due, Protocol, State


@dataclass(frozen=True)
class Admission:
    """Whose a token is, the context of its dialogue, and the seconds allowed for a move."""

    dialogue: str
    agent: str
    context: Context
    timeout: float


@dataclass(frozen=True)
class Opening:
    schema_prefix = "server"

    name: str
    context: Context


@dataclass(frozen=True)
class Opened:
    """Each agent's token. The server cannot show them again."""

    name: str
    tokens: Mapping[str, str]


@dataclass(frozen=True)
class Receipt:
    id: int


@dataclass(frozen=True)
class Matches:
    """`last` is the last move looked at: ask again with it as `after`. `floor` is empty once the dialogue is over."""

    moves: list[Move]
    last: int
    floor: list[str]


@dataclass(frozen=True)
class Participants:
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
    """`id` is the number that the next move must have."""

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
    """The rule that a request broke, and what that means."""

    rule: str
    detail: str


def schema_name(kind: type) -> str:
    """The name of a class in the API. Games may use the same class name, so a class can have a `schema_prefix`."""
    prefix = "protocol" if kind is Move else getattr(kind, "schema_prefix", kind.__module__.partition(".")[0])
    return f"{prefix}.{kind.__name__}"


def rules_of(protocol: Protocol[Any], word: str) -> LocutionRules:
    locution = protocol.locutions[word]
    return LocutionRules(word, schema_name(locution.content), {r.name: r.text for r in locution.requires})


def participants(state: State) -> Participants:
    agents = state.context.agents
    return Participants(agents, tuple(getattr(state, "present", agents)), state.floor)


def legal_moves(protocol: Protocol[Any], state: State, agent: str) -> LegalMoves:
    words = protocol.allowed(state, agent) if state.floor else ()
    due = protocol.due(state, agent) if agent in state.floor else None
    return LegalMoves(state.moves + 1, state.floor, [rules_of(protocol, word) for word in words], due)


def commitments(state: State) -> dict[str, Any]:
    """Each agent's commitment store, if the protocol's state has `commitments` or `stores`."""
    stores = getattr(state, "commitments", None) or getattr(state, "stores", {})
    return {agent: _plain(store) for agent, store in stores.items()}


def _plain(store: Any) -> Any:
    if isinstance(store, Mapping | HashTrieMap):
        return dict(sorted((str(about), str(claim)) for about, claim in store.items()))
    return store.as_json() if hasattr(store, "as_json") else sorted(map(str, store))

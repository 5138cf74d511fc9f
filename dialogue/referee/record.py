"""The record of a dialogue: its context and its moves. All that is public can be derived from it."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

from dialogue.referee.move import Context, Move
from dialogue.referee.protocol import PROTOCOLS, Protocol, referee
from dialogue.support.wire import from_json, to_json
from planning.errors import InputError, Place, PlanmootError
from planning.files import PathLike, read_json

FORMAT = 1


@dataclass(frozen=True)
class Record:
    """The context of a dialogue, and its moves in order."""

    context: Context
    moves: tuple[Move, ...]

    @property
    def protocol(self) -> Protocol[Any]:
        return PROTOCOLS[self.context.protocol]

    def transitions(self) -> Iterator[tuple[Any, Move, Any]]:
        """Each move between the state before it and the state after it. Raises `Refusal` at an illegal move."""
        protocol = self.protocol
        before = protocol.start(self.context)
        for move in self.moves:
            after = referee(protocol, before, move)
            yield before, move, after
            before = after

    def replay(self) -> Iterator[tuple[Move, Any]]:
        """Each move with the state after it."""
        return ((move, after) for _, move, after in self.transitions())

    def final_state(self) -> Any:
        """The public state after the last move."""
        return reduce(partial(referee, self.protocol), self.moves, self.protocol.start(self.context))

    def as_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "context": to_json(self.context),
            "moves": [m.as_json() for m in self.moves],
        }


def record_text(record: Record, result: Mapping[str, Any] | None = None) -> str:
    """The record as JSON, with the fields of `result` added. Those are for other programs, and are not read back."""
    return json.dumps({**(result or {}), **record.as_json()}, indent=1, default=float) + "\n"


def read_record(path: PathLike) -> Record:
    """The record in a file. The referee replays it, and a record that breaks its protocol is an `InputError`.

    >>> from dialogue import argue, copy_example, read_scenario, write_outcome
    >>> write_outcome(argue(read_scenario(copy_example("study", "."))), "result")
    >>> first = read_record("result/dialogue.json").moves[0]
    >>> first.speaker, first.locution
    ('john', 'open_dialogue')
    """
    file, data = str(path), read_json(path)
    if not isinstance(data, dict) or not isinstance(data.get("moves"), list) or "format" not in data:
        raise InputError(Place(file), "this is not the record of a dialogue, as --out writes it.")
    if data["format"] != FORMAT:
        raise InputError(
            Place(file), f"this release reads records of format {FORMAT}, not {data['format']!r}."
        )
    moves: list[Move] = []
    where = "the context"
    try:
        context = from_json(Context, data.get("context"))
        protocol = PROTOCOLS[context.protocol]
        state = protocol.start(context)
        for number, item in enumerate(data["moves"], 1):
            where = f"move {number}"
            moves.append(protocol.read_move(item))
            state = referee(protocol, state, moves[-1])
    except PlanmootError as error:
        raise InputError(Place(file), f"{where}: {error}") from None
    return Record(context, tuple(moves))

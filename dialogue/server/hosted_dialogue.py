"""One dialogue on the server: its moves so far, the readers that wait for the next move, and the timeout."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any, NamedTuple

from dialogue.referee.move import Context, Move
from dialogue.referee.protocol import PROTOCOLS, Refusal, referee
from dialogue.server.store import StorageError, StoredMove
from planning.errors import PlanmootError

_log = logging.getLogger(__name__)

_LONGEST_TIMEOUT = Fraction(10**7)
_SMALL_MOVE_BYTES = 20_000
_PAGE_BYTES = 4_000_000
"""A response ends with the first move that takes its size past this many bytes."""


class Pattern(NamedTuple):
    """A template for moves. A field that is None matches anything; `content` matches a content that includes it."""

    speaker: str | None = None
    locution: str | None = None
    question: str | None = None
    reply_to: int | None = None
    content: Any = None

    def matches(self, text: str) -> bool:
        wanted = {field: value for field, value in self._asdict().items() if value is not None}
        return not wanted or _includes(json.loads(text), wanted)


def _includes(whole: object, part: object) -> bool:
    """Whether the JSON value `whole` has every key and item of `part`, at every depth.

    >>> _includes({"steps": [1, 2], "fatal": True}, {"steps": [2]}), _includes({"steps": [1]}, {"fatal": True})
    (True, False)
    """
    if isinstance(whole, dict) and isinstance(part, dict):
        return all(key in whole and _includes(whole[key], value) for key, value in part.items())
    if isinstance(whole, list) and isinstance(part, list):
        return all(any(_includes(item, wanted) for item in whole) for wanted in part)
    return whole == part


class HostedDialogue:
    """A dialogue that the server referees. `moves` holds each move as JSON, and `timeout` is in seconds.

    No reader sees a move, and the state does not change, until `save` has written the move to disk.
    """

    def __init__(
        self,
        name: str,
        context: Context,
        moves: Sequence[str],
        save: Callable[[StoredMove], Awaitable[None]],
        timeout: float,
    ) -> None:
        self.name, self.moves, self.timeout, self._save = name, list(moves), timeout, save
        self.protocol = PROTOCOLS[context.protocol]
        self.state = self.protocol.start(context)
        for text in moves:
            self.state = referee(self.protocol, self.state, self.protocol.read_move(json.loads(text)))
        self._lock, self._new_move = asyncio.Lock(), asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None
        self._timeout_task: asyncio.Task[None] | None = None
        self._timer_number, self._closed = 0, False

    async def submit(self, agent: str, data: object, size: int) -> tuple[int, bool]:
        """Check and record a move. Return its number, and whether it is new. A move that is sent again is not new.

        A check may take long enough to delay other dialogues, so it runs in a thread. The exception is a small move
        of a `quick` protocol, for which the thread would cost more than the check.
        """
        async with self._lock:
            if size < _SMALL_MOVE_BYTES and self.protocol.quick:
                move, text, next_state = self._check(agent, data)
            else:
                move, text, next_state = await asyncio.to_thread(self._check, agent, data)
            if next_state is not None:
                await self._record(move, text, next_state)
            return move.id, next_state is not None

    async def read(self, pattern: Pattern, after: int, wait: float) -> tuple[list[str], int]:
        """The matching moves later than `after`, and the number of the last move that was examined.

        If no move matches yet, wait for one for up to `wait` seconds, or until the dialogue is over.
        """
        found: list[str] = []
        with suppress(TimeoutError):
            async with asyncio.timeout(wait):
                while True:
                    size = 0
                    while after < len(self.moves) and size < _PAGE_BYTES:
                        if pattern.matches(self.moves[after]):
                            found.append(self.moves[after])
                            size += len(found[-1])
                        after += 1
                    if found or self._closed or not self.state.floor:
                        break
                    await self._new_move.wait()
        return found, after

    def restart_timer(self) -> None:
        """Give the next speaker the whole timeout. Several speakers at once share the context's `wait`."""
        if self._timer:
            self._timer.cancel()
        # The old timer may have fired already, and be waiting for the lock. The new number makes it do nothing.
        self._timer_number += 1
        if self.state.floor and not self._closed:
            wait = self.state.context.options.get("wait") if len(self.state.floor) > 1 else None
            seconds = float(min(Fraction(wait), _LONGEST_TIMEOUT)) if wait else self.timeout
            self._timer = asyncio.get_running_loop().call_later(seconds, self._on_timeout, self._timer_number)

    def close(self) -> None:
        """Stop the timer, and answer the readers that are waiting."""
        self._closed = True
        self.restart_timer()
        self._new_move.set()

    def _check(self, agent: str, data: object) -> tuple[Move, str, Any]:
        """The move, its JSON and the state after it. The state is None if the move is in the record already."""
        move = self.protocol.read_move(data)
        if move.speaker != agent:
            raise Refusal("identity", f"this token speaks only for {agent}.")
        text = _move_json(move)
        if 0 < move.id <= len(self.moves) and self.moves[move.id - 1] == text:
            return move, text, None
        return move, text, referee(self.protocol, self.state, move)

    async def _record(self, move: Move, text: str, next_state: Any) -> None:
        try:
            await self._save(StoredMove(self.name, move.id, text))
        except StorageError:
            self.restart_timer()  # The server failed, so the speaker gets the whole timeout again.
            raise
        self.moves.append(text)
        others = set(self.state.floor) - {move.speaker}
        self.state = next_state
        if not others or set(next_state.floor) != others:  # Otherwise the others' time keeps running.
            self.restart_timer()
        # Wake the readers that are waiting. Later ones wait for a new event.
        self._new_move.set()
        self._new_move = asyncio.Event()
        if not next_state.floor:
            _log.info("The dialogue %s is over, after %d moves.", self.name, move.id)

    def _on_timeout(self, timer_number: int) -> None:
        # The event loop keeps only a weak reference to a task, so this one is kept here.
        self._timeout_task = asyncio.create_task(self._move_for_silent_agents(timer_number))

    async def _move_for_silent_agents(self, timer_number: int) -> None:
        """Make the protocol's `silence` move for each agent that has not spoken since this timer started."""
        async with self._lock:
            try:
                while self._timer_number == timer_number:
                    move = self.protocol.silence(self.state, self.state.floor[0])
                    _log.info("In %s, %s said nothing in time.", self.name, move.speaker)
                    await self._record(move, _move_json(move), referee(self.protocol, self.state, move))
            except PlanmootError as error:
                _log.error("%s", error)


def _move_json(move: Move) -> str:
    return json.dumps(move.as_json(), separators=(",", ":"), allow_nan=False)

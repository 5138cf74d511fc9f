"""One dialogue on the server: its moves so far, those who wait for the next, and the clock."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any, NamedTuple

from dialogue.referee.move import Context, Move
from dialogue.referee.protocol import PROTOCOLS, Refusal, referee
from dialogue.server.store import StorageError
from planning.errors import PlanmootError

_log = logging.getLogger(__name__)

_FOR_EVER = Fraction(10**7)
_SMALL = 20_000
PAGE = 4_000_000
"""An answer stops at the move that takes it past this many bytes."""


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
    """
    >>> _includes({"steps": [1, 2], "fatal": True}, {"steps": [2]}), _includes({"steps": [1]}, {"fatal": True})
    (True, False)
    """
    if isinstance(whole, dict) and isinstance(part, dict):
        return all(key in whole and _includes(whole[key], value) for key, value in part.items())
    if isinstance(whole, list) and isinstance(part, list):
        return all(any(_includes(item, wanted) for item in whole) for wanted in part)
    return whole == part


class HostedDialogue:
    """Nobody sees a move, and the state does not change, until `keep` has made the move durable."""

    def __init__(
        self,
        name: str,
        context: Context,
        moves: Sequence[str],
        keep: Callable[[str, int, str], Awaitable[None]],
        timeout: float,
    ) -> None:
        self.name, self.moves, self.timeout, self._keep = name, list(moves), timeout, keep
        self.protocol = PROTOCOLS[context.protocol]
        self.state = self.protocol.start(context)
        for text in moves:
            self.state = referee(self.protocol, self.state, self.protocol.read_move(json.loads(text)))
        self._lock, self._news = asyncio.Lock(), asyncio.Event()
        self._clock: asyncio.TimerHandle | None = None
        self._silencing: asyncio.Task[None] | None = None
        self._calls, self._closed = 0, False

    async def say(self, agent: str, data: object, size: int) -> tuple[int, bool]:
        """Check and record a move. Returns its number, and whether it is new: a repeated request is not.

        Checking may take long enough to hold up other dialogues, and so gets a thread. For a small move of a
        `quick` protocol, the thread would cost more than the check.
        """
        async with self._lock:
            if size < _SMALL and self.protocol.quick:
                move, text, after = self._judge(agent, data)
            else:
                move, text, after = await asyncio.to_thread(self._judge, agent, data)
            if after is not None:
                await self._record(move, text, after)
            return move.id, after is not None

    async def read(self, pattern: Pattern, after: int, wait: float) -> tuple[list[str], int]:
        """Matching moves later than `after`, and the number of the last move looked at.

        If there is none yet, wait this many seconds for one, or until the dialogue is over.
        """
        found: list[str] = []
        with suppress(TimeoutError):
            async with asyncio.timeout(wait):
                while True:
                    size = 0
                    while after < len(self.moves) and size < PAGE:
                        if pattern.matches(self.moves[after]):
                            found.append(self.moves[after])
                            size += len(found[-1])
                        after += 1
                    if found or self._closed or not self.state.floor:
                        break
                    await self._news.wait()
        return found, after

    def start_clock(self) -> None:
        """Give the next speaker the whole timeout. Several who are called at once share the context's `wait`."""
        if self._clock:
            self._clock.cancel()
        self._calls += 1
        if self.state.floor and not self._closed:
            wait = self.state.context.options.get("wait") if len(self.state.floor) > 1 else None
            seconds = float(min(Fraction(wait), _FOR_EVER)) if wait else self.timeout
            self._clock = asyncio.get_running_loop().call_later(seconds, self._ring, self._calls)

    def close(self) -> None:
        """Stop the clock, and send away those who wait."""
        self._closed = True
        self.start_clock()
        self._news.set()

    def _judge(self, agent: str, data: object) -> tuple[Move, str, Any]:
        move = self.protocol.read_move(data)
        if move.speaker != agent:
            raise Refusal("identity", f"this token speaks only for {agent}.")
        text = _text(move)
        if 0 < move.id <= len(self.moves) and self.moves[move.id - 1] == text:
            return move, text, None
        return move, text, referee(self.protocol, self.state, move)

    async def _record(self, move: Move, text: str, after: Any) -> None:
        try:
            await self._keep(self.name, move.id, text)
        except StorageError:
            self.start_clock()  # The speaker is not the one who failed.
            raise
        self.moves.append(text)
        still_called = after.floor and set(after.floor) == set(self.state.floor) - {move.speaker}
        self.state = after
        if not still_called:
            self.start_clock()
        self._news.set()
        self._news = asyncio.Event()
        if not after.floor:
            _log.info("The dialogue %s is over, after %d moves.", self.name, move.id)

    def _ring(self, call: int) -> None:
        self._silencing = asyncio.create_task(self._silence(call))

    async def _silence(self, call: int) -> None:
        """Make the protocol's move for silence, for each agent that has not answered this call."""
        async with self._lock:
            try:
                while self._calls == call:
                    move = self.protocol.silence(self.state, self.state.floor[0])
                    _log.info("In %s, %s said nothing in time.", self.name, move.speaker)
                    await self._record(move, _text(move), referee(self.protocol, self.state, move))
            except PlanmootError as error:
                _log.error("%s", error)


def _text(move: Move) -> str:
    return json.dumps(move.as_json(), separators=(",", ":"), allow_nan=False)

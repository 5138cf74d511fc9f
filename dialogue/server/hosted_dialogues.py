"""The dialogues that a server referees: who may ask, the moves so far, the readers that wait, and the timeout."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from time import monotonic
from typing import Any, TypeVar

from dialogue.referee.move import Context, Move
from dialogue.referee.protocol import PROTOCOLS, Refusal, referee
from dialogue.scenario.reader import AGENT_NAME
from dialogue.server.store import StorageError, Store, StoredMove
from dialogue.server.tokens import Credential, selector
from planning.errors import PlanmootError, UsageError

T = TypeVar("T")

_log = logging.getLogger(__name__)

MAX_AGENTS = 1000
_FINISHED_KEPT = 256
"""The number of finished dialogues that stay in memory. Any other is replayed when a request needs it."""
_LONGEST_TIMEOUT = Fraction(10**7)
_SMALL_MOVE_BYTES = 20_000
_PAGE_BYTES = 4_000_000
"""A response ends with the first move that takes its size past this many bytes."""


@dataclass(frozen=True)
class Limits:
    """A move may take `timeout` seconds and have `move_size` bytes. A token may make `rate` requests a second."""

    timeout: float = 300
    move_size: int = 8_000_000
    rate: int = 200


def check_opening(name: str, context: Context) -> None:
    """Raise `UsageError` unless a dialogue can start in this context, and all its names are usable as file names."""
    agents = context.agents
    for word in (name, *agents):
        if not AGENT_NAME.fullmatch(word):
            raise UsageError(f"{word[:80]!r} cannot be a name. Use up to 64 letters, digits, - and _.")
    if len(agents) > MAX_AGENTS or len({agent.casefold() for agent in agents}) < len(agents):
        raise UsageError(f"A dialogue has up to {MAX_AGENTS} agents, whose names differ in more than case.")
    if unknown := sorted({context.starter, *context.proposers} - set(agents)):
        raise UsageError(f"{unknown[0][:80]} is not one of the agents.")
    PROTOCOLS[context.protocol].start(context)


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
        self._timer: asyncio.Task[None] | None = None
        self._closed = False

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

    async def read(self, pattern: dict[str, Any], after: int, wait: float) -> tuple[list[str], int]:
        """The moves later than `after` that include the pattern, and the number of the last move that was examined.

        If no move matches yet, wait for one for up to `wait` seconds, or until the dialogue is over.
        """
        found: list[str] = []
        with suppress(TimeoutError):
            async with asyncio.timeout(wait):
                while True:
                    size = 0
                    while after < len(self.moves) and size < _PAGE_BYTES:
                        if not pattern or _includes(json.loads(self.moves[after]), pattern):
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
            self._timer.cancel()  # This also stops a timer that has run out, and is waiting for the lock.
            self._timer = None
        if self.state.floor and not self._closed:
            wait = self.state.context.options.get("wait") if len(self.state.floor) > 1 else None
            seconds = float(min(Fraction(wait), _LONGEST_TIMEOUT)) if wait else self.timeout
            self._timer = asyncio.create_task(self._move_for_silent_agents(seconds))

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

    async def _move_for_silent_agents(self, seconds: float) -> None:
        """Wait, and then make the protocol's `silence` move for each agent that has not spoken."""
        await asyncio.sleep(seconds)
        async with self._lock:
            try:
                # The move for the last silent agent starts another timer.
                while self._timer is asyncio.current_task():
                    move = self.protocol.silence(self.state, self.state.floor[0])
                    _log.info("In %s, %s said nothing in time.", self.name, move.speaker)
                    await self._record(move, _move_json(move), referee(self.protocol, self.state, move))
            except PlanmootError as error:
                _log.error("%s", error)


def _move_json(move: Move) -> str:
    return json.dumps(move.as_json(), separators=(",", ":"), allow_nan=False)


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


class HostedDialogues:
    """The dialogues of a server. One thread does all the work on the database.

    The moves that arrive while that thread is busy are saved in one transaction, so they wait for the disk once.
    """

    def __init__(self, store: Store, limits: Limits) -> None:
        self.limits, self._store = limits, store
        self._credentials = {credential.selector: credential for credential in store.credentials()}
        self._allowances: dict[str, tuple[float, float]] = {}
        """For each token's selector, the requests that it has left and the time at which they were counted."""
        self._loaded: dict[str, HostedDialogue] = {}
        self._store_thread = ThreadPoolExecutor(1)
        self._batch: list[StoredMove] = []
        self._batch_saved: asyncio.Task[None]
        self._saving = asyncio.Lock()

    def authenticate(self, token: str) -> Credential:
        """The token's credential. Raises `Refusal` if the token is unknown, or has made too many requests."""
        credential = self._credentials.get(selector(token))
        if credential is None or not credential.matches(token):
            raise Refusal(
                "token", "the request needs a token of this server's, as Authorization: Bearer TOKEN."
            )
        # A token bucket: the allowance grows by `rate` each second, and holds at most one second's worth.
        now, rate = monotonic(), self.limits.rate
        left, counted_at = self._allowances.get(credential.selector, (rate, now))
        left = min(rate, left + (now - counted_at) * rate)
        if left < 1:
            raise Refusal("rate", f"a token may make {rate} requests a second.")
        self._allowances[credential.selector] = left - 1, now
        return credential

    async def open(self, name: str, context: Context, tokens: Mapping[str, str]) -> None:
        """Store a new dialogue, with each agent's token. Raises `Refusal` if the name is taken."""
        credentials = [Credential.of(token, name, agent) for agent, token in tokens.items()]
        if not await self._in_store_thread(self._store.open, name, context, credentials):
            raise Refusal("name", f"there is already a dialogue named {name}.")
        self._credentials.update({credential.selector: credential for credential in credentials})

    async def load(self, name: str) -> HostedDialogue:
        """The named dialogue. Its timer starts at the first request, so no agent times out while the server is down."""
        if name in self._loaded:
            return self._loaded[name]
        store = self._store
        context, moves = await self._in_store_thread(lambda: (store.context(name), store.moves(name)))
        assert context is not None, "A credential and its dialogue are stored together."
        try:
            dialogue = await asyncio.to_thread(
                HostedDialogue, name, context, moves, self._save, self.limits.timeout
            )
        except (PlanmootError, ValueError) as error:
            raise Refusal("record", f"the stored record of {name} cannot be replayed. {error}") from None
        for finished in [n for n, other in self._loaded.items() if not other.state.floor][:-_FINISHED_KEPT]:
            del self._loaded[finished]
        # Another request may have loaded the dialogue while this one waited. All must share one object.
        if self._loaded.setdefault(name, dialogue) is dialogue:
            dialogue.restart_timer()
        return self._loaded[name]

    def close(self) -> None:
        for dialogue in self._loaded.values():
            dialogue.close()

    async def _in_store_thread(self, work: Callable[..., T], *arguments: object) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._store_thread, work, *arguments)

    async def _save(self, move: StoredMove) -> None:
        """Queue a move for the next transaction, and wait until it is on disk."""
        if not self._batch:
            self._batch_saved = asyncio.create_task(self._save_batch())
        self._batch.append(move)
        # If this request is cancelled, the other moves of the batch must still be saved.
        await asyncio.shield(self._batch_saved)

    async def _save_batch(self) -> None:
        # The batch grows for as long as the one before it holds the lock.
        async with self._saving:
            batch, self._batch = self._batch, []
            await self._in_store_thread(self._store.append, batch)

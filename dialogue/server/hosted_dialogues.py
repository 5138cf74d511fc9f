"""Many dialogues on one database: who may enter which, how often, and the one writer that they share."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from time import monotonic
from typing import TypeVar

from dialogue.referee.move import Context
from dialogue.referee.protocol import PROTOCOLS, Refusal
from dialogue.scenario.reader import AGENT_NAME
from dialogue.server.hosted_dialogue import HostedDialogue
from dialogue.server.store import StorageError, Store
from dialogue.server.tokens import Credential, selector
from planning.errors import PlanmootError, UsageError

T = TypeVar("T")

_log = logging.getLogger(__name__)

MAX_AGENTS = 1000
_FINISHED_KEPT = 256
"""How many dialogues that are over stay in memory. Any other is replayed when someone asks for it."""


@dataclass(frozen=True)
class Limits:
    """`timeout` is the seconds for a move, `move_size` its bytes, and `rate` each token's requests a second."""

    timeout: float = 300
    move_size: int = 8_000_000
    rate: int = 200


def check_opening(name: str, context: Context) -> None:
    """Raises `UsageError` unless a dialogue can be held in this context, and all its names can be files' names."""
    agents = context.agents
    for word in (name, *agents):
        if not AGENT_NAME.fullmatch(word):
            raise UsageError(f"{word[:80]!r} cannot be a name. Use up to 64 letters, digits, - and _.")
    if len(agents) > MAX_AGENTS or len({agent.casefold() for agent in agents}) < len(agents):
        raise UsageError(f"A dialogue has up to {MAX_AGENTS} agents, whose names differ in more than case.")
    if strangers := sorted({context.starter, *context.proposers} - set(agents)):
        raise UsageError(f"{strangers[0][:80]} is not one of the agents.")
    PROTOCOLS[context.protocol].start(context)


class HostedDialogues:
    """Moves that arrive while the disk is busy share the next transaction, and so the wait for the disk."""

    def __init__(self, store: Store, limits: Limits) -> None:
        self.limits, self._store = limits, store
        self._seats = {seat.selector: seat for seat in store.seats()}
        self._allowances: dict[str, tuple[float, float]] = {}
        self._hosted: dict[str, HostedDialogue] = {}
        self._door = asyncio.Lock()
        self._disk = ThreadPoolExecutor(1)
        self._pending: list[tuple[tuple[str, int, str], asyncio.Future[None]]] = []
        self._writer: asyncio.Task[None] | None = None

    def admit(self, token: str) -> Credential:
        """The token's seat. Raises `Refusal` if it has none, or if it has used up its allowance of requests."""
        seat = self._seats.get(selector(token))
        if seat is None or not seat.admits(token):
            raise Refusal(
                "token", "the request needs a token of this server's, as Authorization: Bearer TOKEN."
            )
        now, rate = monotonic(), self.limits.rate
        left, since = self._allowances.get(seat.selector, (rate, now))
        left = min(rate, left + (now - since) * rate)
        if left < 1:
            raise Refusal("rate", f"a token may make {rate} requests a second.")
        self._allowances[seat.selector] = left - 1, now
        return seat

    async def open(self, name: str, context: Context, tokens: Mapping[str, str]) -> None:
        seats = [Credential.of(token, name, agent) for agent, token in tokens.items()]
        async with self._door:
            if await self._stored(lambda: self._store.context(name)):
                raise Refusal("name", f"there is already a dialogue named {name}.")
            await self._stored(lambda: self._store.open(name, context, seats))
        self._seats.update({seat.selector: seat for seat in seats})

    async def hosted(self, name: str) -> HostedDialogue:
        """Its clock starts with the first visit, so that nobody times out while the server is down."""
        if name in self._hosted:
            return self._hosted[name]
        context, moves = await self._stored(lambda: (self._store.context(name), self._store.moves(name)))
        assert context is not None, "A seat and its dialogue are stored together."
        try:
            hosted = await asyncio.to_thread(
                HostedDialogue, name, context, moves, self._keep, self.limits.timeout
            )
        except (PlanmootError, ValueError) as error:
            raise Refusal("record", f"the stored record of {name} cannot be replayed. {error}") from None
        for finished in [n for n, other in self._hosted.items() if not other.state.floor][:-_FINISHED_KEPT]:
            del self._hosted[finished]
        if self._hosted.setdefault(name, hosted) is hosted:
            hosted.start_clock()
        return self._hosted[name]

    def close(self) -> None:
        for hosted in self._hosted.values():
            hosted.close()

    async def _stored(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._disk, work)

    async def _keep(self, name: str, number: int, text: str) -> None:
        kept: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._pending.append(((name, number, text), kept))
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write())
        await kept

    async def _write(self) -> None:
        loop = asyncio.get_running_loop()
        while self._pending:
            batch, self._pending = dict(self._pending), []
            try:
                await loop.run_in_executor(self._disk, self._store.append, list(batch))
            except StorageError as error:
                _log.error("%s", error)
                for kept in batch.values():
                    kept.set_exception(error)
            else:
                for kept in batch.values():
                    kept.set_result(None)

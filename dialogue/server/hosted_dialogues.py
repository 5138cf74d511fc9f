"""All the dialogues in one database: checking tokens and request rates, loading dialogues, and saving moves."""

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
from dialogue.server.store import StorageError, Store, StoredMove
from dialogue.server.tokens import Credential, selector
from planning.errors import PlanmootError, UsageError

T = TypeVar("T")

_log = logging.getLogger(__name__)

MAX_AGENTS = 1000
_FINISHED_KEPT = 256
"""The number of finished dialogues that stay in memory. Any other is replayed when a request needs it."""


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
        self._opening_lock = asyncio.Lock()
        self._store_thread = ThreadPoolExecutor(1)
        self._pending: list[tuple[StoredMove, asyncio.Future[None]]] = []
        self._writer: asyncio.Task[None] | None = None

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
        async with self._opening_lock:
            if await self._in_store_thread(self._store.context, name):
                raise Refusal("name", f"there is already a dialogue named {name}.")
            await self._in_store_thread(self._store.open, name, context, credentials)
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
        saved: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._pending.append((move, saved))
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write_pending())
        await saved

    async def _write_pending(self) -> None:
        while self._pending:
            batch, self._pending = dict(self._pending), []
            try:
                await self._in_store_thread(self._store.append, list(batch))
            except StorageError as error:
                _log.error("%s", error)
                for saved in batch.values():
                    saved.set_exception(error)
            else:
                for saved in batch.values():
                    saved.set_result(None)

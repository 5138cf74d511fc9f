"""The client with which an agent takes part in a dialogue. It does not trust the server, and checks each move."""

import logging
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from time import monotonic, sleep
from typing import Any, TypeVar, cast

import httpx

from dialogue.referee.loop import Speaker
from dialogue.referee.move import Context, Move
from dialogue.referee.protocol import PROTOCOLS, Refusal, referee
from dialogue.referee.record import Record
from dialogue.server.hosted_dialogues import check_opening
from dialogue.server.versions import MISREAD, UNNAMED, VERSION, VERSION_HEADER, mismatch
from dialogue.server.views import Admission, Receipt, Refused
from dialogue.support.wire import from_json
from planning.errors import OutOfTime, PlanmootError, UsageError
from planning.files import PathLike
from planning.limits import ANSWER, TimeLimit, paused
from planning.words import printable

T = TypeVar("T")

_log = logging.getLogger(__name__)

_WAIT_SECONDS = 20
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


class PeerError(PlanmootError):
    """The server, or another agent, sent something that this agent cannot use."""


@dataclass(frozen=True)
class _Moves:
    """The part of `Matches` that the client reads. The moves are still JSON, since only their protocol parses them."""

    moves: list[Any]


class Connection:
    """One agent's connection to a server. A request that gets no answer is repeated for `patience` seconds.

    `ca` is a certificate to trust in place of the system's.
    """

    def __init__(self, url: str, token: str, *, patience: float, ca: PathLike | None = None) -> None:
        self.url, self.patience = url.rstrip("/"), patience
        self.mismatch = ""
        """A sentence that names both versions, once the server has turned out to have another."""
        try:
            address = httpx.URL(self.url)
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host or (address.port or 0) > 65535:
            raise UsageError(f"{url} is not a server's URL, such as http://127.0.0.1:8765.")
        if address.scheme == "http" and address.host not in _LOOPBACK:
            _log.warning(
                "Without https, anyone on the way to %s can read the token and the moves.", address.host
            )
        try:
            trust = ssl.create_default_context(cafile=ca) if ca or address.scheme == "https" else False
        except OSError as error:
            raise UsageError(f"Cannot read the certificate {ca}: {error.strerror}.") from None
        try:
            self._http = httpx.Client(
                base_url=f"{self.url}/v1",
                headers={"Authorization": f"Bearer {token}", VERSION_HEADER: VERSION},
                verify=trust,
                timeout=httpx.Timeout(_WAIT_SECONDS + 20, connect=5),
                # A proxy cannot reach this machine's own server, and must not see the token.
                trust_env=address.host not in _LOOPBACK,
            )
        except (ImportError, ValueError, httpx.InvalidURL) as error:
            raise UsageError(
                f"The proxy that ALL_PROXY, HTTP_PROXY or HTTPS_PROXY names cannot be used: {str(error).rstrip('.')}."
            ) from None

    def close(self) -> None:
        self._http.close()

    def admission(self) -> Admission:
        """Ask the server which dialogue and agent the token belongs to."""
        admission = self._request(Admission, "GET", "/seat")
        with _as_peer_error("The server's dialogue cannot be held here", self):
            check_opening(admission.dialogue, admission.context)
        return admission

    def moves(self, dialogue: str, after: int, *, wait: bool) -> list[Any]:
        """The moves later than `after`, as JSON. With `wait`, the server waits a while if there are none yet."""
        query = {"after": after, "wait": _WAIT_SECONDS if wait else 0}
        return self._request(_Moves, "GET", f"/dialogues/{dialogue}/moves", params=query).moves

    def submit(self, dialogue: str, move: Move) -> None:
        """Send a move, and return when the server has saved it. Raises `Refusal` if the server refuses the move."""
        self._request(Receipt, "POST", f"/dialogues/{dialogue}/moves", json=move.as_json())

    @paused()
    def _request(self, kind: type[T], method: str, path: str, **request: Any) -> T:
        """Repeat a request until it is answered. The time spent waiting does not count toward a time limit."""
        first_failure, pause = None, 0.02
        while True:
            try:
                response = self._http.request(method, path, **request)
                return self._parse_response(kind, response)
            except (Refusal, PeerError) as error:
                # A server's failure (5xx) or its limit on the rate (429) may pass, so those are tried again.
                if (status := response.status_code) < 500 and status != 429:
                    raise
                reason = (
                    error.reason if isinstance(error, Refusal) else f"The answer had the status {status}."
                )
            except httpx.RequestError as error:
                if "CERTIFICATE_VERIFY_FAILED" in str(error):
                    raise UsageError(
                        f"The certificate of {self.url} is not trusted, or is for another name. See --ca."
                    ) from None
                reason = f"{printable(str(error)).rstrip('.') or type(error).__name__}."
            if first_failure is None:
                first_failure = monotonic()
                _log.warning("%s: %s Trying again for %g s.", self.url, reason, self.patience)
            if monotonic() - first_failure >= self.patience:
                raise OutOfTime(f"Gave up on {self.url}. {reason} Run the same command again to resume.")
            sleep(pause := min(2 * pause, 1))

    def _parse_response(self, kind: type[T], response: httpx.Response) -> T:
        version = response.headers.get(VERSION_HEADER)
        try:
            answer = from_json(kind if response.is_success else Refused, response.json())
        except (PlanmootError, ValueError, RecursionError) as error:
            raise PeerError(self._unreadable(response, version, error)) from None
        self.mismatch = mismatch(agent=VERSION, server=version or UNNAMED)
        if response.is_success:
            return cast(T, answer)
        assert isinstance(answer, Refused)
        rule = printable(answer.rule[:80])
        reason = printable(answer.detail[:500]).removeprefix(f"Refused by the rule {rule}: ")
        # A server that names its version has added the sentence itself.
        raise Refusal(rule, reason + ("" if version or rule not in MISREAD else self.mismatch))

    def _unreadable(self, response: httpx.Response, version: str | None, error: Exception) -> str:
        """Why an answer makes no sense. With no `version`, it may be the answer of a proxy."""
        status = response.status_code
        if version:
            cause = str(error) if isinstance(error, PlanmootError) else "It is not JSON."
            text = f"The answer of {self.url} cannot be read (status {status}). {cause[:300]}"
            return printable(text + mismatch(agent=VERSION, server=version))
        if status == 413:
            return (
                f"A proxy in front of {self.url} refuses a move of {len(response.request.content):,} bytes as too "
                "large (status 413). Ask the host to raise the proxy's limit, and run the same command again."
            )
        return (
            f"{self.url} does not answer as a planmoot server (status {status}). This is planmoot {VERSION}."
        )


def take_part(
    connection: Connection,
    admission: Admission,
    speaker: Speaker,
    *,
    own_context: Context | None = None,
    limit: TimeLimit | None = None,
    heard: Callable[[Move], object] = lambda move: None,
) -> tuple[Record, Any]:
    """Make one agent's moves, under any protocol, until the dialogue is over. Return the record and the final state.

    The speaker first hears every earlier move, so this also resumes a dialogue. If `own_context` is given, it
    replaces the server's context in each state that the speaker sees. `heard` is called with each move.

    The `limit` stops only the agent's thinking. It then closes the dialogue if the protocol lets it, and still reads
    the record to its end. So the record decides the outcome, and all agents have the same one.
    """
    name, agent, context = admission.dialogue, admission.agent, admission.context
    own_context = own_context or context
    protocol = PROTOCOLS[context.protocol]
    state = protocol.start(context)
    moves: list[Move] = []
    refusal, submitted = None, False
    while state.floor:
        # Catch up with the record. This agent's own moves come back this way too.
        has_floor = agent in state.floor
        new_moves = connection.moves(name, len(moves), wait=not has_floor)
        for data in new_moves:
            with _as_peer_error(f"The server's move {len(moves) + 1} breaks the protocol", connection):
                move, before = protocol.read_move(data), state
                state = referee(protocol, state, move)
            if move.text and agent in before.floor and move == protocol.silence(before, agent):
                _log.warning(
                    "%s said nothing in time, so the server made move %d for it.", move.speaker, move.id
                )
            with _as_peer_error(f"{agent} cannot take in move {move.id}, by {move.speaker}", connection):
                if hasattr(speaker, "hear"):
                    speaker.hear(move, replace(state, context=own_context))
            moves.append(move)
            heard(move)
        if new_moves or not has_floor:
            refusal, submitted = None, False
            continue
        if submitted:
            # If the move had been too late, or made before a restart, there would be new moves to read.
            raise refusal or PeerError("The server acknowledged a move, and does not have it.")
        # The record is up to date and this agent has the floor, so it speaks.
        what = f"{agent} cannot answer move {len(moves)}" if moves else "Cannot open"
        try:
            with limit.with_grace(ANSWER) if limit else nullcontext(), _as_peer_error(what, connection):
                move = speaker.speak(replace(state, context=own_context))
        except OutOfTime:
            if (closing := protocol.closing(state, agent)) is None:
                raise
            move = closing
        submitted = True
        try:
            connection.submit(name, move)
        except Refusal as error:
            # The move may only have come too late. The next reading of the record shows whether it did.
            refusal = error
    return Record(context, tuple(moves)), state


@contextmanager
def _as_peer_error(what: str, connection: Connection) -> Iterator[None]:
    """Turn an error in the block into a `PeerError` whose message begins with `what`.

    A move can follow every rule and still make no sense in this agent's model, so any error may occur.
    """
    try:
        yield
    except OutOfTime:
        raise
    except Exception as error:
        _log.debug("%s", what, exc_info=True)
        cause = str(error) if isinstance(error, PlanmootError) else f"{error!r}."
        raise PeerError(printable(f"{what}: {cause}"[:1000]) + connection.mismatch) from error

"""Running a server: its socket, its first dialogue, and the files of tokens."""

import socket
import ssl
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path

from dialogue.referee.game import game_of
from dialogue.referee.move import Context
from dialogue.scenario.model import Scenario
from dialogue.scenario.negotiation import Negotiation
from dialogue.server.extra import server_extra
from dialogue.server.hosted_dialogues import HostedDialogues, Limits, check_opening
from dialogue.server.store import Store
from dialogue.server.tokens import Credential, check_token_file, new_token, read_token, selector, write_token
from planning.errors import InputError, UsageError
from planning.files import PathLike

HOST_KEY = "host.key"


def serve(
    db: PathLike,
    tokens: PathLike,
    among: Scenario | Negotiation | Sequence[str] | None = None,
    *,
    name: str = "main",
    starter: str | None = None,
    rules: str | None = None,
    host: str = "127.0.0.1",
    port: int = 8765,
    certificate: PathLike | None = None,
    key: PathLike | None = None,
    timeout: float = Limits.timeout,
    max_move_size: int = Limits.move_size,
    rate: int = Limits.rate,
    ready: Callable[[str, int], None] = lambda url, moves: None,
) -> None:
    """Referee the dialogues in a database until interrupted.

    The dialogue of this `name` is opened `among` these agents, unless it is there already, and each one's token is
    written to the folder `tokens`. `ready` is called with the URL, and the number of moves that the dialogue has.
    """
    with server_extra():
        from dialogue.server.web import WebServer
    context = None if among is None else context_among(among, starter, rules)
    if context:
        check_opening(name, context)
    if certificate:
        _check_certificate(certificate, key)
    for file in (HOST_KEY, *(f"{agent}.token" for agent in (context.agents if context else ()))):
        check_token_file(Path(tokens, file))
    with _listener(host, port) as listener, closing(Store(db)) as store:
        if context:
            _open(store, name, context, Path(tokens))
        if not _holder(store, Path(tokens, HOST_KEY)):
            write_token(Path(tokens, HOST_KEY), token := new_token())
            store.reseat(Credential.of(token))
        web = WebServer(HostedDialogues(store, Limits(timeout, max_move_size, rate)), certificate, key)
        address = f"[{host}]" if ":" in host else host
        with suppress(KeyboardInterrupt):
            ready(
                f"http{'s' * bool(certificate)}://{address}:{listener.getsockname()[1]}",
                len(store.moves(name)),
            )
            web.run([listener])


def context_among(
    among: Scenario | Negotiation | Sequence[str], starter: str | None, rules: str | None
) -> Context:
    """The context of a new dialogue. This is all that the server learns from a scenario. Bare names may all propose."""
    if not isinstance(among, Scenario | Negotiation):
        among = Scenario(tuple(among), tuple(among), ())
    if len(among.agents) < 2:
        raise UsageError("A dialogue needs two or more agents.")
    rules = rules or ("performatives" if isinstance(among, Negotiation) else "fair")
    return game_of(rules).context(among, rules, starter)


def _listener(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise UsageError(
            f"Cannot listen on {host} port {port}: {str(error.strerror).split(' (')[0].lower()}."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio sets it only on its own sockets.
    return listener


def _check_certificate(certificate: PathLike, key: PathLike | None) -> None:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key)
    except OSError as error:
        cause = "they are not a matching pair in PEM" if isinstance(error, ssl.SSLError) else error.strerror
        raise UsageError(f"Cannot use the certificate {certificate} and its key: {cause}.") from None


def _open(store: Store, name: str, context: Context, folder: Path) -> None:
    """The tokens are written first, so that no crash leaves a dialogue that nobody can enter."""
    if stored := store.context(name):
        if stored != context:
            raise UsageError(
                f"{store.path} has a dialogue named {name} with other agents or rules. "
                "Give --name to open another, or neither --agents nor --scenario to resume it."
            )
        return
    files = {agent: folder / f"{agent}.token" for agent in context.agents}
    for file in files.values():
        if seat := _holder(store, file):
            raise UsageError(f"{file} is still the token for {seat.dialogue}. Give --tokens another folder.")
    tokens = {agent: new_token() for agent in files}
    for agent, file in files.items():
        write_token(file, tokens[agent])
    store.open(name, context, (Credential.of(token, name, agent) for agent, token in tokens.items()))


def _holder(store: Store, file: Path) -> Credential | None:
    try:
        token = read_token(file)
    except InputError:
        return None
    return next((s for s in store.seats() if s.selector == selector(token) and s.admits(token)), None)

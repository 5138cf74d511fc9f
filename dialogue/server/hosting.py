"""Running a server: its socket, its first dialogue, and the token files."""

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
from dialogue.server.tokens import Credential, check_token_file, new_token, read_token, write_token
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

    If `among` is given and the database has no dialogue of this `name`, that dialogue is opened among these agents.
    Each agent's token is written to the folder `tokens`. When the server listens, `ready` is called with its URL and
    the number of moves that the dialogue has. The example interrupts the server at that point.

    >>> def stop(url, moves):
    ...     print(url.startswith("http://127.0.0.1:"), moves)
    ...     raise KeyboardInterrupt
    >>> serve("moot.db", "tokens", ["john", "paul"], port=0, ready=stop)
    True 0
    >>> sorted(file.name for file in Path("tokens").iterdir())
    ['host.key', 'john.token', 'paul.token']
    """
    with server_extra():
        from dialogue.server.app import WebServer
    context = None if among is None else context_among(among, starter, rules)
    if context:
        check_opening(name, context)
    if certificate:
        _check_certificate(certificate, key)
    for file in (HOST_KEY, *(f"{agent}.token" for agent in (context.agents if context else ()))):
        check_token_file(Path(tokens, file))
    with _listen(host, port) as listener, closing(Store(db)) as store:
        if context:
            _open_or_resume(store, name, context, Path(tokens))
        if not _credential_in(store, Path(tokens, HOST_KEY)):  # A new database, or a key that was lost.
            write_token(Path(tokens, HOST_KEY), token := new_token())
            store.replace_credential(Credential.of(token))
        web = WebServer(HostedDialogues(store, Limits(timeout, max_move_size, rate)), certificate, key)
        address = f"[{host}]" if ":" in host else host
        url = f"{'https' if certificate else 'http'}://{address}:{listener.getsockname()[1]}"
        with suppress(KeyboardInterrupt):
            ready(url, len(store.moves(name)))
            web.run([listener])


def context_among(
    among: Scenario | Negotiation | Sequence[str], starter: str | None, rules: str | None
) -> Context:
    """The context of a new dialogue, which is all that the server learns from a scenario.

    If only names are given, every agent may propose.
    """
    if not isinstance(among, Scenario | Negotiation):
        among = Scenario(tuple(among), tuple(among), ())
    if len(among.agents) < 2:
        raise UsageError("A dialogue needs two or more agents.")
    rules = rules or ("performatives" if isinstance(among, Negotiation) else among.rules)
    return game_of(rules).context(among, rules, starter)


def _listen(host: str, port: int) -> socket.socket:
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


def _open_or_resume(store: Store, name: str, context: Context, folder: Path) -> None:
    """Store a new dialogue and write its tokens, or check that the stored dialogue has this context.

    The tokens are written first, so that a crash cannot leave a dialogue without tokens.
    """
    if stored := store.context(name):
        if stored != context:
            raise UsageError(
                f"{store.path} has a dialogue named {name} with other agents or rules. "
                "Give --name to open another, or neither --agents nor --scenario to resume it."
            )
        return
    files = {agent: folder / f"{agent}.token" for agent in context.agents}
    for file in files.values():
        if credential := _credential_in(store, file):
            raise UsageError(
                f"{file} is still the token for {credential.dialogue}. Give --tokens another folder."
            )
    tokens = {agent: new_token() for agent in files}
    for agent, file in files.items():
        write_token(file, tokens[agent])
    store.open(name, context, (Credential.of(token, name, agent) for agent, token in tokens.items()))


def _credential_in(store: Store, file: Path) -> Credential | None:
    """The stored credential of the token in a file, or None if the file has no token that the store knows."""
    try:
        token = read_token(file)
    except InputError:
        return None
    return next((credential for credential in store.credentials() if credential.matches(token)), None)

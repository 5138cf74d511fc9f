"""One agent of a scenario in a dialogue on a server."""

import logging
from collections.abc import Callable, Sequence
from contextlib import closing

from dialogue.games.negotiation.outcome import opener
from dialogue.games.negotiation.reader import Negotiation
from dialogue.games.plan.agents.human import Console
from dialogue.referee.move import Move
from dialogue.scenario.model import Scenario
from dialogue.server.extra import server_extra
from dialogue.server.roles import AnyOutcome, role_in
from dialogue.support.search import Search
from planning.errors import UsageError
from planning.files import PathLike
from planning.words import printable

_log = logging.getLogger(__name__)


def join(
    url: str,
    scenario: Scenario | Negotiation,
    agent: str,
    token: str,
    *,
    strategy: str | None = None,
    time_limit: float = 60,
    seed: int = 0,
    engines: Sequence[str] = (),
    console: Console | None = None,
    ca: PathLike | None = None,
    patience: float = 120,
    heard: Callable[[Move], object] = lambda move: None,
) -> AnyOutcome:
    """Take part as one agent, or resume, under whatever rules the server has. With a `console`, a person plays.

    The time limit counts this agent's own time, and not the time that it waits. The outcome is that of `argue`,
    `team` or `negotiate`, with this agent's model alone. `heard` is called with each move.
    """
    with server_extra():
        from dialogue.server.client import Connection, take_part
    opener(tuple(scenario.agents), agent)
    with closing(Connection(url, token, ca=ca, patience=patience)) as connection:
        admission = connection.admission()
        if admission.agent != agent:
            raise UsageError(printable(f"This token is {admission.agent[:80]}'s, not {agent}'s."))
        if (
            admission.timeout < time_limit
            and isinstance(scenario, Scenario)
            and scenario.party(agent).library
        ):
            _log.warning(
                "The server waits only %g s for a move, which a search may outlast.", admission.timeout
            )
        with Search(time_limit, seed, engines) as search, search.limit:
            role = role_in(admission.context, scenario, agent, search, strategy, console)
            record, state = take_part(connection, admission, role.speaker, heard=heard)
            return role.outcome(record, state)

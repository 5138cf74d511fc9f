"""Running one agent of a scenario in a dialogue on a server."""

import logging
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from fractions import Fraction

from dialogue.referee.game import agents_for, game_of, known_agent, outcome_among
from dialogue.referee.loop import Console
from dialogue.referee.move import Context, Move
from dialogue.referee.outcome import GameOutcome
from dialogue.scenario.model import Scenario
from dialogue.scenario.negotiation import Negotiation
from dialogue.server.extra import server_extra
from dialogue.support.clock import showing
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
    deadline: Fraction | float | None = None,
    ca: PathLike | None = None,
    patience: float = 120,
    heard: Callable[[Move], object] = lambda move: None,
) -> GameOutcome:
    """Take part as one agent in a server's dialogue, under the server's rules. An interrupted dialogue is resumed.

    With a `console`, a person plays the agent. The time limit counts this agent's own time, and not the time that it
    waits. `heard` is called with each move. The result is the outcome that `argue`, `team` or `negotiate` would
    give, except that it holds only this agent's model. A `deadline` is as in `argue`. If
    several parties give one, the earliest counts.

    The server and the agents usually run on different machines. In this example they share one.

    >>> import subprocess, sys
    >>> from concurrent.futures import ThreadPoolExecutor
    >>> from pathlib import Path
    >>> from dialogue import copy_example, read_scenario
    >>> scenario = read_scenario(copy_example("study", "."))
    >>> command = "serve --agents john,paul --db moot.db --tokens tokens --port 0".split()
    >>> server = subprocess.Popen([Path(sys.executable).with_name("planmoot"), *command], stdout=subprocess.PIPE)
    >>> url = server.stdout.readline().decode().removeprefix("Serving ").strip()
    >>> def take_part_as(agent):
    ...     return join(url, scenario, agent, Path(f"tokens/{agent}.token").read_text().strip())
    >>> with ThreadPoolExecutor() as pool:
    ...     [(outcome.plan.name, list(outcome.models)) for outcome in pool.map(take_part_as, ["john", "paul"])]
    [('plan 5', ['john']), ('plan 5', ['paul'])]
    >>> server.terminate()
    >>> _ = server.communicate()
    """
    with server_extra():
        from dialogue.server.client import Connection, take_part
    known_agent(scenario.agents, agent)
    with closing(Connection(url, token, ca=ca, patience=patience)) as connection:
        admission = connection.admission()
        if admission.agent != agent:
            raise UsageError(printable(f"This token is {admission.agent[:80]}'s, not {agent}'s."))
        rules = admission.context.protocol
        if isinstance(scenario, Scenario) and scenario.shared and not game_of(rules).discreet:
            raise UsageError(
                f"The server has the {rules} rules, under which {agent} would say more than [shared] lists. "
                "Start it with --scenario, or with --rules handover."
            )
        short_timeout = admission.timeout < time_limit
        if short_timeout and isinstance(scenario, Scenario) and scenario.party(agent).library:
            _log.warning(
                "The server waits only %g s for a move, which a search may outlast.", admission.timeout
            )
        context, humans = admission.context, console and {agent: console}
        with Search(time_limit, seed, engines) as search, search.limit:
            agents = agents_for(
                context, scenario, [agent], search, strategy=strategy, humans=humans, deadline=deadline
            )
            search.limit.hand_over()
            own = _own_context(context, scenario, agent) if isinstance(scenario, Scenario) else None
            clock = own.clock if own else None
            with showing(clock):
                record, state = take_part(
                    connection, admission, agents[agent], own_context=own, limit=search.limit, heard=heard
                )
            earlier = scenario.earlier if isinstance(scenario, Scenario) else None
            record = replace(record, context=replace(context, clock=clock, earlier=earlier))
            return outcome_among(scenario, record, state, agents)


def _own_context(context: Context, scenario: Scenario, agent: str) -> Context:
    """The server's context, with the values, the clock and the right to propose from the agent's own scenario.

    A server that was given only names knows none of them. The agent needs them to move as it would in one process.
    """
    proposers = tuple(name for name in context.proposers if name != agent or name in scenario.proposers)
    return replace(
        context,
        proposers=proposers,
        values=context.values or scenario.values,
        clock=scenario.clock or context.clock,
    )

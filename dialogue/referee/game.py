"""The one registration of a game. The commands, the server and the report know a game only through it."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from dialogue.display.report import Report
from dialogue.questions.scheme import Proposal, proposals_in
from dialogue.referee.graph import ArgumentGraph, reply_graph
from dialogue.referee.loop import Speaker, converse
from dialogue.referee.move import Context, Move
from dialogue.referee.outcome import GameOutcome
from dialogue.referee.protocol import PROTOCOLS, Protocol, State
from dialogue.referee.record import Record
from dialogue.referee.report import report_of
from dialogue.referee.summary import summary
from dialogue.referee.transcript import transcript
from dialogue.scenario.model import Scenario
from dialogue.scenario.negotiation import Negotiation
from dialogue.support.registry import Registry
from dialogue.support.search import Search
from planning.errors import UsageError, suggestion

Outcome = TypeVar("Outcome", bound=GameOutcome)


@dataclass(frozen=True)
class Setup:
    """What a game needs in order to make its agents.

    `names` are the agents that run in this process: all of them, or only one under `join`. `search` is their
    planner. `options` has those of the game's options that the user gave.
    """

    context: Context
    scenario: Any
    names: Sequence[str]
    search: Search
    options: Mapping[str, Any]


def known_agent(agents: Collection[str], name: str | None) -> str:
    """The name, or the first agent if there is no name. Raises `UsageError` if no agent has the name."""
    if name is not None and name not in agents:
        raise UsageError(f"There is no agent {name}.{suggestion(name, agents)}")
    return name or next(iter(agents))


def scenario_context(scenario: Scenario | Negotiation, rules: str, starter: str | None) -> Context:
    """The context of a dialogue among all the agents of a scenario."""
    if not isinstance(scenario, Scenario):
        raise UsageError(f"The {rules} rules are for a scenario of PDDL models, not a file of formulas.")
    # A server's scenario may have the agents' names and no parties.
    agents, clock, earlier = scenario.agents, scenario.clock, scenario.earlier
    first = scenario.party(starter).name if starter and scenario.parties else known_agent(agents, starter)
    return Context(rules, agents, first, scenario.proposers, scenario.values, clock=clock, earlier=earlier)


def _plain_outcome(record: Record, state: State, agents: Mapping[str, Speaker]) -> GameOutcome:
    return GameOutcome(record)


def _plain_report(outcome: GameOutcome) -> Report:
    """A game with no outcome of its own has no notion of agreement, so its page gives no verdict."""
    report = report_of(outcome)
    if type(outcome) is GameOutcome and not outcome.to_speak:
        return replace(report, headline="The dialogue has ended", agreed=None)
    return report


def _stated_proposals(outcome: GameOutcome) -> Iterable[tuple[Move, Proposal]]:
    return ((move, proposal) for move in outcome.record.moves for proposal in proposals_in(move.content))


@dataclass(frozen=True, kw_only=True)
class Game(Generic[Outcome]):
    """A kind of dialogue. Only `name`, `protocols` and `agents` have no default.

    | `protocols`  | its sets of rules                                                                          |
    | `agents`     | makes the agents that a `Setup` names                                                      |
    | `outcome`    | makes the outcome from the record, the final state and the agents. For a report there are  |
    |              | no agents                                                                                  |
    | `transcript` | the text of a record. The commands print it, and then the `summary` of the outcome         |
    | `report`     | the content of the HTML page. `graph` is the argument graph, there and in exports          |
    | `own_report` | the content of an agent's private page, if it has one                                      |
    | `proposals`  | each proposal with its move, for the export of their transition systems                    |
    | `discreet`   | its agents say only what the scenario's `[shared]` table lists                             |
    | `reads`      | the class of its input. `context` makes the context from an input, the rules and a starter |
    | `command`    | the command that holds this game in one process                                            |
    | `options`    | the names of the options that its agents take. `strategies` are the values of `strategy`   |
    """

    name: str
    protocols: Sequence[Protocol[Any]]
    agents: Callable[[Setup], Mapping[str, Speaker]]
    outcome: Callable[[Record, Any, Mapping[str, Any]], Outcome | GameOutcome] = _plain_outcome
    transcript: Callable[[Record], str] = transcript
    summary: Callable[[Outcome], str] = summary
    report: Callable[[Outcome], Report] = _plain_report
    graph: Callable[[Outcome], ArgumentGraph] = lambda outcome: reply_graph(outcome.record.moves)
    own_report: Callable[[Outcome, str], Report | None] = lambda outcome, agent: None
    proposals: Callable[[Outcome], Iterable[tuple[Move, Proposal]]] = _stated_proposals
    discreet: bool = False
    reads: type = Scenario
    context: Callable[[Any, str, str | None], Context] = scenario_context
    command: str = "argue"
    options: Collection[str] = ()
    strategies: Collection[str] = ()


GAMES: Registry[Game[Any]] = Registry("game")


def add_game(game: Game[Outcome]) -> Game[Outcome]:
    """Register a game and its protocols. docs/extending.md has a whole game in one file.

    >>> from dataclasses import replace
    >>> from dialogue import PROTOCOLS
    >>> from dialogue.support.registry import Registry
    >>> with Registry.restoring():  # As `plugged_in` does, to forget the game afterwards.
    ...     rules = replace(PROTOCOLS["fair"], name="by-hand")
    ...     game = add_game(Game(name="manual", protocols=[rules], agents=lambda setup: {}))
    ...     PROTOCOLS["by-hand"].game
    'manual'
    """
    GAMES.add(game.name, game)
    for protocol in game.protocols:
        PROTOCOLS.add(protocol.name, replace(protocol, game=game.name))
    return game


def game_of(rules: str) -> Game[Any]:
    """The game that has the protocol of this name."""
    if not (name := PROTOCOLS[rules].game):
        raise UsageError(f"The {rules} rules belong to no game. Register them with add_game.")
    return GAMES[name]


def argued_game(rules: str) -> Game[Any]:
    """The game of these rules, if `argue` and `experiment` can hold it. Raises `UsageError` if not."""
    if (game := game_of(rules)).command != "argue":
        raise UsageError(f"{rules} is not a set of rules for arguing about plans.")
    return game


def outcome_of(record: Record) -> GameOutcome:
    """What a record alone shows of its outcome. Raises `Refusal` if the record breaks its protocol."""
    return outcome_among(None, record, record.final_state(), {})


def agents_for(
    context: Context, scenario: object, names: Sequence[str], search: Search, **options: Any
) -> Mapping[str, Speaker]:
    """These agents, as the context's game makes them. An option that is None, false or empty is not given."""
    rules = context.protocol
    given = {name: value for name, value in options.items() if value or (value == 0 and value is not False)}
    game = game_of(rules)
    unknown = given.keys() - set(game.options)
    if "deadline" in unknown:
        raise UsageError(
            f"--deadline is for the handover rules. Under the {rules} rules, give an agent a norm."
        )
    if unknown & {"humans", "strategy"}:
        option = "--human" if "humans" in unknown else "--strategy"
        raise UsageError(f"{option} is for other rules, not the {rules} rules.")
    if unknown:
        raise UsageError(f"The {rules} rules take no option {min(unknown)}.")
    if not isinstance(scenario, game.reads):
        kind = "a scenario of PDDL models" if isinstance(scenario, Scenario) else "a file of formulas"
        raise UsageError(f"The {rules} rules are not for {kind}.")
    return game.agents(Setup(context, scenario, names, search, given))


def play(
    scenario: Scenario | Negotiation,
    rules: str,
    *,
    starter: str | None = None,
    time_limit: float = 60,
    seed: int = 0,
    engines: Sequence[str] = (),
    **options: Any,
) -> GameOutcome:
    """Hold a dialogue under any registered rules, and return the outcome of their game.

    The time limit is in seconds. The `options` go to the game's agents.

    >>> from dialogue import copy_example, read_scenario
    >>> scenario = read_scenario(copy_example("study", "."))
    >>> play(scenario, "classic", strategy="s1").plan.name
    'p6'
    """
    game = game_of(rules)
    context = game.context(scenario, rules, starter)
    with Search(time_limit, seed, engines) as search:
        with search.limit:
            agents = agents_for(context, scenario, context.agents, search, **options)
        record, state = converse(context, agents, search.limit)
    return outcome_among(scenario, record, state, agents)


def outcome_among(
    scenario: Scenario | Negotiation | None, record: Record, state: State, agents: Mapping[str, Speaker]
) -> GameOutcome:
    """The outcome of a dialogue that ended in this state. The `agents` ran in this process, from the `scenario`."""
    outcome: GameOutcome = game_of(record.context.protocol).outcome(record, state, agents)
    return replace(outcome, to_speak=state.floor, local_agents=tuple(agents), scenario=scenario)

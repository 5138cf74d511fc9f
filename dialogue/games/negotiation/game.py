"""The registration of negotiation with formulas, and `negotiate`, which runs it."""

from collections.abc import Mapping
from math import inf
from typing import cast

from dialogue.argumentation.conflicts import TOO_TANGLED
from dialogue.games.negotiation.debater import Debater, conclusion
from dialogue.games.negotiation.graph import negotiation_graph
from dialogue.games.negotiation.outcome import NegotiationOutcome
from dialogue.games.negotiation.performatives import PERFORMATIVES, Exchange, Setting
from dialogue.games.negotiation.report import negotiation_report
from dialogue.games.negotiation.trader import PlainTrader, Trader
from dialogue.referee.game import Game, Setup, add_game, known_agent, play
from dialogue.referee.move import Context
from dialogue.referee.record import Record
from dialogue.scenario.model import Scenario
from dialogue.scenario.negotiation import Negotiation
from dialogue.support.wire import to_json
from planning.errors import UsageError
from planning.limits import TimeLimit


def negotiate(
    negotiation: Negotiation, *, starter: str | None = None, plain: bool = False, time_limit: float = 60
) -> NegotiationOutcome:
    """Run the dialogue. The first agent opens, unless `starter` names the other. Raises `OutOfTime`.

    With `plain`, the agents of a negotiation only exchange proposals, and give no reasons.

    >>> from dialogue import copy_example, read_negotiation
    >>> barter = read_negotiation(copy_example("barter", "."))
    >>> negotiate(barter).agreed, negotiate(barter, plain=True).agreed
    (True, False)
    """
    if plain and negotiation.kind != "negotiation":
        raise UsageError(f"Plain proposals are for a negotiation, not for {negotiation.kind}.")
    with TimeLimit(time_limit, message=TOO_TANGLED):
        outcome = play(negotiation, PERFORMATIVES.name, starter=starter, time_limit=inf, plain=plain)
    return cast(NegotiationOutcome, outcome)


def _context(negotiation: Negotiation | Scenario, rules: str, starter: str | None) -> Context:
    if not isinstance(negotiation, Negotiation):
        raise UsageError("The performatives need a negotiation file. For a scenario, the rules are deals.")
    agents, topic = negotiation.agents, negotiation.topic
    holds = {name: tuple(sorted(map(str, set(agent.holds)))) for name, agent in agents.items() if agent.holds}
    setting = to_json(Setting(negotiation.kind, topic and str(topic), holds))
    return Context(rules, tuple(agents), known_agent(agents, starter), options=setting)


def _agents(setup: Setup) -> dict[str, Debater | Trader]:
    trader = PlainTrader if "plain" in setup.options else Trader
    kind = Debater if setup.context.options.get("topic") else trader
    return {name: kind(name, setup.scenario.agents[name]) for name in setup.names}


def _outcome(record: Record, state: Exchange, agents: Mapping[str, Debater | Trader]) -> NegotiationOutcome:
    reasoners = {name: agent.update(state) for name, agent in agents.items()}
    intentions = {name: {aim: r.may_accept(aim) for aim in r.agent.intends} for name, r in reasoners.items()}
    shared = conclusion(state, record.moves) if state.setting.topic else None
    return NegotiationOutcome(record, state, shared, intentions)


add_game(
    Game(
        name="negotiation",
        protocols=(PERFORMATIVES,),
        agents=_agents,
        outcome=_outcome,
        report=negotiation_report,
        graph=negotiation_graph,
        reads=Negotiation,
        context=_context,
        command="negotiate",
        options=("plain",),
    )
)

"""The registration of the handover dialogue as a game."""

from dataclasses import replace
from math import inf

from dialogue.games.handover.agents.agent import PartyAgent
from dialogue.games.handover.agents.resuming import ResumingAgent
from dialogue.games.handover.graph import handover_graph, handover_proposals
from dialogue.games.handover.outcome import HandoverOutcome
from dialogue.games.handover.protocol.rules import HANDOVER
from dialogue.games.handover.report import handover_report, own_report
from dialogue.games.handover.transcript import transcript
from dialogue.games.plan.agents.strategies import STRATEGIES
from dialogue.referee.game import Game, Setup, add_game, scenario_context
from dialogue.referee.move import Context
from dialogue.scenario.model import Scenario
from planning.errors import UsageError
from planning.model.numbers import exact


def _context(scenario: Scenario, rules: str, starter: str | None) -> Context:
    """Values are private, so their names are left out."""
    return replace(scenario_context(scenario, rules, starter), values=())


def _agents(setup: Setup) -> dict[str, PartyAgent]:
    """A party's own scenario says what is shared. A server has no say in that."""
    scenario: Scenario = setup.scenario
    if scenario.shared is None:
        raise UsageError(
            "The handover rules need a [shared] table in the scenario, to say what the parties may tell."
        )
    is_remote = len(setup.names) < len(setup.context.agents)
    parties = map(scenario.party, setup.names)
    strategy, deadline = setup.options.get("strategy"), setup.options.get("deadline")
    if strategy:
        STRATEGIES[strategy]  # This raises if there is no such strategy.
    if deadline is not None and not 0 <= deadline < inf:
        raise UsageError(f"A deadline is a time of 0 or more, not {deadline}.")
    options = is_remote, strategy, None if deadline is None else exact(deadline), scenario.money
    return {
        p.name: (ResumingAgent if p.running else PartyAgent)(p, scenario.shared, setup.search, *options)
        for p in parties
    }


add_game(
    Game(
        name="handover",
        protocols=(HANDOVER,),
        agents=_agents,
        outcome=HandoverOutcome,
        transcript=transcript,
        report=handover_report,
        own_report=own_report,
        graph=handover_graph,
        proposals=handover_proposals,
        context=_context,
        discreet=True,
        options=("strategy", "deadline"),
        strategies=STRATEGIES,
    )
)

"""The social context of a new dialogue: all that the server learns from a scenario."""

from collections.abc import Sequence
from dataclasses import replace

from dialogue.games.negotiation.outcome import negotiation_context, opener
from dialogue.games.negotiation.performatives import PERFORMATIVES
from dialogue.games.negotiation.reader import Negotiation
from dialogue.games.team.game import team_context
from dialogue.games.team.state import Team
from dialogue.referee.move import Context
from dialogue.referee.protocol import PROTOCOLS
from dialogue.scenario.model import Scenario
from planning.errors import UsageError


def context_among(
    among: Scenario | Negotiation | Sequence[str], starter: str | None, rules: str | None
) -> Context:
    """The context that `argue`, `team` or `negotiate` would have. Bare names may all propose."""
    if isinstance(among, Negotiation):
        if rules not in (None, PERFORMATIVES.name):
            raise UsageError(f"The {rules} rules are for a scenario of PDDL models, not a file of formulas.")
        return negotiation_context(among, starter)
    if rules == PERFORMATIVES.name:
        raise UsageError("The performatives need a negotiation file. For a scenario, the rules are deals.")
    scenario = among if isinstance(among, Scenario) else Scenario(tuple(among), tuple(among), ())
    if len(scenario.agents) < 2:
        raise UsageError("A dialogue needs two or more agents.")
    first = opener(scenario.agents, starter)
    context = Context(rules or "fair", scenario.agents, first, scenario.proposers, scenario.values)
    if isinstance(PROTOCOLS[context.protocol].start(context), Team):
        led = team_context(scenario)
        return replace(context, starter=starter or led.starter, options=led.options)
    return context

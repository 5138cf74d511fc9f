"""The agent that plays one side of each kind of dialogue, and the outcome that it alone can give."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

from dialogue.games.negotiation.agents import Debater, Trader, conclusion
from dialogue.games.negotiation.attitudes import Negotiator
from dialogue.games.negotiation.deals.dealer import Dealer
from dialogue.games.negotiation.deals.outcome import Deal
from dialogue.games.negotiation.deals.protocol import Bargain
from dialogue.games.negotiation.outcome import NegotiationOutcome
from dialogue.games.negotiation.performatives import Exchange
from dialogue.games.negotiation.reader import Negotiation
from dialogue.games.plan.agents.agent import Agent
from dialogue.games.plan.agents.human import Console, Human
from dialogue.games.plan.outcome import Outcome, final_models
from dialogue.games.plan.protocol.state import PlanState
from dialogue.games.team.game import members_of
from dialogue.games.team.outcome import TeamOutcome
from dialogue.games.team.state import Team
from dialogue.referee.move import Context, Move
from dialogue.referee.protocol import PROTOCOLS
from dialogue.referee.record import Record, Speaker
from dialogue.scenario.model import Scenario
from dialogue.support.search import Search
from planning.errors import UsageError

AnyOutcome: TypeAlias = Outcome | Deal | NegotiationOutcome


class Role(NamedTuple):
    """`outcome` takes the record and the final state."""

    speaker: Speaker[Any]
    outcome: Callable[[Record, Any], AnyOutcome]


def role_in(
    context: Context,
    side: Scenario | Negotiation,
    name: str,
    search: Search,
    strategy: str | None,
    console: Console | None,
) -> Role:
    start = PROTOCOLS[context.protocol].start(context)
    if (console or strategy) and not isinstance(start, PlanState):
        raise UsageError(
            f"--human and --strategy are for arguing about plans, not the {context.protocol} rules."
        )
    if isinstance(side, Negotiation):
        if type(start) is not Exchange:
            raise UsageError(f"The server's {context.protocol} rules are not for a file of formulas.")
        return _negotiator(side.agents[name], start)
    if isinstance(start, PlanState):
        agent = Agent(side.party(name), search, strategy, start.rules)
        return Role(
            _Briefed(Human(agent, console) if console else agent, context, side, name),
            lambda record, game: Outcome(record, game, final_models(record, {name: agent.belief_state})),
        )
    if isinstance(start, Team):
        member = members_of(side, search)[name]
        return Role(
            _Briefed(member, context, side, name),
            lambda record, team: TeamOutcome.of(record, team, {name: member.model.at(team)}),
        )
    if isinstance(start, Bargain):
        dealer = Dealer(side.party(name), search)
        return Role(
            _Briefed(dealer, context, side, name),
            lambda record, state: Deal.of(record, state, {name: dealer}),
        )
    raise UsageError(f"The server's {context.protocol} rules are not for a scenario of PDDL models.")


class _Briefed:
    """A server that was given only names knows neither the scenario's values nor who may not propose.

    The agent sees each state with these added from its own scenario, and so moves as it would under `argue`.
    """

    def __init__(self, speaker: Speaker[Any], context: Context, scenario: Scenario, agent: str) -> None:
        proposers = tuple(name for name in context.proposers if name != agent or name in scenario.proposers)
        self._context = replace(context, proposers=proposers, values=context.values or scenario.values)
        self._speaker = speaker

    def hear(self, move: Move, state: Any) -> None:
        self._speaker.hear(move, replace(state, context=self._context))

    def speak(self, state: Any) -> Move:
        return self._speaker.speak(replace(state, context=self._context))


def _negotiator(agent: Negotiator, start: Exchange) -> Role:
    speaker = (Debater if start.setting.topic else Trader)(agent)

    def outcome(record: Record, state: Exchange) -> NegotiationOutcome:
        reasoner = speaker.attend(state)
        met = {intention: reasoner.may_accept(intention) for intention in agent.intends}
        shared = conclusion(state, record.moves) if state.setting.topic else None
        return NegotiationOutcome(record, state, shared, {agent.name: met})

    return Role(speaker, outcome)

"""The registration of negotiation over steps, and `bargain`, which runs it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast

from dialogue.games.negotiation.deals.dealer import MAX_BIDS, Dealer
from dialogue.games.negotiation.deals.outcome import Deal
from dialogue.games.negotiation.deals.protocol import DEALS, Bargain
from dialogue.games.negotiation.deals.report import deal_report
from dialogue.games.negotiation.graph import negotiation_graph
from dialogue.referee.game import Game, Setup, add_game, play
from dialogue.referee.record import Record
from dialogue.scenario.model import Scenario
from planning.errors import UsageError


def bargain(
    scenario: Scenario,
    *,
    starter: str | None = None,
    plain: bool = False,
    time_limit: float = 60,
    seed: int = 0,
    engines: Sequence[str] = (),
) -> Deal:
    """Let two agents look for one plan that reaches the goals of both, without pooling those goals.

    With `plain`, the agents only exchange proposals, and give no reasons.

    >>> from dialogue import copy_example, read_scenario
    >>> bargain(read_scenario(copy_example("deal", "."))).agreed
    True
    """
    if (count := len(scenario.agents)) != 2:
        raise UsageError(f"A negotiation is between two agents, not {count}. Use argue for more.")
    scenario = replace(scenario, values=())  # The agents keep their values to themselves.
    deal = play(
        scenario, DEALS.name, starter=starter, time_limit=time_limit, seed=seed, engines=engines, plain=plain
    )
    return cast(Deal, deal)


def _dealers(setup: Setup) -> dict[str, Dealer]:
    plain = "plain" in setup.options
    return {name: Dealer(setup.scenario.party(name), setup.search, plain=plain) for name in setup.names}


def _outcome(record: Record, state: Bargain, dealers: Mapping[str, Dealer]) -> Deal:
    limited = bool(state.floor) or len(state.tried) >= MAX_BIDS or any(d.cut_short for d in dealers.values())
    return Deal(record, state, {name: dealer.belief_state for name, dealer in dealers.items()}, limited)


add_game(
    Game(
        name="deals",
        protocols=(DEALS,),
        agents=_dealers,
        outcome=_outcome,
        report=deal_report,
        graph=negotiation_graph,
        command="negotiate",
        options=("plain",),
    )
)

"""The registration of the team game, and `deliberate`, which runs it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast

from dialogue.games.team.locutions import TEAM
from dialogue.games.team.member import Member
from dialogue.games.team.member_model import MemberModel
from dialogue.games.team.outcome import TeamOutcome
from dialogue.games.team.report import team_graph, team_report, transcript
from dialogue.games.team.state import Procedure, Team
from dialogue.referee.game import Game, Setup, add_game, play, scenario_context
from dialogue.referee.move import Context
from dialogue.referee.record import Record
from dialogue.scenario.model import Party, Scenario
from dialogue.support.wire import to_json


def deliberate(
    scenario: Scenario, *, time_limit: float = 60, seed: int = 0, engines: Sequence[str] = ()
) -> TeamOutcome:
    """Let the scenario's agents, as a team with a leader, vote on a social plan and commit to it.

    After `time_limit` seconds, the members go on with the plans that they have. If the scenario has events, the
    outcome is the one after the last event.

    >>> from dialogue import copy_example, read_scenario
    >>> deliberate(read_scenario(copy_example("bakery", "."))).reason
    'The team is committed to allocation 1.'
    """
    return cast(TeamOutcome, play(scenario, TEAM.name, time_limit=time_limit, seed=seed, engines=engines))


def _context(scenario: Scenario, rules: str, starter: str | None) -> Context:
    """The starter is the leader."""
    context, config = scenario_context(scenario, rules, starter), scenario.team
    options = to_json(Procedure(config.rule, config.weights, config.wait))
    return replace(context, starter=starter or config.leader or context.starter, options=options)


def _members(setup: Setup) -> dict[str, Member]:
    """Make the members. Those that differ only in their names and in what they perform share one model."""
    kinds: list[tuple[tuple[Party, tuple[str, ...]], MemberModel]] = []
    scenario, members = setup.scenario, {}
    for name in setup.names:
        party = scenario.party(name)
        kind = replace(party, name="", performs=None), scenario.team.divisions.get(name, ())
        model = next((shared for other, shared in reversed(kinds) if other == kind), None)
        if model is None:
            kinds.append((kind, model := MemberModel(kind[0], setup.search, kind[1])))
        members[name] = Member(party, scenario.team, model)
    return members


def _outcome(record: Record, team: Team, members: Mapping[str, Member]) -> TeamOutcome:
    return TeamOutcome(record, team, {name: member.model.at(team) for name, member in members.items()})


add_game(
    Game(
        name="team",
        protocols=(TEAM,),
        agents=_members,
        outcome=_outcome,
        transcript=transcript,
        report=team_report,
        graph=team_graph,
        context=_context,
        command="team",
    )
)

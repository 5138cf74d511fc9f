"""Holding a team's deliberations among the agents of a scenario."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from time import monotonic

from dialogue.games.team.content import Procedure
from dialogue.games.team.locutions import TEAM
from dialogue.games.team.member import Member
from dialogue.games.team.member_model import MemberModel
from dialogue.games.team.outcome import TeamOutcome
from dialogue.games.team.state import Duty, Team
from dialogue.referee.move import Context
from dialogue.referee.protocol import referee
from dialogue.referee.record import Record, Speaker
from dialogue.scenario.model import Party, Scenario
from dialogue.support.search import Search
from dialogue.support.wire import to_json
from planning.errors import OutOfTime
from planning.limits import TimeLimit


def deliberate(
    scenario: Scenario, *, time_limit: float = 60, seed: int = 0, engines: Sequence[str] = ()
) -> TeamOutcome:
    """Let the scenario's agents, as a led team, vote their way to a social plan and commit to it.

    At the time limit, in seconds, they go on with the plans that they have. If the scenario has events, the
    outcome is that after the last of them.
    """
    with Search(time_limit, seed, engines) as search:
        members = members_of(scenario, search)
        record, team = sitting(team_context(scenario), members, search.limit)
    if team.floor:
        reason = "The deliberations were stopped before their end."
        team = replace(team, commitment=None, pledges={}, out_of_time=True, reason=reason)
    return TeamOutcome.of(record, team, {name: m.model.at(team) for name, m in members.items()})


def team_context(scenario: Scenario) -> Context:
    config = scenario.team
    options = to_json(Procedure(config.rule, config.weights, config.wait))
    leader = config.leader or scenario.agents[0]
    return Context(TEAM.name, scenario.agents, leader, scenario.proposers, scenario.values, options)


def members_of(scenario: Scenario, search: Search) -> dict[str, Member]:
    """A member for each party that was read. Those that differ only in name and in what they perform are alike."""
    kinds: list[tuple[tuple[Party, tuple[str, ...]], MemberModel]] = []
    members = {}
    for name, party in scenario.parties.items():
        kind = replace(party, name="", performs=None), scenario.team.divisions.get(name, ())
        model = next((shared for other, shared in reversed(kinds) if other == kind), None)
        if model is None:
            kinds.append((kind, model := MemberModel(kind[0], search, kind[1])))
        members[name] = Member(party, scenario.team, model)
    return members


def sitting(
    context: Context, members: Mapping[str, Speaker[Team]], limit: TimeLimit | None = None
) -> tuple[Record, Team]:
    """Run a team in this process. An answer that takes longer than the leader waits is silence.

    Members read all that was said from the state, so no move is broadcast and the work is linear in their number.
    If the `limit` stops it, the record is unfinished.
    """
    team, moves = TEAM.start(context), []
    try:
        with limit or nullcontext():
            while team.floor:
                name, began = team.floor[0], monotonic()
                move = members[name].speak(team)
                if team.duty is Duty.ANSWER and monotonic() - began > team.procedure.wait:
                    move = TEAM.silence(team, name)
                moves.append(move)
                team = referee(TEAM, team, move)
    except OutOfTime:
        if limit is None or limit.left:
            raise
    return Record(context, tuple(moves[: team.moves])), team

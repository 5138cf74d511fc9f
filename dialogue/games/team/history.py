"""What happened to each candidate of a team's deliberations, and the argument graph that follows from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from dialogue.games.team.content import Announcement
from dialogue.games.team.outcome import TeamOutcome
from dialogue.games.team.persuasion import Persuasion
from dialogue.games.team.state import Count, Motion, Team, TeamDuty, Tiers
from dialogue.referee.graph import ArgumentGraph
from dialogue.referee.move import Move
from dialogue.referee.record import Record


class Vote(NamedTuple):
    """A vote, with the move that announced its result, and each voter's ranking."""

    move: Move
    result: Count
    rankings: Mapping[str, Tiers]


@dataclass
class TeamHistory:
    """For each candidate's number: its last vote, its challenges, and the moves that adopted or dropped it.

    A candidate is `outvoted` if it lost its vote, and was never put to the team to be confirmed.
    `persuasions` are listed by the id of the challenge that opened each.
    """

    votes: dict[int, Vote] = field(default_factory=dict)
    challenges: dict[int, list[Move]] = field(default_factory=dict)
    adopted: dict[int, Move] = field(default_factory=dict)
    dropped: dict[int, Move] = field(default_factory=dict)
    outvoted: set[int] = field(default_factory=set)
    persuasions: dict[int, Persuasion] = field(default_factory=dict)


def history_of(record: Record) -> TeamHistory:
    history = TeamHistory()
    confirmed: set[int | None] = set()
    for before, move, team in record.transitions():
        confirmed.add(team.winner)
        if team.persuasion:
            history.persuasions[team.persuasion.opened_by.id] = team.persuasion
        if move.locution == "challenge" and move.text and (target := _challenged(before, move)):
            history.challenges.setdefault(target, []).append(move)
        kind = move.content.kind if isinstance(move.content, Announcement) else None
        if kind == "count":
            history.votes |= dict.fromkeys(before.shortlist, Vote(move, before.count(), before.votes))
        elif kind == "decision":
            history.adopted[before.winner] = move
        if kind in ("decision", "setback", "adjournment"):
            for gone in _still_possible(before) - _still_possible(team):
                history.dropped[gone] = move
                if gone in before.shortlist and gone in history.votes and gone not in confirmed:
                    history.outvoted.add(gone)
    return history


def _in_force(team: Team) -> set[int]:
    """The candidates that the team has decided on. A repair takes the place of the allocation before it."""
    return {n for phase, n in team.decided.items() if not phase.allocates or n == team.commitment}


def _still_possible(team: Team) -> set[int]:
    """The candidates that are in force or can still be adopted."""
    return {*_in_force(team), *(team.shortlist if team.floor and team.duty is not TeamDuty.ACT else ())}


def _challenged(team: Team, challenge: Move) -> int | None:
    """The candidate that a challenge attacks. A challenge that defends a defeated winner attacks none."""
    if team.duty is TeamDuty.PERSUADE and team.persuasion and challenge.content.proposal:
        label = team.persuasion.state.entry(challenge.content.proposal).label
        return next((motion.number for motion in team.table if motion.label == label), None)
    return None if team.fallen else team.winner


def stands(team: Team, motion: Motion) -> bool:
    """Whether the candidate was adopted, and the team has neither undone that decision nor given up."""
    return motion.number in _in_force(team) and bool(team.floor or team.commitment)


def team_graph(outcome: TeamOutcome) -> ArgumentGraph:
    """The argument graph of a team's deliberations.

    A challenge attacks its candidate until the team adopts that candidate. Any other candidate is attacked by the
    candidate that was adopted in its place, or else by the announcement that it lost its vote or was dropped.
    """
    team, record = outcome.team, outcome.record
    graph, history, moves = ArgumentGraph(), history_of(record), record.moves
    standing = {motion.move for motion in team.table if stands(team, motion)}
    for motion in team.table:
        proposing = moves[motion.move - 1]
        graph.add(proposing)
        if proposing.id in standing and not stands(team, motion):
            continue  # A move may propose several allocations. The move stands if any of them is adopted.
        adoption = history.adopted.get(motion.number)
        for challenge in history.challenges.get(motion.number, ()):
            graph.attack(challenge, proposing)
            if adoption and challenge.id < adoption.id:
                graph.attack(adoption, challenge)
        if not stands(team, motion) and (motion.number in history.dropped or not team.floor):
            end = history.dropped.get(motion.number, moves[-1])
            winners = (team.motion(n) for n, adopting in history.adopted.items() if adopting is end)
            cause = history.votes[motion.number].move if motion.number in history.outvoted else end
            graph.attack(next((moves[w.move - 1] for w in winners if stands(team, w)), cause), proposing)
    return graph

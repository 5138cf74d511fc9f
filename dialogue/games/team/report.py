"""A team's record for people: what happened to each candidate, and the page, the graph and the transcript."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from dialogue.display.parties import work_brief
from dialogue.display.report import Brief, Cell, Focus, Line, Report, Row, Section, Table
from dialogue.games.plan.report.focus import focus_by_move, steps_in
from dialogue.games.team.announcement import preference, score_text
from dialogue.games.team.candidates import ALLOCATING, Motion
from dialogue.games.team.outcome import TeamOutcome
from dialogue.games.team.persuasion import Persuasion
from dialogue.games.team.state import Count, Team
from dialogue.games.team.voting import Tiers
from dialogue.referee.graph import ArgumentGraph
from dialogue.referee.move import Move
from dialogue.referee.record import Record
from dialogue.referee.report import chart_and_risk, norm_lines, report_of
from dialogue.referee.transcript import laid_out
from dialogue.support.clock import moment
from dialogue.support.grouping import group_by_answer
from dialogue.support.names import name_list
from planning.words import listed


class Vote(NamedTuple):
    """A vote, with the move that announced its result, and each voter's ranking."""

    move: Move
    result: Count
    rankings: Mapping[str, Tiers]


class TeamHistory:
    """For each candidate's number: its vote, its challenges, and the moves that adopted or dropped it.

    `contests` are the votes between rivals. A candidate is `outvoted` if it lost its vote, and was never put to the
    team to be confirmed. `persuasions` are listed by the id of the challenge that opened each.
    """

    def __init__(self, record: Record) -> None:
        self.votes: dict[int, Vote] = {}
        self.contests: list[Vote] = []
        self.challenges: defaultdict[int, list[Move]] = defaultdict(list)
        self.adopted: dict[int, Move] = {}
        self.dropped: dict[int, Move] = {}
        self.outvoted: set[int] = set()
        self.persuasions: dict[int, Persuasion] = {}
        confirmed: set[int | None] = set()
        for before, move, after in record.transitions():
            confirmed.add(after.winner)
            if after.persuasion:
                self.persuasions[after.persuasion.opened_by.id] = after.persuasion
            if move.locution == "challenge" and move.text and (target := _challenged(before, move)):
                self.challenges[target].append(move)
            kind = move.content.kind if move.locution == "announce" else None
            if kind == "count":
                vote = Vote(move, before.count(), before.votes)
                self.votes |= dict.fromkeys(before.shortlist, vote)
                if len(before.shortlist) > 1:
                    self.contests.append(vote)
            elif kind == "decision":
                self.adopted[before.winner] = move
            if kind in ("decision", "setback", "adjournment"):
                for gone in _still_possible(before) - _still_possible(after):
                    self.dropped[gone] = move
                    if gone in before.shortlist and gone in self.votes and gone not in confirmed:
                        self.outvoted.add(gone)


def _in_force(team: Team) -> set[int]:
    """The candidates that the team has decided on. A repair takes the place of the allocation before it."""
    return {n for phase, n in team.decided.items() if phase not in ALLOCATING or n == team.commitment}


def _still_possible(team: Team) -> set[int]:
    """The candidates that are in force or can still be adopted."""
    return {*_in_force(team), *(team.shortlist if team.floor and team.duty != "event" else ())}


def _challenged(team: Team, challenge: Move) -> int | None:
    """The candidate that a challenge attacks. A challenge that defends a defeated winner attacks none."""
    if team.duty == "persuade" and team.persuasion and challenge.content.proposal:
        label = team.persuasion.state.entry(challenge.content.proposal).label
        return next((motion.number for motion in team.table if motion.label == label), None)
    return None if team.fallen else team.winner


def _stands(team: Team, motion: Motion) -> bool:
    """Whether the candidate was adopted, and the team has neither undone that decision nor given up."""
    return motion.number in _in_force(team) and bool(team.floor or team.commitment)


def team_report(outcome: TeamOutcome) -> Report:
    team, history = outcome.team, TeamHistory(outcome.record)
    chart, risk = chart_and_risk(outcome)
    return report_of(
        outcome,
        counts={"member": len(team.context.agents), "candidate": len(team.table)},
        findings=list(_findings(outcome, history)),
        first_briefs=[work_brief(chart, team.present)] if chart else [],
        briefs=[Brief("How they voted", [_weights(team), *_contests(team, history), *norm_lines(outcome)])],
        chart=chart,
        risk=risk,
        sections=list(_sections(outcome, history)),
        focus=dict(_focus(outcome, history)),
        roots=[motion.move for motion in team.table],
    )


def _findings(outcome: TeamOutcome, history: TeamHistory) -> Iterator[str]:
    team = outcome.team
    if outcome.agreed:
        count = f"{len(team.pledges)} of {len(team.context.agents)}"
        yield " ".join([f"Led by {team.leader}, {count} members are committed to it.", *outcome.details])
    else:
        yield from outcome.details
    if len(outcome.division) > 1 and outcome.agreed:
        yield f"The subgoals are taken in this order: {', '.join(outcome.division)}."
    if team.mishaps:
        events = (move.text for move in outcome.record.moves if getattr(move.content, "mishap", None))
        undone = (m for m in map(team.motion, history.adopted) if not _stands(team, m))
        before = (motion for motion in undone if motion.phase in ALLOCATING)
        ends = (f"{m.label.capitalize()} was to end at {moment(m.plan.makespan)}." for m in before)
        yield " ".join([*events, *ends])


def _weights(team: Team) -> Line:
    groups = sorted(group_by_answer({name: team.weight([name]) for name in team.context.agents}).items())
    each = (f"{score_text(weight)} for {name_list(names)}" for weight, names in reversed(groups))
    weights = f"A vote weighs {'; '.join(each)}." if len(groups) > 1 else "All votes weigh the same."
    return Line(team.procedure.rule.capitalize(), f"decides. {weights}")


def _contests(team: Team, history: TeamHistory) -> Iterator[Line]:
    """A line for each vote between rivals, with the members whose first choice lost."""
    for vote in history.contests:
        winner, scores = vote.result.winner, vote.result.scores
        losers = listed(team.motion(number).label for number in scores if number != winner)
        text = f"beat {losers}, {' to '.join(map(score_text, sorted(scores.values(), reverse=True)))}"
        text += ", on the tie-break." if len(vote.result.tied) > 1 else "."
        if outvoted := [name for name, tiers in vote.rankings.items() if tiers and winner not in tiers[0]]:
            text += f" Outvoted: {name_list(outvoted)}."
        text += "" if _stands(team, team.motion(winner)) or team.floor else " It was given up later."
        yield Line(team.motion(winner).label.capitalize(), text, [Cell("the count", move=vote.move.id)])


def _sections(outcome: TeamOutcome, history: TeamHistory) -> Iterator[Section]:
    team = outcome.team
    candidates: list[Row] = []
    for motion in team.table:
        vote = history.votes.get(motion.number)
        name = Cell(motion.label, note=f"by {motion.proposer}", move=motion.move)
        score = Cell(score_text(vote.result.scores[motion.number]) if vote else "")
        candidates.append([name, Cell(motion.candidate.describe()), score, _fate(team, motion, history)])
    ballots: list[Row] = []
    for vote in history.contests:
        rivals = Cell(listed(team.motion(number).label for number in vote.result.scores), move=vote.move.id)
        for tiers, names in group_by_answer(vote.rankings).items():
            texts = name_list(names), preference(team, tiers), score_text(team.weight(names))
            ballots.append([rivals, *map(Cell, texts)])
    tables = [
        Table("", ["Candidate", "What it says", "Score", "Fate"], candidates),
        Table("Ballots", ["Vote on", "Voters", "Their ranking", "Weight in all"], ballots),
    ]
    if candidates:
        lead = f"The team divides the task, finds the means and allocates the steps, voting by {team.procedure.rule}."
        yield Section("Votes", lead, [table for table in tables if table.rows])
    if outcome.social_plan:
        lines = [[Cell("\n".join(outcome.social_plan.lines()), "code")]]
        yield Section("Social plan", "Who does what, and in what order.", [Table("", [], lines)])


def _fate(team: Team, motion: Motion, history: TeamHistory) -> Cell:
    if _stands(team, motion):
        return Cell("adopted", "good", move=history.adopted[motion.number].id)
    end, challenges = history.dropped.get(motion.number), history.challenges[motion.number]
    if end is None:
        return Cell("on the table" if team.floor else "given up", "quiet")
    if motion.number in history.outvoted:
        vote = history.votes[motion.number]
        return Cell("outvoted", "quiet", f"It lost to {team.motion(vote.result.winner).label}.", vote.move.id)
    if end.content.kind == "decision":
        successor = next(team.motion(n).label for n, move in history.adopted.items() if move is end)
        return Cell("replaced", "quiet", f"The team took {successor} in its place.", end.id)
    # A candidate that was never adopted fell to its last challenge, if it had one.
    reason = end if motion.number in history.adopted else [end, *challenges][-1]
    return Cell("dropped", "bad", reason.text, reason.id)


def _focus(outcome: TeamOutcome, history: TeamHistory) -> Iterator[tuple[int, Focus]]:
    yield from ((motion.move, Focus(motion.plan)) for motion in outcome.team.table)
    plan = outcome.plan
    for persuasion in history.persuasions.values():
        for move, focus in focus_by_move(persuasion.history[1:]).items():
            charted = steps_in(focus, plan) if plan and plan.actions == focus.plan.actions else ()
            yield move, focus._replace(charted=charted)


def team_graph(outcome: TeamOutcome) -> ArgumentGraph:
    """The argument graph of a team's deliberations.

    A challenge attacks its candidate until the team adopts that candidate. Any other candidate is attacked by the
    candidate that was adopted in its place, or else by the announcement that it lost its vote or was dropped.
    """
    team, record = outcome.team, outcome.record
    graph, history, moves = ArgumentGraph(), TeamHistory(record), record.moves
    standing = {motion.move for motion in team.table if _stands(team, motion)}
    for motion in team.table:
        proposing = moves[motion.move - 1]
        graph.add(proposing)
        if proposing.id in standing and not _stands(team, motion):
            continue  # A move may propose several allocations. The move stands if any of them is adopted.
        adoption = history.adopted.get(motion.number)
        for challenge in history.challenges[motion.number]:
            graph.attack(challenge, proposing)
            if adoption and challenge.id < adoption.id:
                graph.attack(adoption, challenge)
        if not _stands(team, motion) and (motion.number in history.dropped or not team.floor):
            end = history.dropped.get(motion.number, moves[-1])
            winners = (team.motion(n) for n, adopting in history.adopted.items() if adopting is end)
            cause = history.votes[motion.number].move if motion.number in history.outvoted else end
            graph.attack(next((moves[w.move - 1] for w in winners if _stands(team, w)), cause), proposing)
    return graph


def transcript(record: Record) -> str:
    """The moves that have a text. The leader summarises the others. A bar marks the moves of a persuasion."""
    items: list[Move | str] = []
    for move in record.moves:
        if move.text:
            opens = move.locution == "request" and move.content.subject == "candidates"
            items += ["", move] if opens else [move]
    persuading = {move.id for before, move, _ in record.transitions() if before.duty == "persuade"}
    return laid_out(record, items, barred=persuading)

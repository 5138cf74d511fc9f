"""The page and the argument graph of a team's deliberations."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from dialogue.display.report import Cell, Focus, Report, Row, Section, Table, tally, unfinished
from dialogue.games.plan.report.content import beliefs_section, outcome_chart, revision_sentence
from dialogue.games.plan.report.focus import focus_by_move, steps_in
from dialogue.games.plan.wording import TIME_WARNING
from dialogue.games.team.announcements import score_text
from dialogue.games.team.content import Announcement
from dialogue.games.team.outcome import TeamOutcome
from dialogue.games.team.persuasion import Persuasion
from dialogue.games.team.progress import committed_steps
from dialogue.games.team.state import Duty, Motion, Team
from dialogue.games.team.summary import members_without_steps
from dialogue.games.team.wording import describe
from dialogue.referee.graph import ArgumentGraph
from dialogue.referee.move import Move
from dialogue.referee.record import Record
from dialogue.support.clock import moment
from dialogue.support.names import name_list


@dataclass
class _History:
    """For each candidate's number: its last score, its challenges, and the moves that adopted or dropped it.

    `persuasions` are listed by the id of the challenge that opened each.
    """

    scores: dict[int, str] = field(default_factory=dict)
    challenges: dict[int, list[Move]] = field(default_factory=dict)
    adopted: dict[int, Move] = field(default_factory=dict)
    dropped: dict[int, Move] = field(default_factory=dict)
    persuasions: dict[int, Persuasion] = field(default_factory=dict)


def _history(record: Record) -> _History:
    history, before = _History(), record.protocol.start(record.context)
    for move, team in record.replay():
        if team.persuasion:
            history.persuasions[team.persuasion.opened_by.id] = team.persuasion
        if move.locution == "challenge" and move.text and (target := _challenged(before, move)):
            history.challenges.setdefault(target, []).append(move)
        kind = move.content.kind if isinstance(move.content, Announcement) else None
        if kind == "count":
            history.scores |= {n: score_text(score) for n, score in before.count().scores.items()}
        elif kind == "decision":
            history.adopted[before.winner] = move
        if kind in ("decision", "setback", "adjournment"):
            for gone in _still_possible(before) - _still_possible(team):
                history.dropped[gone] = move
        before = team
    return history


def _still_possible(team: Team) -> set[int]:
    """The candidates that have been adopted or can still be adopted."""
    return {*team.decided.values(), *(team.shortlist if team.floor and team.duty is not Duty.ACT else ())}


def _challenged(team: Team, challenge: Move) -> int | None:
    """The candidate that a challenge attacks. A challenge that defends a defeated winner attacks none."""
    if team.duty is Duty.PERSUADE and team.persuasion and challenge.content.proposal:
        label = team.persuasion.state.entry(challenge.content.proposal).label
        return next((motion.number for motion in team.table if motion.label == label), None)
    return None if team.fallen else team.winner


def _stands(team: Team, motion: Motion) -> bool:
    """Whether the candidate was adopted, and the team has neither undone that decision nor given up."""
    return motion.number in team.decided.values() and bool(team.floor or team.commitment)


def team_report(outcome: TeamOutcome) -> Report:
    team, history = outcome.team, _history(outcome.record)
    headline = "No commitment within the time limit" if outcome.out_of_time else "No commitment"
    if outcome.plan is not None:
        label = team.motion(team.commitment).label
        headline = f"Committed: {label}, which ends at {moment(outcome.plan.makespan)}"
    performers = [name_list(names) for _, _, names in committed_steps(team)]
    return Report(
        headline=unfinished(team.floor) or headline,
        agreed=None if team.floor else outcome.agreed,
        findings=list(_findings(outcome)),
        figures=tally(member=len(team.context.agents), candidate=len(team.table), move=team.moves),
        chart=outcome_chart(outcome, performers) if outcome.agreed else None,
        sections=[*_sections(outcome, history), beliefs_section(outcome)],
        focus=dict(_focus(outcome, history)),
        roots=frozenset(motion.move for motion in team.table),
    )


def _findings(outcome: TeamOutcome) -> Iterator[str]:
    team = outcome.team
    if outcome.agreed:
        yield f"Led by {team.leader}, {len(team.pledges)} of {len(team.context.agents)} members are committed to it."
        yield from [TIME_WARNING] * outcome.cut_short
    elif team.reason:
        yield team.reason
    if outcome.division and outcome.agreed:
        yield f"The subgoals are taken in this order: {', '.join(outcome.division)}."
    if rest := " ".join(members_without_steps(outcome)):
        yield rest
    yield from revision_sentence(outcome)


def _sections(outcome: TeamOutcome, history: _History) -> Iterator[Section]:
    team = outcome.team
    rows: list[Row] = [
        [
            Cell(motion.label, note=f"by {motion.proposer}", move=motion.move),
            Cell(describe(motion.candidate)),
            Cell(history.scores.get(motion.number, "")),
            _status(team, motion, history),
        ]
        for motion in team.table
    ]
    if rows:
        lead = f"The team divides the task, finds the means and allocates the steps, voting by {team.procedure.rule}."
        yield Section("Votes", lead, [Table("", ["Candidate", "What it says", "Score", "Fate"], rows)])
    if outcome.social_plan:
        lines = Cell("\n".join(outcome.social_plan.lines()), "code")
        yield Section("Social plan", "Who does what, and in what order.", [Table("", [], [[lines]])])


def _status(team: Team, motion: Motion, history: _History) -> Cell:
    if _stands(team, motion):
        return Cell("adopted", "good", move=history.adopted[motion.number].id)
    end = history.dropped.get(motion.number)
    if end is None:
        return Cell("on the table" if team.floor else "given up", "quiet")
    if end.content.kind == "decision":
        return Cell("replaced" if motion.number in history.adopted else "not chosen", "quiet", move=end.id)
    reason = history.challenges.get(motion.number, [end])[-1]
    return Cell("dropped", "bad", reason.text, reason.id)


def _focus(outcome: TeamOutcome, history: _History) -> Iterator[tuple[int, Focus]]:
    yield from ((motion.move, Focus(motion.plan)) for motion in outcome.team.table)
    plan = outcome.plan
    for persuasion in history.persuasions.values():
        for move, focus in focus_by_move(persuasion.history[1:]):
            charted = steps_in(focus, plan) if plan and plan.actions == focus.plan.actions else ()
            yield move, focus._replace(charted=charted)


def team_graph(outcome: TeamOutcome) -> ArgumentGraph:
    """The argument graph of a team's deliberations.

    A challenge attacks its candidate until the team adopts that candidate. Any other candidate is attacked by the
    candidate that was adopted in its place, or else by the announcement that dropped it.
    """
    team, record = outcome.team, outcome.record
    graph, history, moves = ArgumentGraph(), _history(record), record.moves
    standing = {motion.move for motion in team.table if _stands(team, motion)}
    for motion in team.table:
        proposing = moves[motion.move - 1]
        graph.add(proposing)
        if proposing.id in standing and not _stands(team, motion):
            continue  # A move may propose several allocations. The move stands if any of them is adopted.
        adoption = history.adopted.get(motion.number)
        for challenge in history.challenges.get(motion.number, ()):
            graph.attack(challenge, proposing)
            if adoption and challenge.id < adoption.id:
                graph.attack(adoption, challenge)
        if not _stands(team, motion) and (motion.number in history.dropped or not team.floor):
            end = history.dropped.get(motion.number, moves[-1])
            winners = (team.motion(n) for n, adopting in history.adopted.items() if adopting is end)
            graph.attack(next((moves[w.move - 1] for w in winners if _stands(team, w)), end), proposing)
    return graph

"""A team's own parts of its page: the votes and the social plan."""

from collections.abc import Iterator

from dialogue.display.parties import work_brief
from dialogue.display.report import Brief, Cell, Focus, Line, Report, Row, Section, Table
from dialogue.games.plan.report.focus import focus_by_move, steps_in
from dialogue.games.team.announcements import preference, score_text
from dialogue.games.team.history import TeamHistory, Vote, history_of, stands
from dialogue.games.team.outcome import TeamOutcome
from dialogue.games.team.state import Motion, Team
from dialogue.games.team.wording import describe
from dialogue.referee.report import norm_lines, report_of
from dialogue.referee.stated_schedules import chart_and_risk
from dialogue.support.clock import moment
from dialogue.support.grouping import group_by_answer
from dialogue.support.names import name_list
from planning.words import listed


def team_report(outcome: TeamOutcome) -> Report:
    team, history = outcome.team, history_of(outcome.record)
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
        before = (m for m in map(team.motion, history.adopted) if m.phase.allocates and not stands(team, m))
        ends = (f"{m.label.capitalize()} was to end at {moment(m.plan.makespan)}." for m in before)
        yield " ".join([*events, *ends])


def _weights(team: Team) -> Line:
    groups = sorted(group_by_answer({name: team.weight([name]) for name in team.context.agents}).items())
    each = (f"{score_text(weight)} for {name_list(names)}" for weight, names in reversed(groups))
    weights = f"A vote weighs {'; '.join(each)}." if len(groups) > 1 else "All votes weigh the same."
    return Line(team.procedure.rule.capitalize(), f"decides. {weights}")


def _contested(history: TeamHistory) -> list[Vote]:
    """Each vote between rivals. The history has it once for each of its candidates."""
    votes = {vote.move.id: vote for vote in history.votes.values()}
    return [vote for vote in votes.values() if len(vote.result.scores) > 1]


def _contests(team: Team, history: TeamHistory) -> Iterator[Line]:
    """A line for each vote between rivals, with the members whose first choice lost."""
    for vote in _contested(history):
        winner, scores = vote.result.winner, vote.result.scores
        losers = listed(team.motion(number).label for number in scores if number != winner)
        text = f"beat {losers}, {' to '.join(map(score_text, sorted(scores.values(), reverse=True)))}"
        text += ", on the tie-break." if len(vote.result.tied) > 1 else "."
        if outvoted := [name for name, tiers in vote.rankings.items() if tiers and winner not in tiers[0]]:
            text += f" Outvoted: {name_list(outvoted)}."
        text += "" if stands(team, team.motion(winner)) or team.floor else " It was given up later."
        yield Line(team.motion(winner).label.capitalize(), text, [Cell("the count", move=vote.move.id)])


def _sections(outcome: TeamOutcome, history: TeamHistory) -> Iterator[Section]:
    team = outcome.team
    candidates: list[Row] = []
    for motion in team.table:
        vote = history.votes.get(motion.number)
        name = Cell(motion.label, note=f"by {motion.proposer}", move=motion.move)
        score = Cell(score_text(vote.result.scores[motion.number]) if vote else "")
        candidates.append([name, Cell(describe(motion.candidate)), score, _fate(team, motion, history)])
    ballots: list[Row] = []
    for vote in _contested(history):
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
        lines = [[Cell("\n".join(outcome.social_plan.lines(outcome.ids)), "code")]]
        yield Section("Social plan", "Who does what, and in what order.", [Table("", [], lines)])


def _fate(team: Team, motion: Motion, history: TeamHistory) -> Cell:
    if stands(team, motion):
        return Cell("adopted", "good", move=history.adopted[motion.number].id)
    end, challenges = history.dropped.get(motion.number), history.challenges.get(motion.number, [])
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

"""The page of a plan dialogue: the outcome, the plans against values, and who changed which belief."""

from collections.abc import Iterator, Mapping, Sequence

from dialogue.beliefs.wording import claim_clause
from dialogue.display.chart import Chart, chart_of
from dialogue.display.report import Cell, Report, Row, Section, Table, tally, unfinished
from dialogue.games.plan import wording
from dialogue.games.plan.continuation import PlanContinuation
from dialogue.games.plan.outcome import Outcome
from dialogue.games.plan.protocol.comparing import best_measures, statuses_beside
from dialogue.games.plan.protocol.content import Offer, Query, Tabling
from dialogue.games.plan.protocol.preconditions import stated
from dialogue.games.plan.protocol.selection import as_good, ranks
from dialogue.games.plan.protocol.state import Entry, PlanState
from dialogue.games.plan.report.beliefs import BY_LEVEL, BeliefTables, section_of
from dialogue.games.plan.report.focus import entry_of, focus_by_move
from dialogue.games.plan.report.graph import defeating_moves
from dialogue.games.plan.settled import Revision
from dialogue.games.plan.trade_offs import concessions, origin
from dialogue.games.plan.wording import TIME_WARNING
from dialogue.questions.stated_model import schedules
from dialogue.referee.move import Move
from dialogue.support.clock import moment
from planning.words import counted, listed

_TONES = {"+": "good", "=": "quiet", "-": "bad"}
_SIGNS = {"+": "+", "=": "=", "-": "\N{MINUS SIGN}"}


def plan_report(outcome: Outcome) -> Report:
    state, record = outcome.game, outcome.record
    return Report(
        headline=_headline(outcome),
        agreed=outcome.agreed if state.closed else None,
        findings=list(_findings(outcome)),
        figures=tally(
            plan=len(state.table),
            question=outcome.questions,
            revision=len(outcome.revisions),
            dispute=len(outcome.disagreements),
            move=len(record.moves),
        ),
        chart=outcome_chart(outcome, outcome.performers),
        sections=[*([_plans(outcome)] if state.table else []), beliefs_section(outcome)],
        focus=dict(focus_by_move(record.replay(), state.lineage(_charted(outcome)))),
        roots=frozenset(entry.move for entry in state.table),
    )


def _headline(outcome: Outcome) -> str:
    if outcome.plan is not None:
        return f"Agreed: {outcome.plan.name}, which ends at {moment(outcome.plan.makespan)}"
    if not outcome.game.closed:
        return unfinished(outcome.game.floor) or ""
    return "No agreement within the time limit" if outcome.out_of_time else "No agreement"


def _findings(outcome: Outcome) -> Iterator[str]:
    state = outcome.game
    if outcome.rearrangement:
        yield outcome.rearrangement.headline
    if entry := outcome.entry:
        rivals = [e.label for e in state.table if e.live and e is not entry]
        others = listed(agent for agent in entry.offers if agent != entry.proponent)
        history = [f"proposed by {entry.proponent}", f"accepted by {others}"]
        if rivals:
            history.append(f"chosen over {listed(rivals)}")
        yield f"It was {listed(history)}."
        yield from origin(state)
        yield from wording.risks(outcome.at_risk)
        yield from [TIME_WARNING] * outcome.cut_short
        views: dict[str, list[str]] = {}
        for agent, values in outcome.values.items():
            views.setdefault(", and ".join(wording.value_clauses(values)), []).append(agent)
        yield from (f"For {listed(agents)} it {view}." for view, agents in views.items() if view)
        yield from concessions(state)
    elif state.closed:
        yield f"{counted(len(state.table), 'plan')} came to nothing." if state.table else "Nobody had a plan."
    yield from revision_sentence(outcome)
    if gone := [a for a in state.context.agents if state.closed and a not in state.goals]:
        yield f"{listed(gone)} left before the end."
    yield from outcome.obstacles if state.closed else ()


def revision_sentence(outcome: Outcome) -> Iterator[str]:
    """One sentence on the first few beliefs that were revised, if any was."""
    revised: dict[str, list[Revision]] = {}
    for revision in outcome.revisions:
        revised.setdefault(revision.about, []).append(revision)
    clauses = []
    for about, revisions in list(revised.items())[:2]:
        new = revisions[0].new
        what = f"another definition of {about}" if new.is_action else f"that {claim_clause(new)}"
        clauses.append(f"{listed(revision.agent for revision in revisions)} accepted {what}")
    if clauses:
        more = f" {counted(len(revised) - 2, 'more belief')} changed." if len(revised) > 2 else ""
        yield f"On the way, {', and '.join(clauses)}.{more}"


def _charted(outcome: Outcome) -> Entry | None:
    """The agreed proposal, or else the one that settling some disputes would allow."""
    way = outcome.unblocking
    return outcome.entry or next((e for e in outcome.game.table if way and e.plan is way.plan), None)


def outcome_chart(outcome: Outcome, performers: Sequence[str | None]) -> Chart | None:
    """The chart of the agreed plan, or else of the plan that settling some disputes would allow."""
    state, entry, plan = outcome.game, _charted(outcome), outcome.plan
    if entry is None:
        return None
    if plan is None:
        return chart_of("The plan that could be had", entry.plan, schedules(entry.plan, entry.proposal))
    terms = [move.content.terms for move in outcome.record.moves if hasattr(move.content, "terms")]
    settled = [s for s in outcome.settlements if s.about in entry.topics or s.tied]
    views = {agent: tuple(s.final(agent) for s in settled) for agent in entry.offers}
    found = schedules(
        entry.plan,
        entry.proposal,
        terms,
        views,
        list(state.norms),
        PlanContinuation(outcome).news_for(entry.proponent),
    )
    return chart_of("The agreed plan", plan, found, performers)


def _plans(outcome: Outcome) -> Section:
    state, record = outcome.game, outcome.record
    said: dict[tuple[int, str], Offer] = {}
    doubts: dict[int, Move] = {}
    for move, after in record.replay():
        if isinstance(move.content, Tabling) or move.locution == "accept_proposal":
            said[entry_of(move, after).number, move.speaker] = move.content.offer
        elif (
            isinstance(move.content, Query)
            and move.content.proposal
            and after.entry(move.content.proposal).live
        ):
            doubts[move.content.proposal] = move
    closed, agents = defeating_moves(record), record.context.agents
    best = {agent: best_measures(state.live_entries, agent) for agent in agents}

    def statuses(entry: Entry, agent: str) -> Mapping[str, str] | None:
        offer = said.get((entry.number, agent))
        return statuses_beside(offer, len(entry.plan.steps), best[agent]) if offer else None

    rows: list[Row] = [
        [
            Cell(entry.label, note=f"by {entry.proponent}", move=entry.move),
            Cell(moment(entry.plan.makespan), note=counted(len(entry.plan.steps), "step")),
            *(_opinion(statuses(entry, a), state.rankings.get(a, ()), entry) for a in agents),
            _result(state, entry, closed.get(entry.number), doubts.get(entry.number)),
        ]
        for entry in sorted(state.table, key=lambda entry: entry.number != state.agreed)
    ]
    lead = "How each plan bears on the values in each agent's own model: + promotes, = neutral, \N{MINUS SIGN} demotes."
    return Section("Plans and values", lead, [Table("", ["Plan", "Ends at", *agents, "Fate"], rows)])


def _opinion(values: Mapping[str, str] | None, ranking: Sequence[Sequence[int]], entry: Entry) -> list[Cell]:
    """The cells for one agent and one plan: the status of each value, and the plan's rank."""
    if values is None:
        return [Cell("", note="did not accept")]
    notes = [f"choice {rank}" for rank, tier in enumerate(ranking, 1) if entry.number in tier]
    chips = [Cell(f"{_SIGNS[status]} {name}", _TONES[status]) for name, status in values.items()]
    return [*chips, *(Cell("", note=note) for note in notes)]


def _result(state: PlanState, entry: Entry, closing: Move | None, doubt: Move | None) -> Cell:
    """The cell that says what became of a proposal.

    If the move that defeated it gives no reason, the cell shows the last question about the plan.
    """
    if entry.number == state.agreed:
        return Cell("agreed", "good")
    if closing is None:
        return Cell("not chosen" if state.closed else "on the table", "quiet", _why_not_chosen(state, entry))
    verb = {"reject_proposal": "rejected", "retract_proposal": "retracted"}.get(closing.locution, "dropped")
    reason = closing.text.removeprefix(entry.label).lstrip(": ")
    if doubt and not reason:
        return Cell(f"{verb} by {closing.speaker}", "bad", f"{doubt.speaker}: {doubt.text}", doubt.id)
    return Cell(f"{verb} by {closing.speaker}", "bad", reason, closing.id)


def _why_not_chosen(state: PlanState, entry: Entry) -> str:
    """A sentence that says which of the fair rules of selection put the agreed plan before this one."""
    if not state.agreed or not state.rankings:
        return ""
    chosen, rankings = state.entry(state.agreed), state.rankings.values()
    own, worst = ranks(entry, rankings), max(ranks(chosen, rankings))
    for other in (chosen, *(e for e in state.table if e.live)):
        if (theirs := ranks(other, rankings)) != own and as_good(theirs, own):
            return f"{other.label} is better for some, and worse for none."
    if any(version.number == entry.mends for version in state.lineage(chosen)) and not as_good(
        own, ranks(chosen, rankings)
    ):
        return f"It is worse for some than {chosen.label}, and a change must be worse for none."
    if max(own) > worst:
        return f"{chosen.label} is better for whoever likes it least."
    if max(own) == worst and len(entry.plan.steps) > len(chosen.plan.steps):
        return f"It ties with {chosen.label}, which has fewer steps."
    if not entry.backers.issuperset(state.rankings):
        return f"{listed(sorted(state.rankings.keys() - entry.backers))} did not back it."
    return f"It ties with {chosen.label}, which comes first by its actions and times."


def beliefs_section(outcome: Outcome) -> Section:
    """The tables of revised beliefs, remaining disputes, invoked norms and filled gaps."""
    state = outcome.game
    where = {
        (move.speaker, belief.about): move.id
        for move in outcome.record.moves
        for belief in stated(move)
        if move.locution != "retract"
    }
    tables = BeliefTables(state.settled, where)
    norms = [[Cell(by), Cell(n.name), Cell(f"{n.kind} {n.rule}", "code")] for n, by in state.norms.items()]
    return section_of(
        [
            tables.revised(outcome.revisions),
            tables.disputed(outcome.disagreements),
            Table("Norms invoked", ["Agent", "Norm", "Rule"], norms),
            tables.learned(outcome.learned),
        ],
        BY_LEVEL if state.rules.revises else "Nobody revises a belief.",
    )

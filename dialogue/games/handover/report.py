"""The pages of a handover dialogue: the shared one, and each party's own. The shared one needs only the record."""

from dataclasses import replace

from dialogue.display.chart import Chart
from dialogue.display.parties import party_table, work_brief
from dialogue.display.report import Cell, Report, Row, Section, Table
from dialogue.display.risk import PlanRisk
from dialogue.games.handover import wording
from dialogue.games.handover.briefs import first_briefs, later_briefs, trade_off_plots
from dialogue.games.handover.charts import own_chart, shared_chart
from dialogue.games.handover.outcome import HandoverOutcome
from dialogue.games.handover.protocol.state import Proposed
from dialogue.games.handover.timeline import Timeline
from dialogue.referee.report import report_of
from dialogue.support.clock import moment, window_text
from planning.model.numbers import approximately
from planning.words import counted, listed


def handover_report(outcome: HandoverOutcome, own_risk: PlanRisk | None = None) -> Report:
    state, timeline, risk = outcome.game, outcome.timeline, own_risk or outcome.joint_risk
    chart = shared_chart(outcome, timeline) if timeline else None
    goals = listed(dict.fromkeys(goal for entry in state.common.entries.values() for goal in entry.goals))
    return report_of(
        outcome,
        counts={
            "handover": len(chart.bars) if chart else 0,
            "plan": len(state.table),
            "question": outcome.questions,
        },
        findings=[f"It reaches {goals}."] if goals and outcome.agreed else [],
        first_briefs=first_briefs(outcome),
        briefs=later_briefs(outcome, has_risk=risk is not None),
        chart=chart,
        risk=risk,
        sections=[_handovers(outcome, timeline, chart), _plans(outcome)] if timeline and chart else [],
        roots=[proposed.move.id for proposed in state.table],
    )


def own_report(outcome: HandoverOutcome, party: str) -> Report | None:
    """The shared page, with the party's own steps in the chart and in a table, and with its own risk."""
    if not outcome.agreed:
        return None
    own = outcome.own_results[party]
    risk = own.risk
    shared = handover_report(outcome, risk)
    assert shared.chart
    chart = own_chart(outcome, shared.chart, party)

    sections = [Section("Own steps", f"{party} has nothing to do.")]
    if party in chart.lanes:
        table = party_table(chart, party)._replace(folded=False, is_party=False)
        sections = [Section("Own steps", "These are the steps of part.plan.", [table])]
    sections += shared.sections

    # The party's own line in "Who does what" has its private steps too, and comes first.
    work, *briefs = shared.briefs
    own_work = [line for line in work_brief(chart, ()).lines if line.subject == party]
    work = work._replace(lines=[*own_work, *(line for line in work.lines if line.subject != party)])
    notes = [f"This page is private to {party}: it has {party}'s own steps."]
    if private := own.reconvened:
        # The agents have met again, so the next brief says what changes. The private changes come first in it.
        briefs[0] = private.brief._replace(lines=[*private.brief.lines, *briefs[0].lines])
        if private.changed_for:
            notes.append("Some of its private steps change.")
    return replace(
        shared, findings=[*notes, *shared.findings], briefs=[work, *briefs], chart=chart, sections=sections
    )


def _handovers(outcome: HandoverOutcome, timeline: Timeline, chart: Chart) -> Section:
    late = {one.number: one.amount for one in timeline.draft.late}
    rows: list[Row] = []
    for bar, placed in zip(chart.bars, timeline.draft.handovers, strict=True):
        when = Cell(window_text(bar.start, bar.leeway.latest_start if bar.leeway else bar.start))
        if bar.step in late:
            when = Cell(when.text, "bad", f"{wording.delay(late[bar.step])} too late")
        awaited = ", ".join(chart.bars[number - 1].number for number in timeline.waits_for[bar.step])
        what, length = wording.description(placed.handover), approximately(placed.handover.length)
        rows.append([Cell(f"{bar.number}. {placed.party}"), Cell(what), when, Cell(length), Cell(awaited)])
    head = ["Handover", "What it does", "Window" if outcome.agreed else "Start", "Lasts", "Waits for"]
    lead = "All that each handover gives, takes, holds and needs of what the parties share."
    return Section("Handovers", lead, [Table("All handovers", head, rows, folded=outcome.agreed)])


def _plans(outcome: HandoverOutcome) -> Section:
    rows: list[Row] = []
    for proposed in reversed(outcome.game.table):
        draft, opened = proposed.draft, proposed.opened
        name = Cell(proposed.name, note=f"by {proposed.move.speaker}", move=proposed.move.id)
        end = Cell(moment(draft.makespan), note=counted(len(draft.handovers), "handover"))
        origin = Cell(
            opened.question or "first draft", note=opened.text if opened.question else "", move=opened.id
        )
        rows.append([name, end, origin, _fate(outcome, proposed)])
    table = Table("", ["Plan", "Ends at", "Came from", "Fate"], rows)
    lead = "A plan replaces the one before if it is worse for no party, and better for some or sooner."
    return Section("Plans", lead, [table], list(trade_off_plots(outcome)))


def _fate(outcome: HandoverOutcome, proposed: Proposed) -> Cell:
    if proposed is outcome.game.agreed:
        return Cell("agreed", "good")
    if not proposed.against:
        return Cell("not chosen", "quiet")
    move = proposed.against[0]
    verb = "worse for" if move.locution == "accept" else "rejected by"
    return Cell(f"{verb} {move.speaker}", "bad", move.text, move.id)

"""The pages of a handover dialogue: the shared one, and each party's own. The shared one needs only the record."""

from collections.abc import Iterator
from dataclasses import replace

from dialogue.display.parties import parties_sections, party_table, work_brief
from dialogue.display.report import Brief, Cell, Report, Row, Section, Table, tally, unfinished
from dialogue.display.risk import AT_RISK, RISK, risk_brief, risk_section
from dialogue.games.handover import wording
from dialogue.games.handover.briefs import first_answers, trade_off_plots
from dialogue.games.handover.charts import own_chart, shared_chart
from dialogue.games.handover.outcome import HandoverOutcome
from dialogue.games.handover.protocol.state import Proposed
from dialogue.games.handover.summary import TIME_WARNING, headline
from dialogue.games.handover.timeline import Timeline
from dialogue.games.plan.report.beliefs import BeliefTables, section_of
from dialogue.referee.timetable import CHANGES
from dialogue.support.clock import moment, window_text
from planning.model.numbers import approximately
from planning.words import counted, listed


def handover_report(outcome: HandoverOutcome) -> Report:
    state, timeline = outcome.game, outcome.timeline
    stated = ((move, b) for move in outcome.record.moves for b in getattr(move.content, "beliefs", ()))
    tables = BeliefTables.of(state.common.settlements, stated)
    beliefs = [tables.revised(outcome.revisions), tables.disputed(outcome.disagreements)]
    chart = shared_chart(outcome, timeline) if timeline else None
    handovers = len(timeline.draft.handovers) if timeline else 0
    return Report(
        headline=(not outcome.agreed and unfinished(state.floor)) or headline(outcome),
        agreed=outcome.agreed if outcome.agreed or not state.floor else None,
        findings=list(_findings(outcome)),
        briefs=first_answers(outcome, tables.changed_minds(outcome.revisions)),
        figures=tally(
            handover=handovers, plan=len(state.table), question=outcome.questions, move=state.moves
        ),
        chart=chart,
        sections=[
            *(parties_sections(chart) if chart and outcome.agreed else []),
            *([risk_section(outcome.joint_risk)] if outcome.joint_risk else []),
            *([_handovers(outcome, timeline), _plans(outcome)] if timeline else []),
            section_of([*beliefs, tables.learned(outcome.learned)]),
        ],
        roots=frozenset(proposed.move.id for proposed in state.table),
    )


def own_report(outcome: HandoverOutcome, party: str) -> Report | None:
    """The shared page, with the party's own steps in the chart and in a table, and with its own risk."""
    own, shared = outcome.own_results[party], handover_report(outcome)
    if shared.chart is None or own.part is None or (agreed := outcome.game.agreed) is None:
        return None
    chart = own_chart(outcome, shared.chart, party)
    steps = Section("Own steps", f"{party} has nothing to do.")
    if party in chart.lanes:
        table = party_table(chart, party)._replace(folded=False, is_party=False)
        steps = Section("Own steps", "These are the steps of part.plan.", [table])
    work, *others = shared.briefs
    own_work = [line for line in work_brief(chart, ()).lines if line.subject == party]
    work = work._replace(lines=[*own_work, *(line for line in work.lines if line.subject != party)])
    if private := own.rearrangement:
        others = [
            _with_private(brief, private.brief) if brief.title == CHANGES else brief for brief in others
        ]
    if risk := own.risk(agreed):
        others = [*(brief for brief in others if brief.title != AT_RISK), risk_brief(risk)]
    notes = [f"This page is private to {party}: it has {party}'s own steps."]
    notes += ["Some of its private steps change."] if private and private.changed_for else []
    return replace(
        shared,
        findings=[*notes, *shared.findings],
        briefs=[work, *others],
        chart=chart,
        sections=[
            steps,
            *([risk_section(risk, with_reasons=False)] if risk else []),
            *(section for section in shared.sections if not risk or section.title != RISK),
        ],
    )


def _with_private(shared: Brief, private: Brief) -> Brief:
    return Brief(CHANGES, [*private.lines, *shared.lines], private.otherwise)


def _findings(outcome: HandoverOutcome) -> Iterator[str]:
    if outcome.rearrangement:
        yield outcome.rearrangement.headline
    if not outcome.agreed:
        yield from outcome.obstacles
    elif goals := [goal for entry in outcome.game.common.entries.values() for goal in entry.goals]:
        yield f"It reaches {listed(dict.fromkeys(goals))}."
    yield from [TIME_WARNING] * (outcome.agreed and outcome.cut_short)


def _handovers(outcome: HandoverOutcome, timeline: Timeline) -> Section:
    late = {one.number: one.amount for one in timeline.draft.late}
    rows: list[Row] = []
    for n, placed in enumerate(timeline.draft.handovers, 1):
        when = Cell(
            window_text(placed.start, outcome.latest_starts[n - 1] if outcome.agreed else placed.start)
        )
        rows.append(
            [
                Cell(f"{n}. {placed.party}"),
                Cell(wording.description(placed.handover)),
                when._replace(tone="bad", note=f"{wording.delay(late[n])} too late") if n in late else when,
                Cell(approximately(placed.handover.length)),
                Cell(", ".join(map(str, timeline.waits_for[n]))),
            ]
        )
    head = ["Handover", "What it does", "Window" if outcome.agreed else "Start", "Lasts", "Waits for"]
    lead = "All that each handover gives, takes, holds and needs of what the parties share."
    return Section("Handovers", lead, [Table("All handovers", head, rows, folded=outcome.agreed)])


def _plans(outcome: HandoverOutcome) -> Section:
    rows: list[Row] = [
        [
            Cell(proposed.name, note=f"by {proposed.move.speaker}", move=proposed.move.id),
            Cell(moment(proposed.draft.makespan), note=counted(len(proposed.draft.handovers), "handover")),
            Cell(
                proposed.opened.question or "first draft",
                note=proposed.opened.text * bool(proposed.opened.question),
                move=proposed.opened.id,
            ),
            _fate(outcome, proposed),
        ]
        for proposed in reversed(outcome.game.table)
    ]
    lead = (
        "A plan takes the place of the one before if it is worse for no party, and better for some or sooner."
    )
    return Section(
        "Plans",
        lead,
        [Table("", ["Plan", "Ends at", "Came from", "Fate"], rows)],
        list(trade_off_plots(outcome)),
    )


def _fate(outcome: HandoverOutcome, proposed: Proposed) -> Cell:
    if proposed is outcome.game.agreed:
        return Cell("agreed", "good")
    for move in proposed.against:
        return Cell(
            f"{'worse for' if move.locution == 'accept' else 'rejected by'} {move.speaker}",
            "bad",
            move.text,
            move.id,
        )
    return Cell("not chosen", "quiet")

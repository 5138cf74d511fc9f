"""The pages of a handover dialogue: the shared one, and each party's own. The shared one needs only the record."""

from collections.abc import Iterator
from dataclasses import replace

from dialogue.display.parties import WORK, parties_sections, party_table, work_brief
from dialogue.display.plots import Axis, Point, Scatter
from dialogue.display.report import Brief, Cell, Line, Report, Row, Section, Table, tally, unfinished
from dialogue.display.risk import AT_RISK, risk_brief, risk_section
from dialogue.games.handover import wording
from dialogue.games.handover.charts import own_chart, shared_chart
from dialogue.games.handover.outcome import HandoverOutcome
from dialogue.games.handover.protocol.draft import is_noticeably_less
from dialogue.games.handover.protocol.state import Proposed
from dialogue.games.handover.summary import TIME_WARNING, headline
from dialogue.games.handover.timeline import Timeline
from dialogue.games.plan.report.beliefs import BeliefTables, section_of
from dialogue.games.plan.trade_offs import GIVEN_UP, NOTHING_GIVEN_UP
from dialogue.support.clock import moment
from planning.model.numbers import approximately
from planning.words import counted, listed

_PRIVATE_RISK = "Each party keeps its uncertain durations to itself. Its own page has the plot."


def handover_report(outcome: HandoverOutcome) -> Report:
    state, timeline = outcome.game, outcome.timeline
    stated = ((move, b) for move in outcome.record.moves for b in getattr(move.content, "beliefs", ()))
    tables = BeliefTables.of(state.common.settlements, stated)
    beliefs = [tables.revised(outcome.revisions), tables.disputed(outcome.disagreements)]
    chart = shared_chart(outcome, timeline) if timeline else None
    briefs = [tables.changed_minds(outcome.revisions)]
    if agreed := state.agreed:
        briefs = [_work(agreed), *briefs, Brief(GIVEN_UP, list(_given_up(outcome, agreed)), NOTHING_GIVEN_UP)]
        briefs[1:1] = [outcome.rearrangement.brief] if outcome.rearrangement else []
    elif ways := list(_ways_out(outcome)):
        briefs.insert(0, Brief("Ways out", ways))
    handovers = len(timeline.draft.handovers) if timeline else 0
    return Report(
        headline=(not outcome.agreed and unfinished(state.floor)) or headline(outcome),
        agreed=outcome.agreed if outcome.agreed or not state.floor else None,
        findings=list(_findings(outcome)),
        briefs=[*briefs, *_risks(outcome)],
        figures=tally(
            handover=handovers, plan=len(state.table), question=outcome.questions, move=state.moves
        ),
        chart=chart,
        sections=[
            *(parties_sections(chart) if chart and outcome.agreed else []),
            *([_handovers(outcome, timeline), _plans(outcome)] if timeline else []),
            section_of([*beliefs, tables.learned(outcome.learned)]),
        ],
        roots=frozenset(proposed.move.id for proposed in state.table),
    )


def own_report(outcome: HandoverOutcome, party: str) -> Report | None:
    """The shared page, with the party's own steps in the chart and in a table, and with its own risk."""
    own, shared = outcome.own_results[party], handover_report(outcome)
    if shared.chart is None or own.part is None:
        return None
    chart = own_chart(outcome, shared.chart, party)
    steps = Section("Own steps", f"{party} has nothing to do.")
    if party in chart.lanes:
        table = party_table(chart, party)._replace(folded=False, is_party=False)
        steps = Section("Own steps", "These are the steps of part.plan.", [table])
    work, *others = shared.briefs
    own_work = [line for line in work_brief(chart, ()).lines if line.subject == party]
    work = work._replace(lines=[*own_work, *(line for line in work.lines if line.subject != party)])
    if own.risk:
        others = [*(brief for brief in others if brief.title != AT_RISK), risk_brief(own.risk)]
    return replace(
        shared,
        findings=[f"This page is private to {party}: it has {party}'s own steps.", *shared.findings],
        briefs=[work, *others],
        chart=chart,
        sections=[
            steps,
            *([risk_section(own.risk, with_reasons=False)] if own.risk else []),
            *shared.sections,
        ],
    )


def _findings(outcome: HandoverOutcome) -> Iterator[str]:
    if outcome.rearrangement:
        yield outcome.rearrangement.headline
    if not outcome.agreed:
        yield from outcome.obstacles
    elif goals := [goal for entry in outcome.game.common.entries.values() for goal in entry.goals]:
        yield f"It reaches {listed(dict.fromkeys(goals))}."
    yield from [TIME_WARNING] * (outcome.agreed and outcome.cut_short)


def _work(agreed: Proposed) -> Brief:
    lines = []
    for party, end in agreed.draft.ends.items():
        own = (placed.handover for placed in agreed.draft.handovers if placed.party == party)
        given = listed(dict.fromkeys(product for handover in own for product in wording.gives(handover)))
        lines.append(Line(party, f"is done by {moment(end)}" + (f", and gives {given}." if given else ".")))
    return Brief(WORK, lines)


def _sooner_plans(outcome: HandoverOutcome, agreed: Proposed) -> Iterator[tuple[str, Proposed]]:
    """Each party whose work would end sooner in another plan that all accept, with the soonest such plan."""
    accepted = [proposed for proposed in outcome.game.table if not proposed.objections]
    for party, end in agreed.draft.ends.items():
        soonest = min(accepted, key=lambda proposed: proposed.draft.ends[party])
        if is_noticeably_less(soonest.draft.ends[party], end):
            yield party, soonest


def _given_up(outcome: HandoverOutcome, agreed: Proposed) -> Iterator[Line]:
    """Values are private. So this has the times, and the later plans that a party called better than the agreed one."""
    for party, other in _sooner_plans(outcome, agreed):
        ends = (moment(each.draft.ends[party]) for each in (other, agreed))
        text = f"would have been done by {' instead of '.join(ends)} under {other.name}."
        yield Line(party, text, [Cell(other.name, move=other.move.id)])
    for later in (proposed for proposed in outcome.game.table[agreed.number :] if not proposed.objections):
        worse = listed(move.speaker for move in later.against)
        for party, verdict in later.verdicts.items():
            if verdict.content.preference == "better" and worse:
                evidence = [Cell(f"{party} on {later.name}", move=verdict.id)]
                yield Line(party, f"preferred {later.name}, which was worse for {worse}.", evidence)


def _ways_out(outcome: HandoverOutcome) -> Iterator[Line]:
    """For each different set of obstacles, the plan that comes nearest, and what would have to give."""
    nearest: dict[frozenset[str], Proposed] = {}
    for proposed in outcome.game.table if not outcome.game.left and not outcome.game.floor else ():
        obstacles = frozenset(what for what, _ in _obstacles(proposed))
        if obstacles not in nearest or proposed.draft.is_sooner_than(nearest[obstacles].draft):
            nearest[obstacles] = proposed
    for obstacles, proposed in sorted(nearest.items(), key=lambda pair: len(pair[0])):
        if not any(other < obstacles for other in nearest):
            conditions = listed(f"{what}{amount}" for what, amount in _obstacles(proposed))
            evidence = [Cell(f"{move.speaker} objects", move=move.id) for move in proposed.objections]
            text = f"would end at {moment(proposed.draft.makespan)}. Its objections are met if {conditions}."
            yield Line(proposed.name, text, evidence)


def _obstacles(proposed: Proposed) -> Iterator[tuple[str, str]]:
    """A clause for what each objection asks, in two parts: what must give, and by how much."""
    draft = proposed.draft
    for move in proposed.objections:
        late = [one for one in draft.late if one.party == move.speaker]
        for amount, party, number in late:
            what = (
                f"handover that {wording.label(draft.handovers[number - 1].handover)}"
                if number
                else "own work"
            )
            yield f"{party} can put back the limit on its {what}", f" by {wording.delay(amount)}"
        if not late:
            about = listed(move.content.about)
            yield (
                (
                    f"{move.speaker} is satisfied on {about}"
                    if about
                    else f"{move.speaker} lifts a private limit"
                ),
                "",
            )


def _risks(outcome: HandoverOutcome) -> list[Brief]:
    verdicts = outcome.game.agreed.verdicts if outcome.game.agreed else {}
    lines = [
        Line(
            party,
            "says that its uncertain durations can break the plan.",
            [Cell("", note=said.text, move=said.id)],
        )
        for party in outcome.at_risk
        for said in [verdicts[party]]
    ]
    return [Brief(AT_RISK, [*lines, Line("", _PRIVATE_RISK)])] if lines else []


def _handovers(outcome: HandoverOutcome, timeline: Timeline) -> Section:
    late = {one.number: one.amount for one in timeline.draft.late}
    rows: list[Row] = []
    for n, placed in enumerate(timeline.draft.handovers, 1):
        when = Cell(
            wording.window(placed.start, outcome.latest_starts[n - 1] if outcome.agreed else placed.start)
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
        list(_trade_off_plots(outcome)),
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


def _trade_off_plots(outcome: HandoverOutcome) -> Iterator[Scatter]:
    """For each party that could have been done sooner: its own end against the end of all work, in each plan."""
    agreed = outcome.game.agreed
    for party, _ in _sooner_plans(outcome, agreed) if agreed else ():
        points = [
            Point(p.name, p.draft.makespan, p.draft.ends[party], "agreed" if p is agreed else "rival")
            for p in outcome.game.table
            if not p.objections
        ]
        yield Scatter(
            Axis("when all are done", is_time=True), Axis(f"when {party} is done", is_time=True), points
        )

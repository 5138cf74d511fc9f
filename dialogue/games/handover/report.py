"""The pages of a handover dialogue: the shared one, and each party's own. The shared one needs only the record."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from dialogue.display.chart import Bar, Chart, Leeway, deadlines_in, timed_windows
from dialogue.display.costs import amount, flow
from dialogue.display.parties import WORK, party_table, work_brief
from dialogue.display.plots import Axis, Point, Scatter
from dialogue.display.report import Brief, Cell, Line, Report, Row, Section, Table
from dialogue.display.risk import AT_RISK, PlanRisk
from dialogue.games.handover import labels
from dialogue.games.handover.outcome import HandoverOutcome, window_leeway
from dialogue.games.handover.protocol.draft import is_noticeably_less
from dialogue.games.handover.protocol.state import Proposed, fair_choice
from dialogue.games.handover.timeline import Timeline
from dialogue.referee.report import GIVEN_UP, NOTHING_GIVEN_UP, WAYS_OUT, report_of
from dialogue.support.clock import moment, window_text
from planning.model.numbers import approximately
from planning.words import counted, listed

_SHARED = "A party may start a handover as late as its latest start, if its own steps allow, without telling anyone."
_OWN = "Keep these steps in their order, and start each by its latest start. No other party is then held up."
_PAYMENTS = (
    "A party's best case is its cost if the others had nothing else to do, with their work at list prices. "
    "Each party bears its best case, and a share of what the plan costs beyond all the best cases."
)
_PRIVATE_RISK = (
    "Each party has judged only its own uncertain durations, and its own page has the plot. "
    "This page gives the joint chance if every party sets share_risk."
)


def handover_report(outcome: HandoverOutcome, own_risk: PlanRisk | None = None) -> Report:
    state, timeline, risk = outcome.game, outcome.timeline, own_risk or outcome.joint_risk
    chart = _shared_chart(outcome, timeline) if timeline else None
    goals = listed(dict.fromkeys(goal for entry in state.common.entries.values() for goal in entry.goals))
    first_briefs, briefs = [], []
    if agreed := state.agreed:
        first_briefs.append(_work(agreed))
        given_up = _given_up(outcome, _before_widening(outcome, agreed))
        briefs.append(
            _payers(outcome) if outcome.accounts else Brief(GIVEN_UP, list(given_up), NOTHING_GIVEN_UP)
        )
        # A page that has the risk in numbers need not say who is at risk.
        if outcome.at_risk and risk is None:
            briefs.append(_risks(outcome.at_risk, agreed))
    elif ways := list(_ways_out(outcome)):
        first_briefs.append(Brief(WAYS_OUT, ways))
    findings = [f"It reaches {goals}."] if goals and outcome.agreed else []
    sections = [_handovers(outcome, timeline, chart), _plans(outcome)] if timeline and chart else []
    if outcome.accounts:
        findings.append(outcome.total_text)
        sections.insert(0, _payments(outcome))
    return report_of(
        outcome,
        counts={
            "handover": len(chart.bars) if chart else 0,
            "plan": len(state.table),
            "question": outcome.questions,
        },
        findings=findings,
        first_briefs=first_briefs,
        briefs=briefs,
        chart=chart,
        risk=risk,
        sections=sections,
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
    chart = _own_chart(outcome, shared.chart, party)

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
    if account := outcome.account_for(party):
        briefs.insert(0, account.brief)
    return replace(
        shared, findings=[*notes, *shared.findings], briefs=[work, *briefs], chart=chart, sections=sections
    )


def _payments(outcome: HandoverOutcome) -> Section:
    head, *rows = outcome.payment_table
    table = Table(f"In {outcome.money}", head, [list(map(Cell, row)) for row in rows])
    return Section("Payments", _PAYMENTS, [table])


def _payers(outcome: HandoverOutcome) -> Brief:
    paid = sorted(((payment, party) for party, payment in outcome.payments.items() if payment))
    lines = [Line(party, f"{flow(payment, outcome.money)}.") for payment, party in paid]
    return Brief("Who pays", lines, "Nobody.")


def _handovers(outcome: HandoverOutcome, timeline: Timeline, chart: Chart) -> Section:
    late = {one.number: one.amount for one in timeline.draft.late}
    rows: list[Row] = []
    for bar, placed in zip(chart.bars, timeline.draft.handovers, strict=True):
        when = Cell(window_text(bar.start, bar.leeway.latest_start if bar.leeway else bar.start))
        if bar.step in late:
            when = Cell(when.text, "bad", f"{labels.delay(late[bar.step])} too late")
        awaited = ", ".join(chart.bars[number - 1].number for number in timeline.waits_for[bar.step])
        what, length = labels.description(placed.handover), approximately(placed.handover.length)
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
            opened.question or "the offers", note=opened.text if opened.question else "", move=opened.id
        )
        if draft.horizon is not None:
            origin = Cell("wider windows", move=proposed.move.id)
        total = "" if proposed.total is None else amount(proposed.total, outcome.money)
        rows.append([name, end, *[Cell(total)] * bool(outcome.money), origin, _fate(outcome, proposed)])
    table = Table("", ["Plan", "Ends at", *["Total"] * bool(outcome.money), "Came from", "Fate"], rows)
    if outcome.money:
        return Section(
            "Plans", "Of the plans that all accept, the one with the least total is chosen.", [table]
        )
    lead = "A plan replaces the one before if it is worse for no party, and better for some or sooner."
    if outcome.game.ranked:
        lead = "Of the plans that no other beats for all, the one whose worst rank with any party is best is chosen."
    return Section("Plans", lead, [table], list(_trade_off_plots(outcome)))


def _fate(outcome: HandoverOutcome, proposed: Proposed) -> Cell:
    if proposed is outcome.game.agreed:
        return Cell("agreed", "good")
    if not proposed.against or proposed.total is not None:
        return Cell("not chosen", "quiet")
    move = proposed.against[0]
    verb = "worse for" if move.locution == "accept" else "rejected by"
    return Cell(f"{verb} {move.speaker}", "bad", move.text, move.id)


# The charts: the shared timeline, and a party's own steps.


def _shared_chart(outcome: HandoverOutcome, timeline: Timeline) -> Chart:
    """The agreed handovers, or else the nearest plan found, with the latest times that it misses."""
    draft, bars = timeline.draft, []
    for n, placed in enumerate(draft.handovers, 1):
        bar = Bar(
            n, labels.label(placed.handover), placed.start, placed.end, (placed.party,), noun="handover"
        )
        if outcome.agreed:
            bar = replace(bar, id=outcome.ids[n - 1], leeway=outcome.leeway[n - 1])
        bars.append(bar)
    missed = (late for late in draft.late if late.number)
    return Chart(
        "The shared timeline" if outcome.agreed else "The nearest plan found",
        tuple(bars),
        dict(timed_windows({"": timeline.encoding})),
        {f"handover {n} must end": draft.handovers[n - 1].end - delay for delay, _, n in missed},
        now=timeline.common.now or Fraction(0),
        lead=_SHARED if outcome.agreed else "These handovers were not agreed.",
        without_slack="fixed start",
    )


def _own_chart(outcome: HandoverOutcome, shared: Chart, party: str) -> Chart:
    """The party's steps, and after them the handovers that they wait for, or that wait for them."""
    own = outcome.own_results[party]
    places = {step.handover: place for place, step in enumerate(own.steps, 1) if step.handover}
    handovers = (shared.bars[number - 1] for number in places)
    near = sorted({other.step for bar in handovers for other in (*shared.awaited(bar), *shared.waiting(bar))})
    places |= {number: place for place, number in enumerate(near, len(own.steps) + 1)}

    def leeway(start: Fraction, latest: Fraction, handover: int | None) -> Leeway:
        awaited = shared.bars[handover - 1].waits_for if handover else ()
        return window_leeway(start, latest, [places[number] for number in awaited if number in places])

    bars = []
    for place, (step, latest, n, step_id) in enumerate(own.steps, 1):
        bar = Bar(place, str(step.action), step.start, step.end, (party,), leeway(step.start, latest, n))
        bars.append(replace(bar, id=step_id, note="handover" if n else "private"))
    for n in near:
        bar, latest = shared.bars[n - 1], outcome.leeway[n - 1].latest_start
        bars.append(replace(bar, step=places[n], leeway=leeway(bar.start, latest, n)))
    title = f"The steps of {party}, and the handovers next to them"
    return replace(shared, title=title, bars=tuple(bars), deadlines=deadlines_in([own.task]), lead=_OWN)


# The first answers, and the plot of what was given up.


class _Loss(NamedTuple):
    """The `party` would have been done sooner in the `other` plan. The agreed one helps the `winner` most."""

    party: str
    other: Proposed
    winner: str


class _Obstacle(NamedTuple):
    """What must give for an objection to be met, and by how much if it is a time."""

    what: str
    amount: Fraction | None = None

    def __str__(self) -> str:
        return self.what if self.amount is None else f"{self.what} by {labels.delay(self.amount)}"


def _work(agreed: Proposed) -> Brief:
    lines = []
    for party, end in agreed.draft.ends.items():
        own = (placed.handover for placed in agreed.draft.handovers if placed.party == party)
        given = listed(dict.fromkeys(product for handover in own for product in labels.gives(handover)))
        lines.append(Line(party, f"is done by {moment(end)}" + (f", and gives {given}." if given else ".")))
    return Brief(WORK, lines)


def _before_widening(outcome: HandoverOutcome, agreed: Proposed) -> Proposed:
    """Wider windows put some starts off. That is no loss to another plan, so plans are compared without it."""
    ranked = outcome.game.ranked
    return fair_choice(ranked) if ranked and agreed.draft.horizon is not None else agreed


def _losses(outcome: HandoverOutcome, agreed: Proposed) -> Iterator[_Loss]:
    """Each party whose work would end sooner in another plan that all accept, with the soonest such plan."""
    accepted = [p for p in outcome.game.table if not p.objections and p.draft.horizon is None]
    ends = agreed.draft.ends
    for party, end in ends.items():
        other = min(accepted, key=lambda proposed: proposed.draft.ends[party])
        if is_noticeably_less(other.draft.ends[party], end):
            gains = {name: time - ends[name] for name, time in other.draft.ends.items() if name != party}
            yield _Loss(party, other, max(gains, key=gains.__getitem__))


def _given_up(outcome: HandoverOutcome, agreed: Proposed) -> Iterator[Line]:
    """Values are private. So this has the times, and the later plans that a party called better than the agreed one."""
    for party, other, winner in _losses(outcome, agreed):
        own, theirs = (
            " instead of ".join(dict.fromkeys(moment(plan.draft.ends[name]) for plan in (other, agreed)))
            for name in (party, winner)
        )
        text = f"would have been done by {own} under {other.name}, and {winner} by {theirs}."
        yield Line(party, text, [Cell(other.name, move=other.move.id)])
    for later in (proposed for proposed in outcome.game.table[agreed.number :] if not proposed.objections):
        worse = listed(move.speaker for move in later.against)
        for party, verdict in later.verdicts.items():
            if verdict.content.preference == "better" and worse:
                evidence = [Cell(f"{party} on {later.name}", move=verdict.id)]
                yield Line(party, f"preferred {later.name}, which was worse for {worse}.", evidence)


def _trade_off_plots(outcome: HandoverOutcome) -> Iterator[Scatter]:
    """For each party that could have been done sooner: its end against that of the party that gained, in each plan."""
    agreed = outcome.game.agreed and _before_widening(outcome, outcome.game.agreed)
    for party, _, winner in _losses(outcome, agreed) if agreed else ():
        points = [
            Point(p.name, p.draft.ends[winner], p.draft.ends[party], "agreed" if p is agreed else "rival")
            for p in outcome.game.table
            if not p.objections and p.draft.horizon is None
        ]
        across, up = (Axis(f"when {name} is done", is_time=True) for name in (winner, party))
        yield Scatter(across, up, points)


def _ways_out(outcome: HandoverOutcome) -> Iterator[Line]:
    """For each different set of obstacles, the plan that comes nearest, and what would have to give."""
    nearest: dict[frozenset[str], Proposed] = {}
    for proposed in outcome.game.table if not outcome.game.left and not outcome.game.floor else ():
        obstacles = frozenset(what for what, _ in _obstacles(proposed))
        if obstacles not in nearest or proposed.draft.is_sooner_than(nearest[obstacles].draft):
            nearest[obstacles] = proposed
    for obstacles, proposed in sorted(nearest.items(), key=lambda pair: len(pair[0])):
        if not any(other < obstacles for other in nearest):
            conditions = listed(_obstacles(proposed))
            evidence = [Cell(f"{move.speaker} objects", move=move.id) for move in proposed.objections]
            text = f"would end at {moment(proposed.draft.makespan)}. Its objections are met if {conditions}."
            yield Line(proposed.name, text, evidence)


def _obstacles(proposed: Proposed) -> Iterator[_Obstacle]:
    draft = proposed.draft
    for move in proposed.objections:
        late = [one for one in draft.late if one.party == move.speaker]
        for delay, party, n in late:
            work = f"handover that {labels.label(draft.handovers[n - 1].handover)}" if n else "own work"
            yield _Obstacle(f"{party} can put back the limit on its {work}", delay)
        if not late:
            about = listed(move.content.about)
            yield _Obstacle(
                f"{move.speaker} {f'is satisfied on {about}' if about else 'lifts a private limit'}"
            )


def _risks(parties: Sequence[str], agreed: Proposed) -> Brief:
    verdicts = map(agreed.verdicts.__getitem__, parties)
    lines = [
        Line(move.speaker, "is at risk.", [Cell("its verdict", note=move.text, move=move.id)])
        for move in verdicts
    ]
    return Brief(AT_RISK, [*lines, Line("", _PRIVATE_RISK)])

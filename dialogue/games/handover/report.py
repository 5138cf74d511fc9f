"""The pages of a handover dialogue: the shared one, and each party's own. The shared one needs only the record."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.claims import belief_in
from dialogue.beliefs.settlement import Settlement
from dialogue.display.chart import Bar, Chart, Leeway
from dialogue.display.report import Cell, Report, Row, Section, Table, tally, unfinished
from dialogue.games.handover import wording
from dialogue.games.handover.outcome import HandoverOutcome
from dialogue.games.handover.own_results import PartStep
from dialogue.games.handover.protocol.state import Proposed
from dialogue.games.handover.summary import TIME_WARNING, finishes, headline
from dialogue.games.handover.timeline import Timeline
from dialogue.games.plan.report.beliefs import BeliefTables, section_of
from dialogue.games.plan.wording import risks
from dialogue.questions.scheme import Proposal, propose
from dialogue.referee.graph import ArgumentGraph
from dialogue.referee.move import Move
from dialogue.support.clock import moment
from planning.model.numbers import approximately
from planning.words import counted

_FIXED = "fixed start"
_WINDOWS = "A party may start each handover at any time in its window that its own steps allow, without telling anyone."


def handover_report(outcome: HandoverOutcome) -> Report:
    state, timeline = outcome.game, outcome.timeline
    findings = [finishes(state), *[TIME_WARNING] * outcome.cut_short] if outcome.agreed else outcome.obstacles
    changes = [outcome.rearrangement.headline] if outcome.rearrangement else []
    handovers = len(timeline.draft.handovers) if timeline else 0
    return Report(
        headline=(not outcome.agreed and unfinished(state.floor)) or headline(outcome),
        agreed=outcome.agreed if outcome.agreed or not state.floor else None,
        findings=[*changes, *findings, *risks(outcome.at_risk)],
        figures=tally(
            handover=handovers, plan=len(state.table), question=outcome.questions, move=state.moves
        ),
        chart=_shared_chart(outcome, timeline) if timeline else None,
        sections=[*([_handovers(outcome, timeline), _plans(outcome)] if timeline else []), _beliefs(outcome)],
        roots=frozenset(proposed.move.id for proposed in state.table),
    )


def own_report(outcome: HandoverOutcome, party: str) -> Report | None:
    """The shared page, with the party's own steps in the chart and in a table of their own."""
    steps, timeline = outcome.own_results[party].steps, outcome.timeline
    if not timeline or outcome.part_for(party) is None:
        return None
    shared = handover_report(outcome)
    note = f"This page is private to {party}: it has {party}'s own steps."
    return replace(
        shared,
        findings=[note, *shared.findings],
        chart=_own_chart(outcome, timeline, party, steps),
        sections=[_own_steps(timeline, party, steps), *shared.sections],
    )


def _bar(place: int, label: str, party: str, times: Sequence[Fraction], after: Sequence[int]) -> Bar:
    begins, ends, latest = times
    slack = latest - begins
    return Bar(place, label, begins, ends, party, Leeway(slack, ends, (begins, ends + slack), tuple(after)))


def _shared_chart(outcome: HandoverOutcome, timeline: Timeline) -> Chart:
    bars = []
    for n, placed in enumerate(timeline.draft.handovers, 1):
        label = wording.label(placed.handover)
        if outcome.agreed:
            times = placed.start, placed.end, outcome.latest_starts[n - 1]
            bars.append(_bar(n, label, placed.party, times, timeline.waits_for[n]))
        else:
            bars.append(Bar(n, label, placed.start, placed.end, placed.party))
    return Chart(
        "The shared timeline" if outcome.agreed else "The nearest plan found",
        tuple(bars),
        without_slack=_FIXED,
    )


def _own_chart(outcome: HandoverOutcome, timeline: Timeline, party: str, steps: Sequence[PartStep]) -> Chart:
    """The party's steps, and after them the handovers that they wait for, or that wait for them."""
    own = [step.handover for step in steps if step.handover]
    near = sorted({other for n in own for other in (*timeline.waits_for[n], *timeline.awaited_by[n])})
    places = {step.handover: place for place, step in enumerate(steps, 1) if step.handover}
    places |= {n: place for place, n in enumerate(near, len(steps) + 1)}

    def after(handover: int | None) -> list[int]:
        return [places[n] for n in timeline.waits_for[handover] if n in places] if handover else []

    bars = [
        _bar(place, str(step.action), party, (step.start, step.end, latest), after(handover))
        for place, (step, latest, handover) in enumerate(steps, 1)
    ]
    for n in near:
        placed = timeline.draft.handovers[n - 1]
        times = placed.start, placed.end, outcome.latest_starts[n - 1]
        bars.append(_bar(places[n], wording.label(placed.handover), placed.party, times, after(n)))
    return Chart(f"The steps of {party}, and the handovers next to them", tuple(bars), without_slack=_FIXED)


def _window(opens: Fraction, closes: Fraction) -> Cell:
    return Cell(wording.window(opens, closes).replace(" ", "\N{NO-BREAK SPACE}"))


def _neighbours(timeline: Timeline, numbers: Sequence[int]) -> list[Cell]:
    placed = ((n, timeline.draft.handovers[n - 1]) for n in numbers)
    return [Cell(one.party, note=f"handover {n}: {wording.label(one.handover)}") for n, one in placed]


def _own_steps(timeline: Timeline, party: str, steps: Sequence[PartStep]) -> Section:
    rows: list[Row] = [
        [
            Cell(str(place)),
            Cell(str(step.action), "code", f"handover {handover}" if handover else "private"),
            _window(step.start, latest),
            Cell(approximately(step.end - step.start)),
            _neighbours(timeline, timeline.waits_for[handover] if handover else ()),
            _neighbours(timeline, timeline.awaited_by[handover] if handover else ()),
        ]
        for place, (step, latest, handover) in enumerate(steps, 1)
    ]
    head = ["Step", "Action", "Window", "Lasts", "Waits for", "Awaited by"]
    lead = "Keep these steps in their order, and start each in its window. No other party is then held up."
    return Section(
        "Own steps", lead if rows else f"{party} has nothing to do.", [Table("", head, rows)] * bool(rows)
    )


def _handovers(outcome: HandoverOutcome, timeline: Timeline) -> Section:
    late = {one.number: one.amount for one in timeline.draft.late}
    rows: list[Row] = []
    for n, placed in enumerate(timeline.draft.handovers, 1):
        when = _window(placed.start, outcome.latest_starts[n - 1] if outcome.agreed else placed.start)
        rows.append(
            [
                Cell(str(n)),
                Cell(placed.party),
                Cell(wording.description(placed.handover)),
                when._replace(tone="bad", note=f"{wording.delay(late[n])} too late") if n in late else when,
                Cell(approximately(placed.handover.length)),
                Cell(", ".join(map(str, timeline.waits_for[n]))),
                Cell(", ".join(map(str, timeline.awaited_by[n]))),
            ]
        )
    head = [
        "Handover",
        "By",
        "What it does",
        "Window" if outcome.agreed else "Start",
        "Lasts",
        "Waits for",
        "Awaited by",
    ]
    lead = _WINDOWS if outcome.agreed else "These handovers were not agreed."
    return Section("Handovers", lead, [Table("", head, rows)])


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
    return Section("Plans", lead, [Table("", ["Plan", "Ends at", "Came from", "Fate"], rows)])


def _fate(outcome: HandoverOutcome, proposed: Proposed) -> Cell:
    if proposed is outcome.game.agreed:
        return Cell("agreed", "good")
    for move in _against(proposed):
        return Cell(
            f"{'worse for' if move.locution == 'accept' else 'rejected by'} {move.speaker}",
            "bad",
            move.text,
            move.id,
        )
    return Cell("not chosen", "quiet")


def _against(proposed: Proposed) -> list[Move]:
    verdicts = proposed.verdicts.values()
    return proposed.objections or [move for move in verdicts if move.content.preference == "worse"]


def _beliefs(outcome: HandoverOutcome) -> Section:
    stated = (
        (move, belief) for move in outcome.record.moves for belief in getattr(move.content, "beliefs", ())
    )
    tables = BeliefTables(outcome.game.common.settlements, {(m.speaker, b.about): m.id for m, b in stated})
    return section_of(
        [
            tables.revised(outcome.revisions),
            tables.disputed(outcome.disagreements),
            tables.learned(outcome.learned),
        ]
    )


def handover_graph(outcome: HandoverOutcome) -> ArgumentGraph:
    """Objections attack their plans, and the standing plan attacks all the others. Its premises are its handovers."""
    graph, standing = ArgumentGraph(), outcome.game.standing
    for proposed in outcome.game.table:
        handovers = proposed.draft.handovers if proposed is standing else ()
        premises = [
            f"From {moment(h.start)} to {moment(h.end)}, {h.party} {wording.description(h.handover)}."
            for h in handovers
        ]
        graph.add(proposed.move, premises=premises)
    for proposed in outcome.game.table:
        for move in _against(proposed) or ([standing.move] if standing and standing is not proposed else []):
            graph.attack(move, proposed.move)
    return graph


def handover_proposals(outcome: HandoverOutcome) -> Iterator[tuple[Move, Proposal]]:
    """Each plan as an instance of the proposal scheme. It follows from the record, so no move repeats it."""
    settlements = outcome.game.common.settlements
    for proposed in outcome.game.table:
        timeline = Timeline(outcome.game.common, proposed.draft)
        yield proposed.move, replace(_scheme(timeline, settlements), name=proposed.name)


def _scheme(timeline: Timeline, settlements: Mapping[str, Settlement]) -> Proposal:
    task = timeline.run.task
    parties = {action.name: timeline.party_of(n) for n, action in enumerate(timeline.actions, 1)}

    def position(about: str) -> Belief:
        return settlements[about].final("") if about in settlements else belief_in(task, about)

    return propose(timeline.run, position, {}, lambda call: parties[call.name])

"""The plan dialogue's own parts of its page."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from dialogue.beliefs.wording import claim_clause
from dialogue.display.chart import Chart, chart_of, deadlines_in
from dialogue.display.parties import work_brief
from dialogue.display.plots import Axis, Point, PointKind, Scatter
from dialogue.display.report import Brief, Cell, Line, Report, Row, Section, Table
from dialogue.games.plan.agents.disputes import blocking_ties, broken_norms, workable
from dialogue.games.plan.outcome import PlanOutcome, WayOut
from dialogue.games.plan.protocol.comparing import (
    best_measures,
    costs,
    measures,
    statuses_beside,
    unbeaten,
)
from dialogue.games.plan.protocol.content import Offer
from dialogue.games.plan.protocol.selection import as_good, ranks
from dialogue.games.plan.protocol.state import PlanState, Tabled
from dialogue.games.plan.report.focus import focus_by_move
from dialogue.games.plan.report.history import PlanHistory, history_of
from dialogue.questions.stated_model import schedules, stated_model
from dialogue.referee.report import (
    GIVEN_UP,
    NOTHING_GIVEN_UP,
    WAYS_OUT,
    BeliefTables,
    chart_and_risk,
    norm_lines,
    report_of,
)
from dialogue.support.clock import moment
from dialogue.support.grouping import group_by_answer
from dialogue.support.names import name_list
from planning.model.numbers import approximately, rounded
from planning.simulation.simulator import check
from planning.simulation.valuation import STATUS_COSTS, STATUS_WORDS
from planning.words import counted, listed

_TONES = {"+": "good", "=": "quiet", "-": "bad"}
_SIGNS = {"+": "+", "=": "=", "-": "\N{MINUS SIGN}"}
_LEAD = "How each plan bears on the values in each agent's own model: + promotes, = neutral, \N{MINUS SIGN} demotes."


def plan_report(outcome: PlanOutcome) -> Report:
    state, history = outcome.game, history_of(outcome.record)
    chart, risk = chart_and_risk(outcome)
    charted, first_briefs = outcome.chosen, []
    if chart:
        first_briefs.append(work_brief(chart, list(state.goals)))
    elif ways := ways_out(outcome):
        charted = ways[0].entry
        chart = _blocked_chart(outcome, charted)
        first_briefs.append(_ways_out_brief(outcome, ways))
    return report_of(
        outcome,
        counts={"plan": len(state.table), "question": outcome.questions},
        findings=list(_findings(outcome, history)),
        first_briefs=first_briefs,
        briefs=[_given_up(outcome)] if outcome.agreed else [],
        chart=chart,
        risk=risk,
        sections=[_plans_section(outcome, history)] if state.table else [],
        focus=focus_by_move(outcome.record.replay(), state.lineage(charted)),
        roots=[history.first_tabling(entry).id for entry in state.table],
    )


def _blocked_chart(outcome: PlanOutcome, entry: Tabled) -> Chart:
    """The chart of a plan that settling some disputes would allow, with any deadline that it misses."""
    chart = chart_of(f"What could be had: {entry.label}", entry.plan, schedules(entry.plan, entry.proposal))
    return replace(chart, deadlines=deadlines_in([stated_model(entry.proposal, norms=outcome.norms)]))


def _findings(outcome: PlanOutcome, history: PlanHistory) -> Iterator[str]:
    state = outcome.game
    if entry := outcome.chosen:
        first, *later = history.proposers(entry)
        story = f"It was proposed by {first}"
        if later:
            story += f" and then by {listed(later)}"
        if others := [agent for agent in entry.offers if agent not in (first, *later)]:
            story += f", and accepted by {name_list(others)}"
        yield " ".join([f"{story}.", *outcome.details])
        yield f"It reaches the goal {entry.proposal.goal}."
    if gone := [agent for agent in state.context.agents if state.closed and agent not in state.goals]:
        yield f"{listed(gone)} left before the end."


def _given_up(outcome: PlanOutcome) -> Brief:
    """The plans that agents would rather have had, the values that the agreed plan demotes, and the norms invoked."""
    lines = [Line(agent, text) for agent, text in outcome.concessions]
    demoted = {
        agent: listed(name for name in own if own[name] == "-") for agent, own in outcome.values.items()
    }
    for values, agents in group_by_answer(demoted).items():
        if values:
            lines.append(Line(name_list(agents), f"accepted that it demotes {values}."))
    return Brief(GIVEN_UP, [*lines, *norm_lines(outcome)], NOTHING_GIVEN_UP)


# The ways out of a deadlock: the defeated plans that only disputes block.


def ways_out(outcome: PlanOutcome) -> list[WayOut]:
    """Each least set of disputes that blocks a proposed plan, with the soonest such plan. The easiest comes first."""
    state = outcome.game
    if outcome.agreed or not state.closed or not state.rules.revises:
        return []
    # An agent names only its easiest plan as it leaves. For the other plans, the same test runs on what was said.
    named = [way for way in outcome.named_ways_out if way.disputes]
    unnamed = [entry for entry in state.table if all(entry is not way.entry for way in named)]
    derived = [WayOut(entry, entry.proponent, _disputes(outcome, entry)) for entry in unnamed]
    found: list[WayOut] = []
    for way in (*named, *sorted(derived, key=WayOut.difficulty)):
        conditions = set(_conditions(outcome, way))
        if conditions and not any(conditions.issuperset(_conditions(outcome, other)) for other in found):
            found.append(way)
    return found


def _disputes(outcome: PlanOutcome, entry: Tabled) -> tuple[str, ...]:
    """The ties and the norms that block the plan. There are none if it fails even as its proponent sees things."""
    said = entry.proposal, outcome.stated_terms, outcome.final_beliefs(entry.proponent, entry.topics)
    own = stated_model(*said)
    if not (run := workable(own, entry.plan)):
        return ()
    ties = [tie for tie in outcome.game.ties if tie.about in entry.topics]
    under_norms = check(stated_model(*said, outcome.norms), run.plan)
    return (*blocking_ties(own, ties, entry.plan), *broken_norms(under_norms))


def _conditions(outcome: PlanOutcome, way: WayOut) -> Iterator[str]:
    """A clause for how each of the disputes must be settled."""
    for about in way.disputes:
        if about not in outcome.settled:
            yield f"{about} is lifted"
        elif (belief := outcome.settled[about].final(way.advocate)).is_action:
            yield f"{about} works as {way.advocate} defines it"
        else:
            yield claim_clause(belief)


def _ways_out_brief(outcome: PlanOutcome, ways: Sequence[WayOut]) -> Brief:
    tables, lines = BeliefTables(outcome), []
    for way in ways:
        settled = (outcome.settled[about] for about in way.disputes if about in outcome.settled)
        evidence = [cell for settlement in settled for cell in tables.against(settlement, way.advocate)]
        end, conditions = moment(way.entry.plan.makespan), listed(_conditions(outcome, way))
        text = f"would end at {end}. Its objections are met if {conditions}."
        lines.append(Line(way.entry.label, text, evidence))
    return Brief(WAYS_OUT, lines)


# The proposals side by side, as a table and as plots.


def _plans_section(outcome: PlanOutcome, history: PlanHistory) -> Section:
    state, agents = outcome.game, outcome.record.context.agents
    best = {agent: best_measures(state.live_entries, agent) for agent in agents}

    rows: list[Row] = []
    for entry in sorted(state.table, key=lambda entry: entry is not outcome.chosen):
        first, proposers = history.first_tabling(entry), listed(history.proposers(entry))
        # The agreed plan ends as the headline says: each step has the longest duration that any agent gives it.
        end = (outcome.plan if outcome.plan and entry is outcome.chosen else entry.plan).makespan
        row: list[Cell | list[Cell]] = [Cell(entry.label, note=f"by {proposers}", move=first.id)]
        row.append(Cell(moment(end), note=counted(len(entry.plan.steps), "step")))
        for agent in agents:
            offer = history.offers.get((entry.number, agent))
            row.append(_opinion(entry, offer, best[agent], state.rankings.get(agent, ())))
        rows.append([*row, _fate(state, entry, history)])
    table = Table("", ["Plan", "Ends at", *agents, "Fate"], rows)
    return Section("Plans and values", _LEAD, [table], list(_trade_off_plots(outcome)))


def _opinion(
    entry: Tabled, offer: Offer | None, best: Mapping[str, Fraction], ranking: Sequence[Sequence[int]]
) -> list[Cell]:
    """The cells for one agent and one plan: the status and the measure of each value, and the plan's rank."""
    if offer is None:
        return [Cell("", note="did not accept")]
    amounts = {name: f" {approximately(m.amount)}" for name, m in offer.measures.items() if name != "time"}
    statuses = statuses_beside(offer, len(entry.plan.steps), best).items()
    chips = [Cell(f"{_SIGNS[sign]} {name}{amounts.get(name, '')}", _TONES[sign]) for name, sign in statuses]
    places = (rank for rank, tier in enumerate(ranking, 1) if entry.number in tier)
    return [*chips, *(Cell("", note=f"choice {rank}") for rank in places)]


def _trade_off_plots(outcome: PlanOutcome) -> Iterator[Scatter]:
    """The plans that all accept, by the values on which they differ. One value, time if it can be, is on every plot."""
    entries = outcome.accepted
    # A value with a measure is plotted by its amount, and any other by the cost of its status.
    stated = [{**costs(entry), **{n: m.amount for n, m in measures(entry).items()}} for entry in entries]
    common = set.intersection(*map(set, stated)) if stated else ()
    differing = [name for name in common if len({rounded(each[name]) for each in stated}) > 1]
    best = {entry.number for entry in unbeaten(entries)}

    def axis(name: str) -> Axis:
        if (measure := measures(entries[0]).get(name)) is None:
            return Axis(name, names={cost: STATUS_WORDS[sign] for sign, cost in STATUS_COSTS.items()})
        return Axis(name, f"{'more' if measure.maximize else 'less'} is better")

    x, *others = sorted(differing, key=lambda name: (name != "time", name)) or [""]
    for y in others:
        points = []
        for entry, amounts in zip(entries, stated, strict=True):
            kind: PointKind = (
                "agreed" if entry is outcome.chosen else "rival" if entry.number in best else "beaten"
            )
            points.append(Point(entry.label, amounts[x], amounts[y], kind))
        yield Scatter(axis(x), axis(y), points)


def _fate(state: PlanState, entry: Tabled, history: PlanHistory) -> Cell:
    """The cell that says what became of a proposal.

    If the move that defeated it gives no reason, the cell shows the last question about the plan.
    """
    closing, doubt = history.defeats.get(entry.number), history.doubts.get(entry.number)
    if entry.number == state.agreed:
        return Cell("agreed", "good")
    if closing is None:
        return Cell("not chosen" if state.closed else "on the table", "quiet", _why_not_chosen(state, entry))
    verb = {"reject_proposal": "rejected", "retract_proposal": "retracted"}.get(closing.locution, "dropped")
    reason = closing.text.removeprefix(entry.label).lstrip(": ")
    if doubt and not reason:
        return Cell(f"{verb} by {closing.speaker}", "bad", f"{doubt.speaker}: {doubt.text}", doubt.id)
    return Cell(f"{verb} by {closing.speaker}", "bad", reason, closing.id)


def _why_not_chosen(state: PlanState, entry: Tabled) -> str:
    """A sentence that says which of the fair rules of selection put the agreed plan before this one."""
    if not state.agreed or not state.rankings:
        return ""
    chosen, rankings = state.entry(state.agreed), state.rankings.values()
    own, worst = ranks(entry, rankings), max(ranks(chosen, rankings))
    for other in (chosen, *(e for e in state.table if e.live)):
        if (theirs := ranks(other, rankings)) != own and as_good(theirs, own):
            return f"{other.label} is better for some, and worse for none."
    is_amendment = any(version.number == entry.mends for version in state.lineage(chosen))
    if is_amendment and not as_good(own, ranks(chosen, rankings)):
        return f"It is worse for some than {chosen.label}, and a change must be worse for none."
    if max(own) > worst:
        return f"{chosen.label} is better for whoever likes it least."
    if max(own) == worst and len(entry.plan.steps) > len(chosen.plan.steps):
        return f"It ties with {chosen.label}, which has fewer steps."
    if not entry.backers.issuperset(state.rankings):
        return f"{listed(sorted(state.rankings.keys() - entry.backers))} did not back it."
    return f"It ties with {chosen.label}, which comes first by its actions and times."

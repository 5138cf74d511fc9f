"""The plan dialogue's own parts of its page."""

from collections.abc import Iterator
from dataclasses import replace

from dialogue.display.chart import Chart, chart_of, deadlines_in
from dialogue.display.parties import work_brief
from dialogue.display.report import Brief, Line, Report
from dialogue.games.plan.outcome import PlanOutcome
from dialogue.games.plan.protocol.state import Entry
from dialogue.games.plan.report.focus import focus_by_move
from dialogue.games.plan.report.history import PlanHistory, history_of
from dialogue.games.plan.report.plans import plans_section
from dialogue.games.plan.report.ways_out import ways_out, ways_out_brief
from dialogue.games.plan.trade_offs import GIVEN_UP, NOTHING_GIVEN_UP
from dialogue.questions.stated_model import schedules, stated_model
from dialogue.referee.report import norm_lines, report_of
from dialogue.referee.stated_schedules import chart_and_risk
from dialogue.support.grouping import group_by_answer
from dialogue.support.names import name_list
from planning.words import listed


def plan_report(outcome: PlanOutcome) -> Report:
    state, history = outcome.game, history_of(outcome.record)
    chart, risk = chart_and_risk(outcome)
    charted, first_briefs = outcome.chosen, []
    if chart:
        first_briefs.append(work_brief(chart, list(state.goals)))
    elif ways := ways_out(outcome):
        charted = ways[0].entry
        chart = _blocked_chart(outcome, charted)
        first_briefs.append(ways_out_brief(outcome, ways))
    return report_of(
        outcome,
        counts={"plan": len(state.table), "question": outcome.questions},
        findings=list(_findings(outcome, history)),
        first_briefs=first_briefs,
        briefs=[_given_up(outcome)] if outcome.agreed else [],
        chart=chart,
        risk=risk,
        sections=[plans_section(outcome, history)] if state.table else [],
        focus=focus_by_move(outcome.record.replay(), state.lineage(charted)),
        roots=[history.first_tabling(entry).id for entry in state.table],
    )


def _blocked_chart(outcome: PlanOutcome, entry: Entry) -> Chart:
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

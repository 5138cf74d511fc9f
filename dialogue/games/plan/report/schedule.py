"""The chart and the risk of a plan dialogue's plan, in the models that the record states."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.terms import Terms
from dialogue.display.chart import Chart, chart_of, deadlines_in
from dialogue.display.risk import PlanRisk
from dialogue.games.plan.outcome import Outcome
from dialogue.games.plan.protocol.state import Entry
from dialogue.questions.stated_model import schedules, stated_model
from planning.model.uncertain import Uncertain, ranges_in
from planning.timing import Schedule
from planning.timing.news import News


def stated_terms(outcome: Outcome) -> list[Terms]:
    return [move.content.terms for move in outcome.record.moves if hasattr(move.content, "terms")]


def final_beliefs(outcome: Outcome, entry: Entry, agent: str) -> tuple[Belief, ...]:
    """What the agent believes in the end, on the settled topics that may bear on the proposal."""
    return tuple(s.final(agent) for s in outcome.settlements if s.about in entry.topics or s.tied)


def agreed_schedules(outcome: Outcome, news: News | None) -> dict[str, Schedule]:
    """The agreed plan's schedule in each view that the agents take. `news` is what a running plan has allowed for."""
    if (entry := outcome.entry) is None:
        return {}
    views = {agent: final_beliefs(outcome, entry, agent) for agent in entry.offers}
    return schedules(entry.plan, entry.proposal, stated_terms(outcome), views, list(outcome.game.norms), news)


def agreed_chart(
    outcome: Outcome, found: Mapping[str, Schedule], performers: Sequence[Sequence[str]]
) -> Chart | None:
    return chart_of("The agreed plan", outcome.plan, found, performers) if outcome.plan is not None else None


def blocked_chart(outcome: Outcome, entry: Entry) -> Chart:
    """The chart of a plan that settling some disputes would allow, with any deadline that it misses."""
    chart = chart_of(f"What could be had: {entry.label}", entry.plan, schedules(entry.plan, entry.proposal))
    bound = stated_model(entry.proposal, norms=outcome.game.norms)
    return replace(chart, deadlines=deadlines_in([bound]))


def agreed_risk(outcome: Outcome, found: Mapping[str, Schedule]) -> PlanRisk | None:
    """The risk in the view that has most, if agents have stated ranges or differing estimates for the plan's steps."""
    if (plan := outcome.plan) is None or not found:
        return None
    estimates = (Uncertain(plan.step(number).action, own) for number, own in outcome.estimates.items())
    uncertain = (*outcome.game.uncertain, *estimates)
    if not ranges_in(plan, uncertain):
        return None
    from planning.uncertainty.assessment import risk, worst_of  # NumPy is slow to import.

    tasks = (
        (each.encoding.trace.task.with_problem(uncertain=uncertain), each.plan) for each in found.values()
    )
    worst = worst_of(risk(task, own) for task, own in tasks)
    return PlanRisk(worst, [str(step.action) for step in plan.steps], plan.makespan) if worst.steps else None

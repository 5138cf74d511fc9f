"""The chart and the risk of an agreed plan, in the models that the record states. A page has no others."""

from collections.abc import Collection, Mapping

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.terms import Terms
from dialogue.display.chart import Chart, chart_of
from dialogue.display.risk import PlanRisk
from dialogue.questions.stated_model import schedules
from dialogue.referee.outcome import GameOutcome
from planning.model.plan import Plan
from planning.model.uncertain import Uncertain, ranges_in
from planning.timing import Schedule


def stated_terms(outcome: GameOutcome) -> list[Terms]:
    return [move.content.terms for move in outcome.record.moves if hasattr(move.content, "terms")]


def final_beliefs(outcome: GameOutcome, topics: Collection[str], agent: str) -> tuple[Belief, ...]:
    """What the agent believes in the end on these topics, and on all that is still in dispute."""
    return tuple(s.final(agent) for s in outcome.settlements if s.about in topics or s.tied)


def chart_and_risk(outcome: GameOutcome) -> tuple[Chart | None, PlanRisk | None]:
    """Both come from the agreed plan's schedule in each view that the agents take of the beliefs."""
    entry, plan = outcome.entry, outcome.plan
    if entry is None or plan is None:
        return None, None
    views = {agent: final_beliefs(outcome, entry.topics, agent) for agent in entry.durations}
    terms, norms = stated_terms(outcome), list(outcome.norms)
    found = schedules(entry.plan, entry.proposal, terms, views, norms, entry.news)
    estimates = (Uncertain(plan.step(number).action, own) for number, own in outcome.estimates.items())
    chart = chart_of("The agreed plan", plan, found, outcome.performed_by, outcome.ids)
    return chart, _risk(plan, found, (*entry.uncertain, *estimates))


def _risk(plan: Plan, found: Mapping[str, Schedule], uncertain: tuple[Uncertain, ...]) -> PlanRisk | None:
    """The risk in the view that has most, if agents have stated ranges or differing estimates for the plan's steps."""
    if not found or not ranges_in(plan, uncertain):
        return None
    from planning.uncertainty.assessment import risk, worst_of  # NumPy is slow to import.

    worst = worst_of(
        risk(each.encoding.trace.task.with_problem(uncertain=uncertain), each.plan) for each in found.values()
    )
    return PlanRisk(worst, [str(step.action) for step in plan.steps], plan.makespan) if worst.steps else None

"""The chart and the risk of an agreed plan, in the models that the record states. A page has no others."""

from collections.abc import Collection

from dialogue.beliefs.belief import Belief
from dialogue.beliefs.joint_model import joint_task
from dialogue.beliefs.terms import Terms
from dialogue.display.chart import Chart, chart_of
from dialogue.display.risk import PlanRisk, plan_risk
from dialogue.questions.stated_model import schedules
from dialogue.referee.outcome import GameOutcome
from planning.model.uncertain import Uncertain, ranges_in
from planning.simulation.simulator import with_own_durations
from planning.uncertainty.safety import chance_percent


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
    chart = chart_of("The agreed plan", plan, found, outcome.performed_by, outcome.ids)
    estimates = (Uncertain(plan.step(number).action, own) for number, own in outcome.estimates.items())
    uncertain = (*entry.uncertain, *estimates)
    if not found or not ranges_in(plan, uncertain):
        return chart, None
    # This is the task of `risk --result`, but from the stated models. They lack any norm that was never invoked.
    models = [
        each.encoding.trace.task.with_problem(uncertain=tuple(entry.uncertain)) for each in found.values()
    ]
    task = joint_task([model.with_problem(uncertain=uncertain) for model in models], plan, entry.news)
    task = task.with_problem(step_ids=outcome.agreed_steps.step_ids)
    risk = plan_risk(task, with_own_durations(task, plan).plan, plan.makespan)
    # An agent whose chance is that of no stated model must know of a danger that it has not told.
    explained = {chance_percent(with_own_durations(model, plan)) for model in models} - {None}
    know_more = [agent for agent in outcome.at_risk if outcome.chances[agent] not in explained]
    return chart, risk and risk._replace(is_from_record=True, know_more=know_more)

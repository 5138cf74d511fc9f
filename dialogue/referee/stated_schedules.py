"""The chart and the risk of an agreed plan, in the models that the record states. A page has no others."""

from dataclasses import replace

from dialogue.beliefs.joint_model import joint_task
from dialogue.display.chart import Chart, chart_of
from dialogue.display.risk import PlanRisk, plan_risk
from dialogue.referee.outcome import GameOutcome
from planning.model.uncertain import Uncertain, ranges_in
from planning.simulation.simulator import with_own_durations
from planning.uncertainty.safety import chance_percent

_SCOPE = "Slack and latest starts count only what was said. An agent's own model may leave less."


def chart_and_risk(outcome: GameOutcome) -> tuple[Chart | None, PlanRisk | None]:
    """Both come from the agreed plan's schedule in each view that the agents take of the beliefs."""
    entry, plan = outcome.entry, outcome.plan
    if entry is None or plan is None:
        return None, None
    found = outcome.stated_schedules
    chart = chart_of("The agreed plan", plan, found, outcome.performed_by, outcome.ids)
    if found:
        chart = replace(chart, lead=f"{chart.lead} {_SCOPE}")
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

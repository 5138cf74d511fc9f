"""The case of a plan that one agent of a scenario proposes to another, outside any dialogue."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import partial

from dialogue.beliefs.claims import StatedNorm, belief_in
from dialogue.beliefs.terms import extended
from dialogue.questions.alignment import differences
from dialogue.questions.question import Case
from dialogue.questions.scheme import propose
from dialogue.scenario.model import Party, Scenario
from planning.model.plan import Call, Plan
from planning.simulation.run import Run
from planning.simulation.simulator import check
from planning.simulation.valuation import has_thresholds, status


def scenario_case(
    scenario: Scenario, plan: Plan, asker: Party, proponent: Party, tolerance: Fraction
) -> Case:
    """The asker's case. No agent learns or revises anything, and a library has only the agent's own plans.

    The proponent cites its norms. It states the plan's status on each value that it prefers, and on each other
    value with thresholds that it can judge.
    """
    performers = _performers(scenario)
    order = sorted(performers, key=lambda agent: agent != proponent.name)
    run, rivals = check(proponent.task, plan, tolerance), _library(proponent, tolerance)
    judged = [*proponent.prefers, *filter(has_thresholds, proponent.values.values())]
    proposal = propose(
        run,
        partial(belief_in, proponent.task),
        {value.name: status(run, value, rivals) for value in judged},
        lambda call: next((a for a in order if any(p.covers(call) for p in performers[a])), None),
        [StatedNorm.of(norm) for norm in proponent.task.norms],
    )
    found = differences(proposal, extended(asker.task, proposal.terms), partial(belief_in, asker.task))
    return Case(
        asker.task,
        plan,
        prefers=asker.prefers,
        values=asker.values,
        vocabulary=scenario.values,
        proposal=proposal,
        proponent=proponent.name,
        may_propose=proponent.name in scenario.proposers,
        differences=tuple(found),
        performers=performers,
        library=_library(asker, tolerance),
        tolerance=tolerance,
    )


def _library(party: Party, tolerance: Fraction) -> Sequence[Run]:
    return [run for plan in party.plans if (run := check(party.task, plan, tolerance)).valid]


def _performers(scenario: Scenario) -> Mapping[str, tuple[Call, ...]]:
    """For each agent, the actions that it says it performs, or else the actions that only its domain has."""

    def own_actions(party: Party) -> tuple[Call, ...]:
        others = [other.own_actions for other in scenario.parties.values() if other is not party]
        return tuple(
            Call(name, tuple(parameter.name for parameter in action.parameters))
            for name, action in party.own_actions.items()
            if not any(name in actions for actions in others)
        )

    return {
        name: own_actions(p) if p.performs is None else p.performs for name, p in scenario.parties.items()
    }

"""A party's best case: its own plan over the others' offers, as if they had nothing else to do."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction

from dialogue.games.handover import labels
from dialogue.games.handover.agents.abilities import OwnAbilities
from dialogue.games.handover.agents.focus import Focus
from dialogue.games.handover.agents.prices import OwnPrices
from dialogue.games.handover.agents.verdicts import Judgement
from dialogue.games.handover.own_planner import OwnPlanner, PartEffort
from dialogue.games.handover.protocol.anonymous import offered_action, with_anonymous
from dialogue.games.handover.protocol.stakes import BestCase
from dialogue.games.handover.protocol.state import HandoverState
from planning.model.domain import Action, Effect, Moment, Update
from planning.model.editing import declaring
from planning.model.expression import Arithmetic, Fluent, Number, conjunction
from planning.model.plan import Call, Plan
from planning.model.problem import Metric
from planning.model.task import Task, cost_value
from planning.simulation.run import Run
from planning.simulation.simulator import check
from planning.simulation.valuation import cost

_BOUGHT = Fluent("bought--")


def best_case(
    abilities: OwnAbilities,
    prices: OwnPrices,
    state: HandoverState,
    accepted: Judgement,
    planner: OwnPlanner,
    effort: PartEffort,
) -> BestCase:
    """The `accepted` plan is where the search starts. It also stands in if the search finds nothing."""
    model = abilities.model
    alone = model.task.with_problem(goal=conjunction(model.own_goals))
    idle = check(alone, Plan())
    resting = Fraction(cost(idle, cost_value(alone))) if idle.valid else None
    if resting is not None and prices.only_grows and not any(idle.violated.values()):
        return BestCase(resting, resting=resting)  # A supplier has nothing to gain.

    helpers = {
        party: [offer for offer in offers if labels.leaves_a_change(offer.work)]
        for party, offers in state.offers.items()
        if party != model.party.name
    }
    actions = dict(_priced_offers(Focus(abilities, helpers, None), state))
    task = _paying(alone, actions)
    plans = [Plan(), _with_offers(accepted, actions)]
    found = planner.best(task, plans, effort, len(plans[-1].steps))
    runs = [run for plan in (*plans, found) if plan is not None and (run := check(task, plan)).valid]
    if not runs:
        return BestCase(accepted.cost, handovers=len(accepted.work.shown), resting=resting)
    best = min(runs, key=lambda run: (cost(run, cost_value(task)), _handovers(run, abilities)))
    bought = best.final.values[_BOUGHT]
    return BestCase(
        Fraction(cost(best, cost_value(task))) - bought, bought, _handovers(best, abilities), resting
    )


def _priced_offers(focus: Focus, state: HandoverState) -> Iterator[tuple[object, Action]]:
    """Each offer that could help, as an action that pays its list price. It goes by its party and its handover."""
    listed = {(party, state.offers[party][own]): price for (party, own), price in state.list_prices.items()}
    for number, (party, offer) in enumerate(sorted(focus.offers, key=lambda one: (one[0], one[1].work.kind))):
        action = offered_action(state.common.vocabulary, offer, f"offer-{number}")
        if (price := listed.get((party, offer), 0)) > 0:
            paid = Effect(Moment.START, Update("increase", _BOUGHT, Number(Fraction(price))))
            action = replace(action, effects=(*action.effects, paid))
        yield (party, offer.work), action


def _paying(task: Task, actions: Mapping[object, Action]) -> Task:
    own = cost_value(task).measure
    assert own
    return declaring(with_anonymous(task, actions.values()), _BOUGHT).with_problem(
        values={**task.problem.values, _BOUGHT: Fraction(0)},
        metric=Metric("minimize", Arithmetic("+", (own.quantity, _BOUGHT))),
    )


def _with_offers(accepted: Judgement, actions: Mapping[object, Action]) -> Plan:
    """The accepted plan, less the handovers that have no part in the party's own work."""
    steps = []
    for place, (step, number) in enumerate(accepted.steps, 1):
        if place in accepted.own:
            steps.append(step)
        elif number and (placed := accepted.timeline.draft.handovers[number - 1]):
            action = actions.get((placed.party, placed.handover))
            steps += [step._replace(action=Call(action.name))] if action else []
    return Plan(tuple(steps))


def _handovers(run: Run, abilities: OwnAbilities) -> int:
    foreign = sum(call.name not in abilities.model.task.domain.actions for call in run.plan.actions)
    return foreign + len(abilities.offers_in(run.plan))

"""Agents that can plan find an agreement whenever pooling their models would."""

from dataclasses import replace
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from dialogue import argue
from dialogue.beliefs.claims import believing, holdings
from dialogue.beliefs.settlement import Settlement
from dialogue.scenario.belief_state import BeliefState
from dialogue.support.search import Search
from planning import check, reschedule
from planning.simulation.simulator import with_own_durations
from planning.simulation.valuation import score
from tests.dialogue.games.plan.random_scenarios import ROADS, ROUTES, route_plan, scenario

EVERY_ROUTE = [route_plan(route, dict.fromkeys(ROADS, 30), 0) for route in ROUTES]


def by_enumeration(search, task, values, k, exhaustive=False):
    """A complete planner for these scenarios, which costs no process."""
    plans = filter(None, (reschedule(task, plan) for plan in EVERY_ROUTE))
    return sorted(plans, key=lambda plan: score(check(task, plan), values))[:k]


def pooled(world):
    """Each agent's model, had every belief been settled."""
    states = {name: BeliefState(party, party.task) for name, party in world.parties.items()}
    abouts = {str(variable) for own in states.values() for variable in holdings(own.task)}
    settled = [Settlement(a, {name: own.position(a) for name, own in states.items()}) for a in sorted(abouts)]
    return [believing(own.task, [s.final(name) for s in settled]) for name, own in states.items()]


def suits(models, plan):
    for task in models * 4:
        plan = plan and reschedule(task, plan, not_before=[step.start for step in plan.steps])
    return plan and all(with_own_durations(task, plan).valid for task in models)


def finds_what_pooling_would(seed):
    world = scenario(seed, roads=0.6)
    world = replace(world, parties={n: replace(p, plans=(), library=2) for n, p in world.parties.items()})
    with patch.object(Search, "__call__", by_enumeration):
        outcome = argue(world)
    models = pooled(world)
    return outcome.agreed or not any(suits(models, reschedule(models[0], plan)) for plan in EVERY_ROUTE)


@settings(max_examples=20)
@given(st.integers(0, 10**6))
def test_there_is_agreement_if_the_pooled_models_have_a_plan(seed):
    assert finds_what_pooling_would(seed)

"""The five promises of the fair rules, each against brute force, and each broken by taking out its rule."""

import json
from dataclasses import replace
from functools import cache, partial
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialogue import argue
from dialogue.beliefs.claims import holdings
from dialogue.games.plan.agents import evaluating, proposing
from dialogue.games.plan.protocol import rule_sets
from dialogue.games.plan.protocol.selection import unanimous
from dialogue.games.plan.protocol.state import timing_key
from dialogue.questions import scheme
from planning.simulation.simulator import with_own_durations
from planning.simulation.valuation import score
from tests.dialogue.games.plan.random_scenarios import SECRETS, reorderings, scenario


def runs(world, outcome, plan):
    """The plan in each agent's final model, under that agent's own norms alone."""
    return {
        name: with_own_durations(replace(outcome.models[name], norms=party.task.norms), plan)
        for name, party in world.parties.items()
    }


def acceptable(world, outcome):
    tried = (runs(world, outcome, plan) for party in world.parties.values() for plan in party.plans)
    return [each for each in tried if all(run.valid for run in each.values())]


def sound(world):
    outcome = argue(world)
    return not outcome.agreed or all(run.valid for run in runs(world, outcome, outcome.plan).values())


def complete(world):
    outcome = argue(world)
    return outcome.agreed or not acceptable(world, outcome)


def fair(world):
    return len({argue(world, starter=name).plan for name in world.agents}) == 1


def efficient(world):
    def scores(each):
        return [score(run, world.parties[name].prefers) for name, run in each.items()]

    outcome = argue(world)
    if not outcome.agreed:
        return True
    ours = scores(runs(world, outcome, outcome.plan))
    rivals = map(scores, acceptable(world, outcome))
    return not any(
        theirs != ours and all(t <= o for t, o in zip(theirs, ours, strict=True)) for theirs in rivals
    )


def discreet(world):
    said = json.dumps(argue(world).record.as_json())
    return not any(secret in said for secret in SECRETS)


def broken_promises(world, hold):
    """The promises that the world's dialogue breaks when it is held by `hold(starter=...)`."""
    held = cache(hold)
    with patch.dict(globals(), argue=lambda _, starter=world.agents[0]: held(starter=starter)):
        return [each.__name__ for each in (sound, complete, fair, efficient, discreet) if not each(world)]


@pytest.mark.parametrize("make", [scenario, reorderings])
@settings(max_examples=60)
@given(seed=st.integers(0, 10**6))
def test_the_promises_hold(make, seed):
    world = make(seed)
    assert broken_promises(world, partial(argue, world)) == []


def taking_the_proponents_word(view, hearing, strategy):
    return evaluating.accept(view, hearing)


def only_first_choices(view, choose=proposing.choose):
    return choose(view) if view.state.round == 1 else proposing.Choice()


def first_proposed(state):
    return unanimous(state)[0]


def first_by_content(state):
    return min(unanimous(state), key=lambda entry: timing_key(entry.plan))


@pytest.mark.parametrize(
    ("promise", "owner", "rule", "laxer"),
    [
        (sound, evaluating, "evaluate", taking_the_proponents_word),
        (complete, proposing, "choose", only_first_choices),
        (fair, rule_sets, "fair_choice", first_proposed),
        (efficient, rule_sets, "fair_choice", first_by_content),
        (discreet, scheme, "rests_on", lambda run: holdings(run.task)),
    ],
)
def test_the_promise_fails_without_its_rule(monkeypatch, promise, owner, rule, laxer):
    monkeypatch.setattr(owner, rule, laxer)
    assert not all(promise(scenario(seed)) for seed in range(300))

"""What each strategy asks, and that the promises hold under each."""

import os
import subprocess
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialogue import QUESTIONS, STRATEGIES, Doubt, Subject, argue, copy_example, read_scenario
from dialogue.games.plan.agents import evaluating
from dialogue.scenario.model import Firmness
from planning.model.expression import Atom, Fluent
from tests.dialogue.games.plan.random_scenarios import ROADS, ROUTES, route_plan, scenario
from tests.dialogue.games.plan.test_amending import amending_questions
from tests.dialogue.games.plan.test_promises import broken_promises
from tests.support import CASES, COMMAND

# Table 4 of Medellin-Gasque, Atkinson, Bench-Capon and McBurney (2013), without the alternatives at its end.
PUBLISHED = {
    "s1": """plan-suitability action-suitability state-suitability plan-validity action-validity state-validity
             action-possibility action-timing plan-possibility plan-timing""",
    "s2": """action-validity plan-validity plan-suitability action-suitability norm-suitability plan-possibility
             plan-timing action-possibility action-timing state-validity""",
}
TRAVEL = read_scenario(CASES / "travel/B/run-1.toml")


def asked(outcome):
    return [move for move in outcome.record.moves if move.locution in ("question", "challenge")]


def first_hearing(world):
    with patch.object(evaluating, "evaluate", wraps=evaluating.evaluate) as evaluate:
        argue(world)
    return evaluate.call_args_list[0].args[1]


def raising_everything(hearing):
    hearing = replace(hearing)
    vars(hearing)["doubts"] = [Doubt(question, Subject()) for question in QUESTIONS.values()]
    vars(hearing)["amendments"] = []
    return hearing


@pytest.mark.parametrize("name", PUBLISHED)
def test_categories_come_in_the_published_order_with_unranked_ones_before_alternatives(name):
    doubts = STRATEGIES[name](raising_everything(first_hearing(TRAVEL)))
    categories = list(dict.fromkeys(doubt.question.category for doubt in doubts))
    assert len(doubts) == len(QUESTIONS)
    assert categories[:10] == PUBLISHED[name].split()
    assert categories[-2:] == ["alternative-action", "alternative-plan"]


def test_shuffled_has_the_raised_questions_in_an_order_that_the_seed_fixes():
    hearing = first_hearing(TRAVEL)
    orders = [tuple(d.key for d in STRATEGIES["shuffled"](replace(hearing, seed=s))) for s in (0, 0, 1, 2, 3)]
    assert {frozenset(order) for order in orders} == {frozenset(doubt.key for doubt in hearing.doubts)}
    assert orders[0] == orders[1]
    assert len(set(orders)) > 1


def test_random_puts_every_question_on_every_step_once_where_nothing_is_wrong():
    outcome = argue(read_scenario(CASES / "travel/A/run-1.toml"), rules="classic", strategy="random")
    put = [(move.question, move.content.steps) for move in asked(outcome) if move.content.proposal == 1]
    subjects = {"plan": [()], "step": [(1,), (2,), (3,)], "two steps": [(1, 2), (2, 3)]}
    assert sorted(put) == sorted(
        (question.id, steps)
        for question in QUESTIONS.values()
        for steps in subjects[question.takes.removesuffix(", time")]
    )


@pytest.mark.parametrize("name", ["s1", "s2", "shuffled"])
@settings(max_examples=6)
@given(seed=st.integers(0, 10**6))
def test_the_promises_hold_under_other_strategies_and_none_gets_under_its_floor(name, seed):
    world = scenario(seed)
    assert broken_promises(world, partial(argue, world, strategy=name)) == []
    outcome = argue(world, strategy=name)
    assert outcome.floor <= outcome.questions


@settings(max_examples=25)
@given(seed=st.integers(0, 10**6))
def test_decisive_asks_only_the_floor_and_for_postponements_and_amendments_and_no_belief_twice(seed):
    outcome = argue(scenario(seed))
    amending = amending_questions(outcome)
    questions = [
        move.content for move in asked(outcome) if not move.content.schedule and move not in amending
    ]
    beliefs = [belief.about for query in questions if query.proposal for belief in query.beliefs]
    assert len(questions) == outcome.floor
    assert len(beliefs) == len(set(beliefs))


def disputing(closed, dearer=(), firmer=()):
    """The topics that Bob questions, in order, when Ann proposes the way through a and b. She may mend it later."""
    world = scenario(0)
    base = next(iter(world.parties.values()))
    roads, times = {Atom("road", road) for road in ROADS}, dict.fromkeys(ROADS, 20)
    facts = {*base.task.problem.facts, *roads, Atom("open", ("market",))}
    values = {**base.task.problem.values, **{Fluent("drive-time", road): 20 for road in ROADS}}

    def party(name, facts, values, **rest):
        task = replace(base.task, norms=()).with_problem(facts=frozenset(facts), values=values, timed=())
        return replace(base, name=name, task=task, **rest)

    ann = party("ann", facts, values, plans=(route_plan(ROUTES[4], times, 0),), beliefs=())
    bob = party(
        "bob",
        facts - {Atom("road", road) for road in closed},
        values | {Fluent("toll", road): 99 for road in dearer},
        plans=(),
        beliefs=tuple(Firmness(topic, "observed") for topic in firmer),
    )
    outcome = argue(
        replace(world, agents=("ann", "bob"), proposers=("ann",), parties={"ann": ann, "bob": bob})
    )
    return [
        belief.about
        for move in asked(outcome)
        if move.content.proposal == 1
        for belief in move.content.beliefs
    ]


@pytest.mark.parametrize("road", [("depot", "a"), ("a", "b"), ("b", "market")])
def test_decisive_goes_to_the_cause_that_its_evidence_will_win_and_stops_there(road):
    closed = [("depot", "a"), ("a", "b"), ("b", "market")]
    assert disputing(closed, firmer=[Atom("road", road)]) == [str(Atom("road", road))]


def test_decisive_asks_after_a_cause_before_a_harmless_difference_that_it_would_win():
    toll = Fluent("toll", ("depot", "a"))
    assert disputing([], [("depot", "a")], [toll]) == ["(toll depot a)"]
    assert disputing([("b", "market")], [("depot", "a")], [toll]) == ["(road b market)"]


def test_the_moves_do_not_depend_on_the_hash_seed(tmp_path):
    """Under `random` the proponent answers CQAO-01, which has several substitutes to choose from."""
    scenario = copy_example("study", tmp_path).with_name("A1.toml")
    command = [*COMMAND, "argue", scenario, "--strategy", "random", "--starter", "paul"]
    runs = (
        subprocess.run(command, capture_output=True, env={**os.environ, "PYTHONHASHSEED": s}) for s in "13"
    )
    first, second = (run.stdout for run in runs)
    assert b"CQAO-01" in first and first == second

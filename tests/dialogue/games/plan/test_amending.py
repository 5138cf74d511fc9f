"""Questions whose witnesses better or mend a plan, and the questions that agents raise of their own accord."""

import json
import re
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialogue import QUESTIONS, STRATEGIES, argue, read_record, read_scenario, strategy, write_outcome
from dialogue.games.plan.agents.agent import Agent
from dialogue.games.plan.protocol.state import Duty
from dialogue.support.registry import Registry
from dialogue.support.search import Search
from planning.simulation.simulator import with_own_durations
from planning.simulation.valuation import score
from tests.dialogue.games.plan import small_jobs as jobs
from tests.dialogue.games.plan.random_scenarios import scenario
from tests.dialogue.games.plan.small_jobs import AMENDED, DOUBTED, Job, act
from tests.dialogue.games.plan.test_promises import broken_promises
from tests.dialogue.games.plan.workshops import workshop
from tests.pages import ROOT
from tests.support import CASES, run

POST_OR_COURIER = Job(
    jobs.PACK + jobs.POST + act("courier", 5, jobs.AFTER, jobs.DONE + jobs.costs(30)),
    "0: (pack) [5]; 5.01: (courier) [5]",
    second=jobs.THRIFTY,
)
"""The post is cheaper and slower, and `first` is in a hurry."""
ELSEWHERE = {"CQAO-03", "CQAO-05", "CQAT-02", "CQPP-14"}
"""The questions that need a library of several plans, the classic rules, or a planner."""


def asked(outcome):
    return {move.question for move in outcome.record.moves if move.locution in ("question", "challenge")}


def amending_questions(outcome):
    """The questions that were asked in a turn to propose or amend, about a plan."""
    moves = outcome.record.moves
    turns = (moves[state.moves] for _, state in outcome.record.replay() if state.proposing)
    return [move for move in turns if move.locution == "question" and move.content.proposal]


@pytest.fixture
def never_amends():
    with Registry.restoring():
        strategy("never-amends")(lambda hearing: [] if hearing.amending else STRATEGIES["decisive"](hearing))
        yield "never-amends"


@pytest.mark.parametrize("question", AMENDED)
def test_the_witness_of_a_question_becomes_the_agreed_plan(tmp_path, never_amends, question):
    job, actions, end = AMENDED[question]
    world = job.scenario(tmp_path)
    outcome, without = argue(world), argue(world, strategy=never_amends)
    assert question in {move.question for move in amending_questions(outcome)}
    assert [call.name for call in outcome.plan.actions] == actions.split()
    assert round(outcome.plan.makespan) == end
    assert without.plan in (None, world.party("first").plans[0]) and without.plan != outcome.plan


def test_every_layer_has_such_a_question():
    assert {QUESTIONS[question].layer for question in AMENDED} == set(range(1, 8))


@pytest.mark.parametrize("questions", DOUBTED)
def test_a_difference_or_a_fault_raises_its_questions(tmp_path, questions):
    world, wanted = DOUBTED[questions].scenario(tmp_path), set(questions.split())
    for name, seed in [("s1", 0), ("s2", 0), *(("shuffled", seed) for seed in range(3))]:
        wanted -= asked(argue(world, strategy=name, seed=seed)) if wanted else set()
    assert wanted == set()


def test_the_other_questions_are_raised_elsewhere(tmp_path):
    slower = DOUBTED["CQPP-04 CQPPT-09"]._replace(differs=(("(= ?duration (rest))", "(= ?duration 25)"),))
    outcomes = (
        argue(slower.scenario(tmp_path), rules="classic", strategy="s1"),
        argue(read_scenario(ROOT / "problems/bakery/scenario.toml"), strategy="s1"),
        argue(read_scenario(CASES / "dialogues/neither-alone/scenario.toml")),
    )
    assert set().union(*map(asked, outcomes)) >= ELSEWHERE


def test_the_manual_says_when_each_question_is_raised_and_at_least_55_are():
    section = (ROOT / "docs/questions.md").read_text().split("## In a dialogue")[1].split("\n## ")[0]
    rows = [row.split(" | ") for row in section.splitlines() if row.startswith("| CQ")]
    documented = {id for ids, *_ in rows for id in re.findall(r"CQ[A-Z]+-\d+", ids)}
    tested = {*AMENDED, *" ".join(DOUBTED).split(), *ELSEWHERE}
    assert documented == tested and len(tested) >= 55
    assert set(re.findall(r"CQ[A-Z]+-\d+", section)) == set(QUESTIONS)


@pytest.mark.parametrize("name", ["s1", "s2"])
def test_no_rank_of_the_published_strategies_is_empty(tmp_path, name):
    cases = [job for job, *_ in AMENDED.values()] + list(DOUBTED.values())
    worlds = [*(job.scenario(tmp_path) for job in cases), read_scenario(CASES / "travel/A/run-1.toml")]
    moves = (move for world in worlds for move in evaluation_moves(argue(world, strategy=name)))
    categories = {
        QUESTIONS[move.question].category for move in moves if move.locution in ("question", "challenge")
    }
    assert categories == {question.category for question in QUESTIONS.values()}


def evaluation_moves(outcome):
    states = (state for _, state in outcome.record.replay() if state.agenda)
    return [outcome.record.moves[state.moves] for state in states if state.turn.duty is Duty.EVALUATE]


def test_an_agent_changes_anothers_plan_and_the_other_weighs_it(tmp_path):
    outcome = argue(AMENDED["CQAO-01"][0].scenario(tmp_path))
    said = [(move.speaker, move.locution) for move in outcome.record.moves if move.text]
    start = said.index(("second", "question"))
    assert said[start : start + 6] == [
        ("second", "question"),
        ("first", "assert"),
        ("second", "retract_action"),
        ("second", "propose_action"),
        ("first", "accept_action"),
        ("second", "propose_plan"),
    ]


def test_a_change_that_harms_another_is_objected_to_and_stays_as_a_trade_off(tmp_path):
    world = POST_OR_COURIER.scenario(tmp_path)
    outcome = argue(world)
    objection = next(move for move in outcome.record.moves if move.locution == "reject_action")
    assert (objection.speaker, objection.text) == (
        "first",
        "That is worse for me. Then time is 25 instead of 10.",
    )
    assert outcome.plan.name == "given"
    assert [(each["plan"], each["measures"]["money"]) for each in outcome.trade_offs] == [
        ("given", 30),
        ("plan 2", 8),
    ]
    assert outcome.values["second"] == {"money": "=", "time": "+"}
    assert (
        "second gave up plan 2, where money is 8 instead of 30."
        in run("argue", tmp_path / "scenario.toml").stdout
    )


def test_a_norm_stops_an_added_action_before_it_is_proposed(tmp_path):
    job = AMENDED["CQAO-01"][0]._replace(first='[[agents.first.norms]]\nname = "no-post"\nforbid = "(post)"')
    outcome = argue(job.scenario(tmp_path))
    assert [proposal["plan"] for proposal in outcome.proposals] == ["given"] == [outcome.plan.name]
    assert [norm.name for norm in outcome.game.norms] == ["no-post"]


def test_a_value_that_can_always_grow_does_not_keep_the_dialogue_going(tmp_path):
    assert len(argue(AMENDED["CQAT-04"][0].scenario(tmp_path)).proposals) == 2


def test_gaps_that_are_only_printed_are_not_worth_a_question(tmp_path):
    assert argue(jobs.PLAIN.scenario(tmp_path)).questions == 0


def test_without_time_to_search_the_chosen_plan_is_still_agreed(tmp_path, monkeypatch):
    monkeypatch.setattr(Search, "left", 0)
    assert argue(AMENDED["CQAO-01"][0].scenario(tmp_path)).plan.name == "given"


def test_an_agent_that_hears_the_record_so_far_makes_the_same_move(tmp_path):
    world = read_scenario(workshop(tmp_path, 1, jobs=2))
    record = argue(world).record
    steps = list(record.replay())
    turns = [state for _, state in steps if state.agenda and state.turn.duty is Duty.AMEND]
    assert any(state.mending for state in turns)
    for state in turns:
        agent = Agent(world.party(state.turn.agent), Search())
        for heard in steps[: state.moves]:
            agent.hear(*heard)
        assert agent.speak(state) == record.moves[state.moves]


def test_a_record_with_amendments_reads_back(tmp_path):
    outcome = argue(POST_OR_COURIER.scenario(tmp_path))
    write_outcome(outcome, tmp_path / "out")
    assert read_record(tmp_path / "out/dialogue.json") == outcome.record
    assert json.loads((tmp_path / "out/dialogue.json").read_text())["trade_offs"][1]["measures"]["money"] == 8


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return lambda seed: read_scenario(workshop(tmp_path_factory.getbasetemp(), seed, jobs=2, breakdown=0.6))


@settings(max_examples=12)
@given(seed=st.integers(0, 10**6))
def test_the_promises_hold_where_most_plans_are_amended(shop, seed):
    world = shop(seed)
    assert broken_promises(world, partial(argue, world)) == []


@settings(max_examples=15)
@given(seed=st.integers(0, 10**6))
def test_amending_leaves_nobody_worse_off_and_every_question_leads_to_a_change(shop, seed):
    world = shop(seed) if seed % 2 else scenario(seed)
    outcome = argue(world)
    moves, final = outcome.record.moves, outcome.game
    chosen = [
        s.entry(s.standing).plan for _, s in outcome.record.replay() if s.standing and s.epoch == final.epoch
    ]
    for name, party in world.parties.items() if outcome.agreed else ():
        scores = [score(with_own_durations(outcome.models[name], plan), party.prefers) for plan in chosen]
        assert scores == sorted(scores, reverse=True)
    for question in amending_questions(outcome):
        later = (move for move in moves[question.id :] if move.speaker == question.speaker)
        sequel = next(move.locution for move in later if move.locution != "question")
        assert sequel in ("retract_action", "propose_action", "propose_plan")


def test_an_agent_stops_putting_what_its_partner_has_shown_it_will_not_have(tmp_path):
    world = read_scenario(workshop(tmp_path, 1))
    with Registry.restoring():
        strategy("heedless")(lambda h: h.amendments if h.amending else STRATEGIES["decisive"](h))
        heedless, heedful = argue(world, strategy="heedless"), argue(world)
    assert heedful.plan == heedless.plan
    assert len(heedful.game.refused) == len(world.agents) < len(heedless.game.refused)

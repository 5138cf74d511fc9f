"""Negotiation over steps, and the goal graph that explains a refusal."""

import json
from dataclasses import replace

import pytest

from dialogue.games.negotiation.deals.game import bargain
from dialogue.games.negotiation.deals.goal_graph import GoalGraph
from dialogue.games.negotiation.deals.protocol import DEALS
from dialogue.games.negotiation.graph import negotiation_graph
from dialogue.referee.protocol import Refusal, referee
from dialogue.referee.record import read_record
from dialogue.scenario.model import Firmness, Party, Scenario
from planning import check, parse_plan, parse_task, read_plan, read_task
from planning.model.expression import Atom
from planning.model.norm import TIME, Forbid
from planning.model.plan import Call
from tests.pages import ROOT
from tests.support import HAS_VALIDATOR, others_accept, run

DEAL = ROOT / "problems/deal/scenario.toml"
YARD = """(define (domain yard) (:requirements :durative-actions :fluents)
  (:predicates (plank) (stone) (shed) (fence) (swept) (lent) (key)) (:functions (paint))
  (:durative-action build :duration (= ?duration 4)
    :condition (at start (plank)) :effect (and (at start (not (plank))) (at end (shed))))
  (:durative-action lay :duration (= ?duration 9) :condition (at start (stone)) :effect (at end (shed)))
  (:durative-action nail :duration (= ?duration 2)
    :condition (at start (plank)) :effect (and (at start (not (plank))) (at end (fence))))
  (:durative-action wall :duration (= ?duration 6) :condition (at start (stone)) :effect (at end (fence)))
  (:durative-action sweep :duration (= ?duration 1) :effect (at end (swept))))"""


def party(name, goal, performs, *plans, init="(plank) (stone)", norms=(), **more):
    task = parse_task(YARD, f"(define (problem p) (:domain yard) (:init {init}) (:goal {goal}))")
    given = tuple(parse_plan(plan) for plan in plans)
    calls = tuple(map(Call, performs.split()))
    return Party(name, task.with_norms(*norms), (TIME,), {}, given, 0, performs=calls, **more)


def deal(*parties, **options):
    names = tuple(party.name for party in parties)
    outcome = bargain(Scenario(names, names, (), dict(zip(names, parties, strict=True))), **options)
    assert outcome.record.final_state() == outcome.state
    assert not outcome.agreed or all(check(t, outcome.plan_for(a)).valid for a, t in outcome.models.items())
    return outcome


def shares(outcome):
    return {step.action.name: by for step, by in zip(outcome.plan.steps, outcome.performers, strict=True)}


def said(outcome, locution):
    return [move for move in outcome.record.moves if move.locution == locution]


def test_the_goal_graph_says_what_each_step_is_for():
    task = party("a", "(and (shed) (swept))", "").task
    graph = GoalGraph(check(task, parse_plan("(build) (sweep) (wall)")))
    assert [graph.served_by(step) for step in (1, 2, 3)] == [["(shed)"], ["(swept)"], []]
    assert {str(s.variable): graph.served_by(s) for s in graph.supplies if not s.producer} == {
        "(plank)": ["(shed)"],
        "(stone)": [],
    }


def test_plans_that_do_not_clash_are_joined_and_no_goal_is_named():
    outcome = deal(party("a", "(shed)", "build", "(build)"), party("b", "(swept)", "sweep", "(sweep)"))
    assert shares(outcome) == {"build": "a", "sweep": "b"}
    assert outcome.goals_named == {"a": [], "b": []}


def test_a_refusal_is_explained_and_another_means_is_promised():
    a = party("a", "(shed)", "build wall", "(build)", "(build) (wall)")
    b = party("b", "(and (swept) (fence))", "nail sweep", "(sweep) (nail)")
    outcome = deal(a, b)
    reason = said(outcome, "argue")[0].content
    assert (reason.formula, set(reason.support)) == (
        "not build",
        {"fence", "fence -> plank", "build -> not plank"},
    )
    assert said(outcome, "promise")[0].content.formula == "wall"
    assert shares(outcome) == {"build": "a", "wall": "a", "sweep": "b"}
    assert outcome.goals_named == {"a": [], "b": ["(fence)"]}
    assert outcome.as_json()["commitments"]["b"]["statements"] == ["build -> not plank", "fence", "sweep"]
    graph = negotiation_graph(outcome)
    standing = [graph.arguments[n].move for n, label in graph.labels().items() if label == "in"]
    assert [move for move in standing if move.locution in ("refuse", "assert")] == []
    assert [move for move in standing if move.locution in ("request", "promise")] == [
        outcome.record.moves[-2]
    ]


def test_an_agent_with_no_plan_asks_for_something_in_return():
    a = party("a", "(swept)", "wall", "(sweep)", "(sweep) (wall)")
    outcome = deal(a, party("b", "(fence)", "sweep"))
    promise = said(outcome, "promise")[0].content
    assert (promise.formula, promise.in_return, outcome.agreed) == ("wall", "sweep", True)


def test_goals_that_exclude_each_other_make_no_deal():
    outcome = deal(party("a", "(shed)", "build", "(build)"), party("b", "(fence)", "nail", "(nail)"))
    assert (outcome.agreed, outcome.out_of_time) == (False, False)


@pytest.mark.parametrize(
    ("objector", "words"),
    [
        ({"norms": [Forbid("quiet", Call("build"))]}, "quiet"),
        (
            {"init": "(stone)", "beliefs": (Firmness(Atom("plank"), "observed"),)},
            "I observed that (plank) does not",
        ),
        ({"init": "(stone)"}, "In my model (plank) does not"),
    ],
)
def test_a_norm_or_a_belief_is_a_reason_too(objector, words):
    outcome = deal(
        party("a", "(shed)", "build lay", "(build)", "(lay)"), party("b", "(stone)", "", **objector)
    )
    assert words in said(outcome, "argue")[0].text
    assert shares(outcome) == {"lay": "a"}


def test_nobody_takes_on_a_step_that_it_cannot_perform():
    outcome = deal(party("a", "(shed)", "", "(build)", "(lay)"), party("b", "(stone)", "lay"))
    assert shares(outcome) == {"lay": "b"}


def test_the_referee_holds_a_bid_to_its_plan():
    record = deal(party("a", "(shed)", "", "(lay)"), party("b", "(stone)", "lay")).record
    start, (bid, verdict) = DEALS.start(record.context), record.moves
    with pytest.raises(Refusal, match="performers"):
        referee(DEALS, start, replace(bid, content=replace(bid.content, formula="sweep")))
    with pytest.raises(Refusal, match="reaction"):
        referee(
            DEALS, referee(DEALS, start, bid), replace(verdict, content=replace(verdict.content, formula="x"))
        )


def test_the_example_has_a_deal_that_plain_proposals_miss(tmp_path):
    result = run("negotiate", DEAL, "--json", "--out", tmp_path, "--time-limit", 300)
    steps = json.loads(result.stdout)["plan"]["steps"]
    assert {step["action"]: step["by"] for step in steps} == {
        "(hand-over camp drillers diesel)": "camp",
        "(drill drillers diesel)": "drillers",
        "(charge-from-panel drillers camp solar)": "drillers",
        "(send-report camp)": "camp",
    }
    assert read_record(tmp_path / "dialogue.json").final_state().agreed
    for own in (tmp_path / "camp", tmp_path / "drillers"):
        task, plan = read_task(own / "domain.pddl", own / "problem.pddl"), read_plan(own / "agreed.plan")
        assert check(task, plan).valid
        assert not HAS_VALIDATOR or others_accept(task, plan)
    assert run("negotiate", DEAL, "--plain", "--time-limit", 300).exit_code == 1

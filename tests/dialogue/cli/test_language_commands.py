"""Every command on models with continuous effects, derived predicates, timed values and preferences."""

import json
import shutil
from fractions import Fraction
from itertools import product
from pathlib import Path

import pytest

from dialogue import QUESTIONS, ask, read_scenario
from planning import (
    OutOfTime,
    UsageError,
    check,
    from_up,
    parse_plan,
    parse_task,
    plan_library,
    read_plan,
    read_task,
    to_up,
)
from planning.engines import portfolio
from planning.model.expression import Fluent
from tests.dialogue.games.handover.firms import Firm, Job, step, together
from tests.planning.simulation.test_language import CUT, grid
from tests.support import CASES, run

KINDS = ("continuous", "derived", "timed-fluent", "preference")
MODEL = ("domain.pddl", "problem.pddl")


@pytest.fixture
def case(request, tmp_path, monkeypatch):
    """The task of a copy of the case, which becomes the working folder."""
    monkeypatch.chdir(shutil.copytree(CASES / "language" / request.param, tmp_path / "case"))
    return read_task(*MODEL)


def answer(*args, status=0):
    result = run(*args, "--json")
    assert result.exit_code == status, result.output
    return json.loads(result.stdout)


def edit(file, old, new, to=None):
    text = Path(file).read_text()
    assert old in text
    Path(to or file).write_text(text.replace(old, new))


def two_agents(first="", second="", domain="domain.pddl"):
    Path("scenario.toml").write_text(
        f'[agents.ann]\ndomain = "domain.pddl"\nproblem = "problem.pddl"\n{first}\n'
        f'[agents.bob]\ndomain = "{domain}"\nproblem = "other.pddl"\n{second}\n'
    )
    return "scenario.toml"


@pytest.mark.parametrize("case", KINDS, indirect=True)
def test_every_command_takes_it(case):
    given = (*MODEL, "plan.plan")
    assert answer("timing", *given)["shortest"] <= answer("check", *given)["makespan"]
    assert check(case, parse_plan(answer("timing", *given, "--any-order")["witness"])).valid
    assert answer("risk", *given, "--vary", "1=3..5")["guarantee"] == "fixed"
    assert answer("repair", *given, "--now", 1, "--starts", "2=200")["plan"]["makespan"] > 200
    assert answer("why", *given, "--instead", "plan.plan")["outcome"] == "found"
    assert answer("perturb", *MODEL, "--plan", "plan.plan", "--out", "wrong")["planted"]
    assert answer("argue", "wrong/scenario.toml", "--out", "first")["agreed"]
    assert answer("argue", "first/next.toml")["agreed"]
    assert answer("check", "--result", "first")["valid"]
    assert answer("team", "wrong/scenario.toml")["agreed"]


@pytest.mark.parametrize("case", KINDS, indirect=True)
@pytest.mark.parametrize("is_valid", [True, False])
def test_every_question_has_an_answer_whose_witness_is_valid(case, is_valid):
    plan = read_plan("plan.plan")
    plan = plan if is_valid else type(plan)(tuple(s._replace(start=s.start / 2) for s in plan.steps))
    answered = 0
    for question in QUESTIONS:
        for steps, time in product(((), (1,), (2,), (1, 2)), (None, 20)):
            try:
                found = ask(case, plan, question, steps=steps, time=time, time_limit=5)
            except (UsageError, OutOfTime):
                continue
            answered += 1
            assert found.witness is None or check(case, found.witness).valid, question
    assert answered > 60


@pytest.mark.parametrize("case", KINDS, indirect=True)
@pytest.mark.parametrize("engine", portfolio.installed())
def test_each_engine_plans_for_it(case, engine):
    (plan,) = plan_library(case, 1, engines=[engine], time_limit=20, quick=True)
    assert check(case, plan).valid


@pytest.mark.parametrize("case", KINDS[:3], indirect=True)
def test_unified_planning_takes_it(case):
    back, plan = from_up(to_up(case)), read_plan("plan.plan")
    assert check(back, plan).valid
    assert check(back, plan).final.values == check(case, plan).final.values


def test_an_engine_that_cannot_take_a_task_says_what_to_install(monkeypatch):
    monkeypatch.setattr(portfolio, "installed", lambda: ["aries"])
    monkeypatch.setattr("planning.library.planner.installed", lambda: ["aries"])
    assert plan_library(grid([(0, 1), (1, 3)], actions=""), 1, quick=True)
    with pytest.raises(UsageError, match=r"lacks recursive derived predicates.* pip install 'up-kairos'"):
        plan_library(grid([(0, 1), (1, 3)], actions=CUT), 1, quick=True)


SHOP = """(define (domain shop) (:predicates (cheap) (bought) (wrapped))
  (:durative-action buy :duration (= ?duration 2) :condition (preference sale (at start (cheap)))
    :effect (at end (bought)))
  (:durative-action wrap :duration (= ?duration 3) :condition (at start (bought)) :effect (at end (wrapped))))"""


@pytest.mark.parametrize("engine", portfolio.installed())
@pytest.mark.parametrize("metric", ["", "(:metric minimize (+ (is-violated sale) (is-violated gift)))"])
def test_the_best_plan_keeps_its_preferences_even_if_it_has_to_wait(engine, metric):
    goal = "(:goal (and (bought) (preference gift (wrapped))))"
    task = parse_task(SHOP, f"(define (problem p) (:init (at 7 (cheap))) {goal} {metric})")
    best = plan_library(task, 1, engines=[engine], time_limit=15)[0]
    assert check(task, best).violated == {"sale": 0, "gift": 0}
    assert best.makespan == Fraction("12.002")


@pytest.mark.parametrize("case", ["timed-fluent"], indirect=True)
def test_timed_values_are_disputed_like_timed_literals(case):
    edit("problem.pddl", "(at 100", "(at 140", "other.pddl")
    outcome = answer("argue", two_agents(second='confidence = "observed"'), "--out", "result")
    assert outcome["revisions"] == [
        {"agent": "ann", "about": "(price)", "old": "5, 2 from 100", "new": "5, 2 from 140"}
    ]
    assert "CQPPT-07" in [move["question"] for move in outcome["moves"]]
    assert "(at 140 (= (price) 2))" in Path("result/ann/problem.pddl").read_text()
    assert min(step["start"] for step in answer("argue", two_agents())["plan"]["steps"]) > 140  # A tie.


@pytest.mark.parametrize("case", ["derived"], indirect=True)
def test_agents_dispute_the_facts_beneath_a_derived_one_and_learn_its_rule(case):
    edit("problem.pddl", "(and (watered herbs) (attended beans))", "(attended herbs)")
    edit("problem.pddl", "(beside trolley herbs)", "(beside trolley beans)", "other.pddl")
    edit("other.pddl", "(attended herbs)", "(and)")
    edit(
        "domain.pddl", "(:derived (attended ?b - bed) (exists (?c - cart) (beside ?c ?b)))", "", "plain.pddl"
    )
    edit("plain.pddl", "(attended ?b - bed)", "", "without.pddl")
    outcome = answer(
        "argue", two_agents(second='confidence = "observed"', domain="without.pddl"), "--out", "result"
    )
    assert {revision["about"] for revision in outcome["revisions"]} == {
        "(beside trolley herbs)",
        "(beside trolley beans)",
    }
    assert [step["action"] for step in outcome["plan"]["steps"]] == ["(roll trolley beans herbs)"]
    assert "(:derived (attended" in Path("result/bob/domain.pddl").read_text()
    assert "derived in one model and basic in another" in run("argue", two_agents(domain="plain.pddl")).output


@pytest.mark.parametrize("case", ["continuous"], indirect=True)
def test_agents_dispute_a_rate(case):
    shutil.copy("problem.pddl", "other.pddl")
    edit("domain.pddl", "(* #t 2)", "(* #t 4)", "thirsty.pddl")
    outcome = answer("argue", two_agents(second='confidence = "observed"', domain="thirsty.pddl"), status=1)
    assert [revision["about"] for revision in outcome["revisions"]] == ["roll"]


@pytest.mark.parametrize("case", ["preference"], indirect=True)
def test_a_preference_is_a_value_of_its_owner_and_never_a_veto(case):
    edit("problem.pddl", "early (within 8", "late (within 1", "other.pddl")
    edit("other.pddl", "is-violated early", "is-violated late")
    edit("problem.pddl", "within 8", "within 11")
    outcome = answer(
        "argue", two_agents('prefers = ["early", "time"]', 'prefers = ["late"]'), "--out", "result"
    )
    assert (outcome["values"]["ann"]["early"], outcome["values"]["bob"]["late"]) == ("+", "-")
    assert "preference late" not in Path("result/ann/problem.pddl").read_text()
    assert (
        read_scenario("result/next.toml").party("bob").prefers
        == read_scenario("scenario.toml").party("bob").prefers
    )
    assert answer("check", *MODEL, "plan.plan")["violated"] == {"early": 1}


def test_a_handover_carries_the_rate_of_a_shared_flow(tmp_path):
    pump = step(
        "pump", 10, "(at start (primed))", "(at start (not (primed))) (increase (level) (* #t (speed)))"
    )
    wash = step("wash", 4, "(over all (>= (level) 0))", "(decrease (level) (* #t 5)) (at end (clean))")
    firms = {
        "ann": Firm([pump], "primed", "speed", "(primed) (= (speed) 2)"),
        "bob": Firm([wash], "clean", goal="(clean)"),
    }
    job = Job(firms, fluents="level", init="(= (level) 0)")
    outcome = job.argue(tmp_path, time_limit=20)
    assert check(job.pooled, together(outcome)).final.values[Fluent("level")] == 0
    firms["ann"].init += " (at 3 (= (speed) 1))"
    assert "a handover has one rate" in run("argue", job.write(tmp_path)).output


def test_rules_preferences_and_timed_values_stay_private_under_the_handover_rules(tmp_path):
    rule = "(:derived (secret-ready) (and (delivered) (<= (secret-price) 2)))"
    build = step("build", 4, "(at start (secret-ready))", "(at end (built))")
    bob = Firm([rule, build], "built", "secret-price", "(= (secret-price) 5) (at 20 (= (secret-price) 2))")
    bob.goal = "(preference secret-wish (built))"
    job = Job({"ann": Firm([step("bring", 3, "", "(at end (delivered))")]), "bob": bob}, "delivered")
    result = run("argue", job.write(tmp_path), "--out", tmp_path / "result", "--json", "--time-limit", 20)
    assert 20 < read_plan(tmp_path / "result/bob/part.plan").step(1).start < 21
    public = [result.output, *(file.read_text() for file in (tmp_path / "result").glob("*.*"))]
    assert not any("secret" in text for text in public)
    job.facts += " secret-ready"
    assert "is derived here, so it cannot be shared" in run("argue", job.write(tmp_path)).output


@pytest.mark.parametrize("case", ["timed-fluent"], indirect=True)
def test_a_timed_value_can_be_news(case):
    news = "--observe", "(at 120 (= (price) 9))", "--observe", "(at 150 (= (price) 1))"
    mended = answer("repair", *MODEL, "plan.plan", "--now", 110, *news)["plan"]
    assert [step["start"] for step in mended["steps"]] == [100.001, 150.001]

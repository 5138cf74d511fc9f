"""Due times in a scenario: how they are read, and what they do for one party and under the fair rules."""

import json

import pytest

from dialogue import argue, read_scenario
from tests.support import run

DOMAIN = """(define (domain shop) (:types job) (:predicates (done ?j - job) (free))
  (:functions (hours ?j - job) (unset))
  (:durative-action make :parameters (?j - job) :duration (= ?duration (hours ?j)) :condition (at start (free))
    :effect (and (at start (not (free))) (at end (free)) (at end (done ?j)))))"""
PROBLEM = """(define (problem day) (:domain shop) (:objects a b c spare - job)
  (:init (free) (= (hours a) 10) (= (hours b) 20) (= (hours c) 30) (= (hours spare) 1))
  (:goal (and (done a) (done b) (done c))) {})"""
CLOCK = '[clock]\nstart = 2027-03-01T06:00:00Z\nunit = "minute"\n'
IN_ORDER = "0: (make a) [10]\n10.001: (make b) [20]\n30.002: (make c) [30]\n"


def due(job, by, more="", agent="ann"):
    return f'[[agents.{agent}.due]]\nfact = "(done {job})"\nby = {by}\n{more}\n'


@pytest.fixture
def scenario(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def written(entries, top="", metric=""):
        agents = "".join(f'[agents.{n}]\ndomain = "d.pddl"\nproblem = "p.pddl"\n' for n in ("ann", "bob"))
        texts = {"d.pddl": DOMAIN, "p.pddl": PROBLEM.format(metric), "x.plan": IN_ORDER}
        for name, text in (texts | {"s.toml": top + agents + entries}).items():
            (tmp_path / name).write_text(text)
        return "s.toml"

    return written


def for_ann(command, path, *more):
    result = run(command, "--scenario", path, "--agent", "ann", *more, "--json")
    return result.exit_code, json.loads(result.stdout)


def jobs(plan):
    return [step["action"][6:-1] for step in plan["steps"]]


@pytest.mark.parametrize("by", ["90", '"07:30"', "07:30:00", "2027-03-01T07:30:00Z", '"2027-03-01 07:30"'])
def test_a_time_may_be_a_number_an_hour_or_a_date(scenario, by):
    party = read_scenario(scenario(due("a", by, "rate = 2"), CLOCK)).party("ann")
    assert ([one.time for one in party.task.due_times], [v.name for v in party.prefers]) == (
        [90],
        ["cost", "time"],
    )


def test_a_cost_is_the_metric_and_the_charges(scenario):
    entries = due("b", 20, "rate = 2\nonce = 100") + due("a", 10, "once = 7") + due("spare", 0, "once = 9")
    _, data = for_ann("check", scenario(entries, metric="(:metric minimize (total-time))"), "x.plan")
    assert [one["charge"] for one in data["due"]] == [120.002, 0, 0]
    assert data["values"]["cost"]["measure"] == 180.004


def test_a_hard_time_is_a_fault_only_if_its_fact_comes_late(scenario):
    assert for_ann("check", scenario(due("spare", 0)), "x.plan")[0] == 0
    status, data = for_ann("check", scenario(due("b", 25)), "x.plan")
    assert status == 1 and "first holds at 30.001" in data["faults"][0]["message"]


@pytest.mark.parametrize("price", ["", "once = 50", "rate = 5"])
def test_plans_pursue_due_times(scenario, price):
    path = scenario(due("c", 31, price) + due("a", 41, price))
    assert jobs(for_ann("plans", path, "-k", 1)[1]["plans"][0]) == ["c", "a", "b"]


def test_timing_shows_until_when_a_step_costs_no_more(scenario):
    _, data = for_ann("timing", scenario(due("b", 35, "rate = 1")), "x.plan", "--deadline", 100)
    assert [step.get("free_until") for step in data["steps"]] == [4.999, 15, None]
    _, data = for_ann("timing", scenario(due("b", 35)), "x.plan", "--deadline", 100)
    assert data["steps"][1]["latest_start"] == 15


def test_risk_has_the_chance_and_the_mean_charge(scenario):
    entries = '[[agents.ann.uncertain]]\nabout = "(make a)"\nshortest = 10\nlongest = 20\n'
    _, data = for_ann("risk", scenario(entries + due("b", 35, "once = 100")), "x.plan")
    assert (data["due"][0]["chance_late"], data["due"][0]["mean_charge"]) == pytest.approx(
        (0.5, 50), rel=0.05
    )
    _, data = for_ann("risk", scenario(entries + due("b", 35)), "x.plan")
    assert data["guarantee"] == "none"


@pytest.mark.parametrize("price", ["", "rate = 5"])
def test_a_repair_reorders_to_keep_a_due_time(scenario, price):
    _, data = for_ann("repair", scenario(due("c", 61, price)), "x.plan", "--now", 5, "--took", "1=25")
    assert jobs(data["plan"]) == ["a", "c", "b"] and data["due"][0]["late"] == 0


@pytest.mark.parametrize("price", ["", "rate = 5"])
@pytest.mark.parametrize("starter", ["ann", "bob"])
def test_the_fair_rules_pursue_the_due_times_of_both(scenario, price, starter):
    path = scenario(due("c", 31, price) + due("a", 41, price, agent="bob"))
    outcome = argue(read_scenario(path), starter=starter)
    assert jobs(outcome.plan.as_json()) == ["c", "a", "b"] and outcome.as_json()["payments"] == {}


SHARED = '[shared]\npredicates = ["done"]\ntypes = ["job"]\n'


@pytest.mark.parametrize(
    ("entries", "top", "metric", "line", "cause"),
    [
        (due("a", 5, "rate = -1"), "", "", "rate = -1", "0 or more"),
        (due("a", 5, 'once = "3,000"'), "", "", "once =", "number"),
        (due("a", 5, "rate = nan"), "", "", "rate =", "number"),
        (due("a", -5), "", "", "by =", "0 or more"),
        (due("a", "true"), "", "", "by =", "number"),
        (due("a", '"14:00"'), "", "", "by =", "needs a [clock]"),
        (due("a", '"25:61"'), CLOCK, "", "by =", "25:61"),
        (due("a", '"soon"'), CLOCK, "", "by =", "soon"),
        (due("a", '"05:00"'), CLOCK, "", "by =", "before the clock starts"),
        (due("a", 5, "rate = 1"), '[values.cost]\nminimize = "(total-time)"\n', "", "[agents.ann]", "hides"),
        (due("z", 5), "", "", "fact =", "z"),
        ("", SHARED + '[money]\nunit = ""\n', "", 'unit = ""', "unit is a name"),
        ("", SHARED + "[money]\nunit = 5\n", "", "unit = 5", "unit"),
        ("", '[money]\nunit = "EUR"\n', "", "[money]", "needs a [shared] table"),
        (due("a", 5), "", "(:metric minimize (unset))", "problem =", "(unset) has no value"),
    ],
)
def test_a_bad_entry_is_refused_with_its_place(scenario, tmp_path, entries, top, metric, line, cause):
    result = run("argue", scenario(entries, top, metric))
    lines = (tmp_path / "s.toml").read_text().splitlines()
    number = next(n for n, text in enumerate(lines, 1) if text.startswith(line))
    assert result.exit_code == 2 and f"s.toml:{number}:" in result.stderr and cause in result.stderr

"""`(total-time)` in a task with no time, and the weight of a preference with no name."""

import re
import subprocess

import pytest

from planning import check, domain_text, parse_plan, parse_task, plan_library, problem_text
from planning.engines.portfolio import installed
from planning.model.norm import TIME
from planning.simulation.valuation import measure
from tests.support import VAL, needs_val, run

DOMAIN = """(define (domain d) (:requirements :strips :fluents :preferences FLAGS)
  (:predicates (a) (b) (done) (tidy)) (:functions (fuel))
  (:action direct :parameters () :precondition (and) :effect (and (done) (increase (fuel) 4)))
  (:action neat :parameters () :precondition (and) :effect (and (done) (tidy) (increase (fuel) 4.5)))
  (:action one :parameters () :precondition (and) :effect (and (a) (increase (fuel) 1)))
  (:action two :parameters () :precondition (and) :effect (and (b) (increase (fuel) 1)))
  (:action three :parameters () :precondition (and (a) (b)) :effect (and (done) (increase (fuel) 1))))"""
MIXED = "minimize (+ (* 4 (total-time)) (fuel))"
UNNAMED = "(and (done) (preference (tidy)))"


def texts(metric, goal="(done)", init="", flags=""):
    problem = (
        f"(define (problem p) (:domain d) (:init (= (fuel) 0) {init}) (:goal {goal}) (:metric {metric}))"
    )
    return DOMAIN.replace("FLAGS", flags), problem


def value_of(model, plan):
    task = parse_task(*model)
    return measure(check(task, parse_plan(plan)), task.default_value)


def written(folder, *contents):
    files = [folder / name for name in ("domain.pddl", "problem.pddl", "steps.plan")][: len(contents)]
    for file, text in zip(files, contents, strict=True):
        file.write_text(text)
    return files


def value_by_val(folder, model, plan):
    output = subprocess.run([VAL, *written(folder, *model, plan)], capture_output=True, text=True).stdout
    return float(re.search(r"(?:Final value|Value): (\S+)", output)[1])


TOTAL_TIMES = [
    (texts(MIXED), "0: (direct)\n", 8),
    (texts(MIXED), "(one)\n(two)\n(three)\n", 15),
    (texts("minimize (total-time)"), "5: (one)\n5: (two)\n70: (three)\n", 3),
    (texts("maximize (total-time)"), "9: (direct)\n", 1),
    (texts(MIXED, init="(at 2 (a))", flags=":timed-initial-literals :durative-actions"), "9: (direct)\n", 40),
]


@pytest.mark.parametrize(("model", "plan", "expected"), TOTAL_TIMES)
def test_total_time_counts_steps_unless_the_task_has_times(model, plan, expected):
    assert value_of(model, plan) == expected


@needs_val
@pytest.mark.parametrize(("model", "plan", "expected"), TOTAL_TIMES)
def test_val_gives_the_same_total_time(model, plan, expected, tmp_path):
    assert value_by_val(tmp_path, model, plan) == expected


@needs_val
@pytest.mark.parametrize(
    ("model", "theirs", "ours"),
    [
        (texts("minimize (total-time)", flags=":durative-actions"), 9, 1),
        (texts("minimize (total-time)", init="(at 2 (a))", flags=":timed-initial-literals"), 2, 9),
        (texts("minimize (fuel)", UNNAMED), 3, 5),
    ],
)
def test_where_the_value_differs_from_val(model, theirs, ours, tmp_path):
    assert (value_by_val(tmp_path, model, "9: (direct)\n"), value_of(model, "9: (direct)\n")) == (
        theirs,
        ours,
    )


def test_the_value_time_is_still_the_end_of_the_plan():
    assert measure(check(parse_task(*texts(MIXED)), parse_plan("9: (direct)")), TIME) == 9


@pytest.mark.parametrize("engine", installed())
@pytest.mark.parametrize(
    ("metric", "steps", "best"),
    [(MIXED, 1, 8), ("minimize (total-time)", 1, 1), ("minimize (+ (* 0.25 (total-time)) (fuel))", 3, 3.75)],
)
def test_a_library_ranks_and_bounds_by_the_steps(metric, steps, best, engine):
    task = parse_task(*texts(metric))
    library = plan_library(task, 3, time_limit=10, engines=[engine], cache=False)
    assert (len(library[0].steps), measure(check(task, library[0]), task.default_value)) == (steps, best)
    assert library.lower_bound <= best and library.optimal == (library.lower_bound == best)


def test_plans_does_not_call_a_count_of_steps_a_time(tmp_path):
    printed = run("plans", *written(tmp_path, *texts("minimize (total-time)")), "--time-limit", 5).stdout
    assert "The best plan is optimal: no plan has metric below 1." in printed


@pytest.mark.parametrize(
    ("metric", "goal", "expected"),
    [
        ("minimize (fuel)", UNNAMED, 5),
        ("maximize (fuel)", UNNAMED, 3),
        ("minimize (fuel)", "(and (done) (preference (tidy)) (preference (a)))", 6),
        ("minimize (+ (fuel) (* 7 (is-violated unnamed)))", UNNAMED, 11),
        ("minimize (fuel)", "(and (done) (preference unnamed (tidy)))", 4),
    ],
)
def test_an_unnamed_preference_weighs_one(metric, goal, expected):
    task = parse_task(*texts(metric, goal))
    assert value_of(texts(metric, goal), "(direct)") == expected
    assert parse_task(domain_text(task), problem_text(task)) == task


def test_an_unnamed_preference_of_an_action_weighs_one_for_each_step():
    domain, problem = texts("minimize (fuel)")
    domain = domain.replace(":precondition (and)", ":precondition (preference (tidy))", 1)
    assert value_of((domain, problem), "(direct)\n(direct)") == 10


def test_the_best_plan_keeps_an_unnamed_preference_that_costs_less_than_one():
    domain, problem = texts("minimize (fuel)", UNNAMED)
    task = parse_task(domain.replace("(fuel) 1", "(fuel) 2"), problem)
    assert str(plan_library(task, 1, time_limit=10, cache=False)[0].step(1).action) == "(neat)"

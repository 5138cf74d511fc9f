"""News about a running plan: what is left of it, and how it is repaired."""

import pytest

from planning import (
    InputError,
    UsageError,
    as_of,
    check,
    parse_plan,
    parse_task,
    repair_plan,
    schedule,
)

TASK = parse_task(
    """(define (domain send) (:predicates (packed) (sent) (open) (van)) (:functions (trip))
      (:durative-action pack :duration (= ?duration 5) :effect (at end (packed)))
      (:durative-action courier :duration (= ?duration (trip))
        :condition (and (at start (packed)) (at start (van)) (at end (open))) :effect (at end (sent)))
      (:durative-action post :duration (= ?duration 35) :condition (at start (packed)) :effect (at end (sent))))""",
    """(define (problem p) (:init (van) (= (trip) 20) (at 20 (open)) (at 60 (not (open)))) (:goal (sent)))""",
)
PLAN = parse_plan("0: (pack) [5]\n6: (courier) [20]")


def steps(plan):
    return [(round(step.start), step.action.name, round(step.duration)) for step in plan.steps]


def window(task, number):
    found = schedule(task, PLAN).window(step=number)
    return round(found.earliest_start), round(found.latest_start)


def test_what_has_started_stays_and_nothing_else_starts_in_the_past():
    assert [window(as_of(TASK, PLAN, 3, took={1: 1}), n) for n in (1, 2)] == [(0, 0), (3, 40)]
    assert window(as_of(TASK, PLAN, 7), 2) == (6, 6)


def test_a_step_that_a_delay_holds_up_has_not_started():
    assert window(as_of(TASK, PLAN, 10, took={1: 12}), 2) == (12, 40)
    assert window(as_of(TASK, PLAN, 3, starts={1: 2}), 2) == (7, 40)


def test_a_repaired_plan_is_valid_with_its_news_and_keeps_the_delay():
    repaired = repair_plan(TASK, PLAN, now=3, took={1: 12}).plan
    task = as_of(TASK, repaired, 3, took={1: 12})
    assert (check(TASK, repaired).valid, check(task, repaired).valid) == (False, True)
    assert round(schedule(task, repaired).window(step=2).earliest_start) == 12


@pytest.mark.parametrize(
    ("news", "expected"),
    [
        ({"fails": [2]}, (5, "post", 35)),
        ({"starts": {2: 30}}, (30, "courier", 20)),
        ({"starts": {2: 45}}, (5, "post", 35)),
        ({"observe": "(not (van))"}, (5, "post", 35)),
        ({"observe": "(= (trip) 30)"}, (6, "courier", 30)),
        ({"observe": "(at 50 (open))"}, (30, "courier", 20)),
        ({"observe": "(at 24 (not (open)))"}, (5, "post", 35)),
    ],
)
def test_a_repair_answers_each_kind_of_news(news, expected):
    assert steps(repair_plan(TASK, PLAN, now=3, time_limit=20, **news).plan) == [(0, "pack", 5), expected]


def test_news_does_not_change_the_past():
    repair = repair_plan(TASK, PLAN, now=10, observe=["(not (van))", "(= (trip) 99)"], time_limit=0)
    assert (repair.plan, repair.moved) == (PLAN, ())


def test_a_failed_step_is_not_planned_again():
    assert repair_plan(TASK, PLAN, now=3, fails=[1], time_limit=5).plan is None


@pytest.mark.parametrize(
    ("news", "error", "cause"),
    [
        ({"fails": [3]}, UsageError, "3"),
        ({"took": {1: 0}}, UsageError, "more than 0"),
        ({"starts": {1: -1}}, UsageError, "before 0"),
        ({"observe": "(vann)"}, InputError, "van"),
    ],
)
def test_news_that_does_not_fit_is_refused(news, error, cause):
    with pytest.raises(error, match=cause):
        repair_plan(TASK, PLAN, now=3, **news)


def test_time_does_not_run_backwards():
    with pytest.raises(UsageError, match="cannot be earlier"):
        as_of(as_of(TASK, PLAN, 5), PLAN, 4)

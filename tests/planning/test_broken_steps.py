"""News that breaks a running step. A pot is fired while the power is on, and must be cool at the end."""

import pytest

from planning import parse_plan, parse_task, repair_plan

DOMAIN = """(define (domain kiln) (:predicates (power) (lid) (clay) (wood) (fired) (glazed) (handy))
  (:durative-action fire :duration (= ?duration 10)
    :condition (and (at start (clay)) (over all (power)) (at end (lid)))
    :effect (and (at start (not (clay))) (at end (fired))))
  (:durative-action burn :duration (= ?duration 30)
    :condition (and (at start (clay)) (at start (wood))) :effect (and (at start (not (clay))) (at end (fired))))
  (:durative-action cover :duration (= ?duration 3) :condition (at start (handy)) :effect (at end (lid)))
  (:durative-action glaze :duration (= ?duration 2) :condition (at start (fired)) :effect (at end (glazed))))"""
PLAN = parse_plan("0: (fire) [10]\n10.001: (glaze) [2]")


def repaired(init="", domain=DOMAIN, now=4, **news):
    task = parse_task(domain, f"(define (problem p) (:init (power) (lid) (clay) {init}) (:goal (glazed)))")
    return repair_plan(task, PLAN, now=now, time_limit=20, **news)


def starts(repair):
    return {step.action.name: round(step.start) for step in repair.plan.steps}


@pytest.mark.parametrize(
    "observe", ["(not (power))", "(at 7 (not (power)))", "(at 2 (not (power)))", "(not (lid))"]
)
def test_a_broken_step_fails_and_another_takes_its_place(observe):
    repair = repaired("(wood)", observe=observe)
    assert (starts(repair), repair.failed, repair.started) == ({"burn": 4, "glaze": 34}, (1,), ())
    assert "Step 1 (fire) needs" in repair.because[0] and "taken to have failed" in repair.because[1]


def test_a_broken_step_may_be_tried_again():
    repair = repaired(observe=["(not (power))", "(at 9 (power))"])
    assert (starts(repair), repair.failed) == ({"fire": 9, "glaze": 19}, (1,))


def test_a_step_that_overruns_its_window_is_done_again_in_a_later_one():
    repair = repaired("(at 12 (not (power))) (at 20 (power))", took={1: 15})
    assert (starts(repair), repair.failed) == ({"fire": 20, "glaze": 35}, (1,))


@pytest.mark.parametrize(("now", "failed", "fire"), [(4, (), 0), (8, (1,), 8)])
def test_a_step_is_saved_if_there_is_time_to_restore_its_end_condition(now, failed, fire):
    repair = repaired("(handy)", now=now, observe="(not (lid))")
    assert (repair.failed, starts(repair)["fire"], "cover" in starts(repair)) == (failed, fire, True)


def test_a_step_that_can_end_in_time_has_not_failed():
    flexible = DOMAIN.replace("(= ?duration 10)", "(and (>= ?duration 5) (<= ?duration 10))")
    repair = repaired(domain=flexible, observe="(at 7 (not (power)))")
    assert (repair.failed, repair.plan.step(1).start, repair.plan.step(1).end <= 7) == ((), 0, True)


def test_impossible_has_a_proof_for_what_is_left():
    repair = repaired(observe="(not (power))")
    assert (repair.outcome, repair.failed) == ("impossible", (1,))
    assert any("No other steps can reach the goal" in sentence for sentence in repair.because)


def test_nothing_is_impossible_while_a_step_might_have_been_saved():
    """With no time to search, the cover that would save the firing is not found."""
    task = parse_task(DOMAIN, "(define (problem p) (:init (power) (lid) (clay) (handy)) (:goal (glazed)))")
    assert repair_plan(task, PLAN, now=4, observe="(not (lid))", time_limit=0).outcome == "not-found"

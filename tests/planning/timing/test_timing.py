"""Windows and rescheduling, in the corners that small random plans do not reach."""

from fractions import Fraction

import pytest

from planning import UsageError, check, parse_plan, parse_task
from planning.model.norm import Always
from planning.pddl.fragments import parse_condition
from planning.timing import NoSchedule, one_step, reschedule, schedule, whole_plan

DOMAIN = """(define (domain pottery) (:predicates (shaped) (dry) (hot) (fired) (glazed)) (:functions (charge))
  (:durative-action shape :duration (= ?duration (/ 10 3)) :effect (at end (shaped)))
  (:durative-action air :duration (and (>= ?duration 5) (<= ?duration 9))
    :condition (at start (shaped)) :effect (at end (dry)))
  (:durative-action fire :duration (= ?duration 8)
    :condition (and (at start (dry)) (over all (hot))) :effect (at end (fired)))
  (:durative-action plug-in :duration (and (>= ?duration 1) (<= ?duration 50))
    :effect (at end (increase (charge) ?duration)))
  (:action glaze :precondition (and (fired) (>= (charge) 6)) :effect (glazed)))"""
PLAN = parse_plan("0: (shape) [3.3333]\n4: (air) [6]\n12: (fire) [8]")


def pottery(init="(hot)", goal="(fired)", more=""):
    return parse_task(DOMAIN, f"(define (problem pot) (:init (= (charge) 0) {init}) (:goal {goal}) {more})")


def starts(plan):
    return [round(float(step.start), 3) for step in plan.steps]


def test_a_step_waits_only_for_its_nearest_predecessors():
    found = schedule(pottery(), PLAN)
    assert [found.waits_for(step) for step in (1, 2, 3)] == [[], [1], [2]]


def test_a_duration_that_an_effect_uses_does_not_vary():
    plan = parse_plan(f"{PLAN}13: (plug-in) [7]\n21: (glaze)")
    *_, charging, glazing = schedule(pottery(goal="(glazed)"), plan).windows
    assert (charging.min_duration, charging.max_duration) == (7, 7)
    assert (glazing.duration, glazing.earliest_start) == (None, glazing.earliest_end)


def test_epsilon_is_never_more_than_the_plans_own_smallest_gap():
    assert schedule(pottery(), PLAN, epsilon=0.5).window(2).earliest_start == Fraction(10, 3) + Fraction(1, 2)
    assert schedule(pottery(), PLAN, epsilon=5).window(2).earliest_start == pytest.approx(4, abs=0.001)


def test_a_within_constraint_bounds_the_step_that_meets_it():
    assert schedule(pottery(more="(:constraints (within 30 (dry)))"), PLAN).window(2).latest_end == 30


@pytest.mark.parametrize("deadline", [None, 150])
def test_durations_inside_long_steps_are_those_that_a_sweep_for_each_gives(deadline):
    task = parse_task(
        """(define (domain shift) (:constants day) (:predicates (on ?s) (idle))
          (:durative-action shift :parameters (?s) :duration (and (>= ?duration 9) (<= ?duration 130))
            :effect (and (at start (on ?s)) (at end (not (on ?s)))))
          (:durative-action job :parameters (?s) :duration (>= ?duration 2)
            :condition (and (at start (idle)) (over all (on ?s)) (over all (on day)))
            :effect (and (at start (not (idle))) (at end (idle)))))""",
        "(define (problem p) (:objects late) (:init (idle)) (:goal (idle)))",
    )
    jobs = "".join(f"{3 * n}: (job {'late' if n > 10 else 'day'}) [2]\n" for n in range(40))
    found = schedule(
        task, parse_plan(f"0: (shift day) [125]\n30: (shift late) [99]\n{jobs}"), deadline=deadline
    )
    assert found.window(2).max_duration == 130 - 39 * Fraction("2.001")
    for w in found.windows:
        swept = [one_step.duration(found.encoding, w.step, longest).value for longest in (False, True)]
        assert [w.min_duration, w.max_duration] == swept


def test_a_plan_with_no_steps_takes_no_time():
    encoding = schedule(pottery(goal="(hot)"), parse_plan("")).encoding
    assert whole_plan.shortest_duration(encoding).value == whole_plan.longest_duration(encoding).value == 0


def test_a_missed_deadline_names_the_chain():
    with pytest.raises(NoSchedule, match=r"cannot end by 15\..*\(air\) lasts at least 5.*\(fire\) lasts 8"):
        schedule(pottery(), PLAN, deadline=15)


@pytest.mark.parametrize(
    "text",
    [
        "0: (shape) [3.33]\n3.33: (air) [5]\n8.33: (fire) [8]",
        "0: (shape) [1]\n2: (air) [1]\n4: (fire) [1]",
        "0: (fire) [8]\n0: (air) [5]\n0: (shape) [3.3333]",
        "(shape)\n(air)\n(fire)",
    ],
    ids=["rounded", "other durations", "all at once", "no times"],
)
def test_wrong_times_are_mended(text):
    found = reschedule(pottery(), parse_plan(text))
    assert starts(found) == [0, 3.334, 8.335] and check(pottery(), found).valid


def test_a_step_that_missed_its_chance_is_brought_forward():
    task = parse_task(
        """(define (domain ferry) (:predicates (here) (there) (aboard))
          (:durative-action board :duration (= ?duration 2) :condition (over all (here)) :effect (at end (aboard)))
          (:durative-action sail :duration (= ?duration 9) :effect (and (at start (not (here))) (at end (there))))
          (:durative-action sound-horn :duration (= ?duration 1)))""",
        "(define (problem p) (:init (here)) (:goal (and (aboard) (there))))",
    )
    horns = "".join(f"{time}: (sound-horn) [1]\n" for time in range(300))
    found = reschedule(task, parse_plan(f"{horns}0: (sail) [9]\n5: (board) [2]"))
    assert {s.action.name: s.start for s in found.steps} == {"sound-horn": 0, "board": 0, "sail": 2}


def test_a_step_moves_to_the_first_window_that_is_long_enough():
    task = pottery("(at 10 (hot)) (at 15 (not (hot))) (at 40 (hot))")
    assert starts(reschedule(task, PLAN)) == [0, 3.334, 40]
    assert reschedule(pottery("(at 10 (hot)) (at 15 (not (hot)))"), PLAN) is None


def test_lower_bounds_push_the_steps_that_follow():
    held = reschedule(pottery(), PLAN, not_before=[0, 20, 0])
    assert [step.action for step in held.steps] == [step.action for step in PLAN.steps]
    assert [step.start for step in held.steps] == [0, 20, Fraction("25.001")]
    with pytest.raises(UsageError, match="2 times, but the plan has 3 steps"):
        reschedule(pottery(), PLAN, not_before=[0, 20])


def test_an_end_that_also_writes_its_invariant_is_named_before_a_timed_literal():
    task = parse_task(
        """(define (domain d) (:predicates (p) (g))
             (:durative-action a :duration (= ?duration 2)
               :condition (and (over all (p)) (at end (g))) :effect (at end (not (p)))))""",
        "(define (problem t) (:init (p) (at 9 (not (p))) (at 20 (g))) (:goal (and)))",
    )
    with pytest.raises(
        NoSchedule, match=r"needs \(p\) throughout, so it ends no later than the timed literal"
    ):
        schedule(task, parse_plan("0: (a) [2]"))


def test_a_plan_must_end_before_a_later_timed_literal_breaks_an_always_norm():
    task = pottery("(hot) (at 40 (not (hot)))", "(shaped)")
    task = task.with_norms(Always("warm", parse_condition("(hot)", task, "norm")))
    assert schedule(task, parse_plan("(shape)")).window(1).latest_end == Fraction("39.999")

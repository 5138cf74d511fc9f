"""The latest start of each step of one schedule, against the simulator."""

from fractions import Fraction
from random import Random

import pytest

from planning import Plan, check, parse_plan, parse_task, read_plan, read_task, schedule
from tests.pages import ROOT
from tests.planning.random_pddl import CONSTRUCTS
from tests.planning.test_language_properties import valid_cases
from tests.planning.timing.test_timing_brute_force import random_valid_plan


def starting(plan, starts):
    return Plan(tuple(step._replace(start=starts.get(n, step.start)) for n, step in enumerate(plan.steps, 1)))


def assert_every_start_up_to_the_latest_works(task, plan, random):
    plan = check(task, plan).plan
    latest = dict(enumerate(schedule(task, plan).latest_starts(plan.makespan), 1))
    share = {n: Fraction(random.randint(0, 4), 4) for n in latest}
    between = {n: time - share[n] * (time - plan.step(n).start) for n, time in latest.items()}
    for starts in (latest, between, *({n: time} for n, time in latest.items())):
        run = check(task, starting(plan, starts))
        assert run.valid, (starts, run.faults)
        assert run.makespan <= plan.makespan
    return sum(time > plan.step(n).start for n, time in latest.items())


def test_the_oven_may_be_lit_until_the_baking_starts():
    task = read_task(ROOT / "domains/bakery/domain.pddl", ROOT / "problems/bakery/baker.pddl")
    plan = read_plan(ROOT / "problems/bakery/gas.plan")
    assert schedule(task, plan).latest_starts(plan.makespan) == [
        Fraction("0.999"),
        21,
        Fraction("21.999"),
        52,
    ]
    assert not check(task, starting(plan, {2: Fraction("21.01")})).valid


def test_a_step_stays_in_its_window_and_sees_through_a_group():
    task = parse_task(
        """(define (domain d) (:predicates (open) (busy))
             (:durative-action look :parameters (?x) :duration (= ?duration 2)
               :condition (and (over all (open)) (at end (not (busy)))))
             (:durative-action work :parameters (?x) :duration (= ?duration 30) :effect (at start (busy))))""",
        "(define (problem p) (:objects a b) (:init (open) (at 5 (not (open))) (at 8 (open))) (:goal (and)))",
    )
    plan = parse_plan("0: (look a) [2]\n9: (look b) [2]\n20: (work a) [30]\n25: (work b) [30]")
    assert schedule(task, plan).latest_starts(plan.makespan) == [3, Fraction("17.999"), 25, 25]


def test_plans_with_windows_and_flexible_durations():
    runs = map(random_valid_plan, range(150))
    assert sum(assert_every_start_up_to_the_latest_works(run.task, run.plan, Random(1)) for run in runs) > 100


@pytest.mark.parametrize("constructs", [CONSTRUCTS, "tanks"])
def test_plans_in_the_whole_language(constructs):
    cases = valid_cases(constructs, 40)
    assert sum(
        assert_every_start_up_to_the_latest_works(task, plan, Random(seed)) for seed, task, plan in cases
    )

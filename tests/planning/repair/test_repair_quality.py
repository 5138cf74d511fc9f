"""A repair wins back what another order can, and moves no step for a small gain."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from planning import as_of, best_order, check, parse_plan, repair_plan, reschedule
from tests.planning.small_tasks import lasting, small


def shop(jobs, init=""):
    """Each job holds the one machine (p), and then dries for a while. The plan takes the jobs in turn."""
    names = range(len(jobs))
    actions = ""
    for n, (work, drying) in enumerate(jobs):
        effects = f"(at start (not (p))) (at end (p)) (at end (wet{n}))"
        actions += lasting(f"work{n}", work, f"(at start (p)) (at start (here{n}))", effects)
        actions += lasting(f"dry{n}", drying, f"(at start (wet{n}))", f"(at end (done{n}))")
    facts = " ".join(f"(here{n}) (wet{n}) (done{n})" for n in names)
    here, goal = (" ".join(f"({fact}{n})" for n in names) for fact in ("here", "done"))
    task = small(actions, f"(p) {here} {init}", f"(and {goal})", f"(:predicates (p) {facts})")
    return task, reschedule(task, parse_plan(" ".join(f"(work{n}) (dry{n})" for n in names)))


def test_a_job_that_has_to_wait_lets_the_others_pass():
    task, plan = shop([(10, 1), (10, 1), (10, 1)])
    news = {"now": 0, "observe": ["(not (here0))", "(at 20 (here0))"]}
    assert float(repair_plan(task, plan, time_limit=0, **news).plan.makespan) == pytest.approx(51, abs=0.01)
    repair = repair_plan(task, plan, **news)
    assert float(repair.plan.makespan) == pytest.approx(31, abs=0.01)
    assert not repair.added and "another order" in repair.because[0]


def test_an_order_that_must_change_ends_as_soon_as_the_steps_allow():
    """Job 2 must now be first. The order nearest to the plan has job 0 next, and so ends 10 later than it need."""
    task, plan = shop([(10, 1), (10, 30), (10, 1)])
    repair = repair_plan(task, plan, now=0, observe="(at 5 (not (here2)))")
    assert float(repair.plan.makespan) == pytest.approx(50, abs=0.01)


def test_a_poor_plan_that_still_works_is_left_alone():
    task, plan = shop([(10, 1), (10, 1), (10, 100)])
    assert best_order(task, plan).witness.makespan < plan.makespan - 19
    assert repair_plan(task, plan, now=0).plan == plan
    slightly_late = repair_plan(task, plan, now=0, starts={1: 1})
    assert [step.action for step in slightly_late.plan.steps] == [step.action for step in plan.steps]


@settings(max_examples=25)
@given(
    jobs=st.lists(st.tuples(st.integers(1, 20), st.integers(1, 40)), min_size=2, max_size=5),
    now=st.integers(0, 15),
    delay=st.integers(1, 60),
)
def test_a_repair_keeps_the_past_and_ends_near_the_best_order_or_the_agreed_end(jobs, now, delay):
    task, plan = shop(jobs)
    late = next((n for n, step in enumerate(plan.steps, 1) if step.start > now), None)
    starts = {late: plan.step(late).start + delay} if late else {}
    repair = repair_plan(task, plan, now=now, starts=starts)
    informed = as_of(task, plan, now, starts=starts)
    assert check(informed, repair.plan).valid and repair.plan.actions == plan.actions
    # To move every step is worth a tenth of the agreed time, so no more than that is left to gain.
    best = best_order(informed, repair.plan).witness.makespan
    assert repair.plan.makespan <= max(best, plan.makespan) + plan.makespan / 10

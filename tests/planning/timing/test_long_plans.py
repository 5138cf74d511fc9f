"""A long plan's gaps are found by another route than a short plan's, with the same result."""

from planning import parse_plan, reschedule, schedule
from tests.planning.small_tasks import lasting, small


def test_the_gaps_of_a_long_plan_are_those_found_one_by_one(monkeypatch):
    lock = "(at start (not (p))) (at end (p))"
    actions = lasting("work", 3, "(at start (p)) (over all (q))", f"{lock} (at end (g))")
    actions += lasting("rest", 1, "(at start (p))", lock)
    days = " ".join(f"(at {10 * day + 1} (q)) (at {10 * day + 9} (not (q)))" for day in range(9))
    task = small(actions, f"(p) {days}")
    plan = reschedule(task, parse_plan("(work) (rest)" * 6))

    def gaps(most=None):
        found = schedule(task, plan)
        return [found.gaps(number, most) for number in range(1, len(plan.steps) + 1)]

    one_by_one = gaps()
    monkeypatch.setattr("planning.timing.flexibility._SHORT_PLAN", 0)
    assert gaps() == one_by_one and any(one_by_one)
    assert gaps(most=2) == [found[:2] for found in one_by_one] != one_by_one

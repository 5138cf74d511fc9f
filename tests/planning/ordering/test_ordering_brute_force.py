"""The answers over every order, against every schedule of a small random plan on a grid of whole times."""

from collections import Counter
from math import floor
from random import Random

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from dialogue import ask
from planning import best_order, check
from planning.timing import NoSchedule
from tests.planning.ordering.random_plans import DEADLINE, random_case

SEEDS = st.integers(0, 10**6)
FALSE_GUARD = 2_000_007
"""At the earliest times of an order, an `over all` guard that was false turns true."""


def first(times):
    return min(start for start, _ in times)


def last(times):
    return max(end for _, end in times)


def overlap(times, a, b):
    return max(0, min(times[a][1], times[b][1]) - max(times[a][0], times[b][0]))


def assert_is_witness(case, plan):
    assert check(case.task, plan).valid and plan.makespan <= DEADLINE
    assert Counter(plan.actions) == Counter(case.plan.actions)


def questions(case, random):
    """Each question with its subject, and the answer that the schedules give."""
    everything, steps = case.schedules, case.plan.steps
    n, time = random.randrange(3), random.randrange(DEADLINE)
    a, b = sorted(random.sample(range(3), 2), key=lambda i: (steps[i].start, steps[i].end, i))
    one, two = {"steps": [n + 1]}, {"steps": [a + 1, b + 1]}
    apart = [t for t in everything if t[a][1] <= t[b][0]]

    def best(choose, measure, among=everything):
        return choose(map(measure, among)) if among else False

    yield "CQAT-03", one, best(min, lambda t: t[n][1] - t[n][0])
    yield "CQAT-04", one, best(max, lambda t: t[n][1] - t[n][0])
    yield "CQAT-05", one | {"time": time}, any(t[n][0] == time for t in everything)
    yield "CQAT-06", one, best(min, lambda t: t[n][0])
    yield "CQAT-07", one, best(max, lambda t: t[n][0])
    yield "CQAT-08", one | {"time": time}, any(t[n][1] == time for t in everything)
    yield "CQAT-09", one, best(min, lambda t: t[n][1])
    yield "CQAC-01", two, any(t[a][0] < t[b][1] and t[b][0] < t[a][1] for t in everything)
    yield "CQAC-02", two, any(t[b][1] <= t[a][0] for t in everything)
    yield "CQAC-05", two, any(t[b][1] <= t[a][0] or t[a][1] <= t[b][0] for t in everything)
    yield "CQAC-06", two, best(max, lambda t: overlap(t, a, b))
    yield "CQAC-07", two, best(min, lambda t: overlap(t, a, b))
    yield "CQAC-08", two, best(min, lambda t: t[b][0] - t[a][1], apart)
    yield "CQAC-09", two, best(max, lambda t: t[b][0] - t[a][1], apart)
    yield "CQPPT-01", {}, bool(everything) and (best(min, first), best(max, first))
    yield "CQPPT-02", {}, bool(everything) and (best(min, last), best(max, last))
    yield "CQPPT-04", {}, best(min, lambda t: last(t) - first(t))
    yield "CQPPT-05", {}, best(max, lambda t: last(t) - first(t))
    yield "CQPPT-06", {"time": time}, any(last(t) - first(t) <= time for t in everything)
    yield "CQPPT-16", {"time": time}, any(first(t) == time for t in everything)


@settings(max_examples=60)
@given(SEEDS)
@example(FALSE_GUARD)
def test_the_best_order_is_that_of_brute_force(seed):
    case = random_case(seed)
    if not case.schedules:
        with pytest.raises(NoSchedule) as refusal:
            best_order(case.task, case.plan, deadline=DEADLINE, epsilon=1)
        assert refusal.value.proved
        return
    best = best_order(case.task, case.plan, deadline=DEADLINE, epsilon=1)
    assert_is_witness(case, best.witness)
    assert (best.shortest, best.lower_bound, best.proved) == (*[min(map(last, case.schedules))] * 2, True)


@settings(max_examples=25)
@given(SEEDS)
@example(FALSE_GUARD)
def test_every_answer_is_that_of_brute_force(seed):
    case = random_case(seed)
    for question, subject, expected in questions(case, Random(seed)):
        answer = ask(case.task, case.plan, question, any_order=True, deadline=DEADLINE, epsilon=1, **subject)
        value = floor(answer.value) if question == "CQAC-06" and answer.value else answer.value
        assert (value, value is False, answer.proved) == (expected, expected is False, True), (
            question,
            subject,
        )
        if value is not False:
            assert_is_witness(case, answer.witness)


@settings(max_examples=25)
@given(SEEDS)
@example(FALSE_GUARD)
def test_the_usual_epsilon_does_at_least_as_well_and_keeps_its_bound(seed):
    """Whole times are then only some of the schedules. The rough model and its ties are used only here."""
    case = random_case(seed)
    if case.schedules:
        best = best_order(case.task, case.plan, deadline=DEADLINE)
        assert_is_witness(case, best.witness)
        assert best.proved and best.lower_bound <= best.shortest <= min(map(last, case.schedules))
    for question, subject, expected in questions(case, Random(seed)):
        if expected is True:
            assert ask(case.task, case.plan, question, any_order=True, deadline=DEADLINE, **subject).value


@settings(max_examples=40)
@given(SEEDS)
@example(FALSE_GUARD)
def test_what_has_to_be_pinned_gives_no_false_proof(seed):
    case = random_case(seed, unfit=True)
    try:
        best = best_order(case.task, case.plan, deadline=DEADLINE, epsilon=1)
    except NoSchedule as refusal:
        assert not (refusal.proved and case.schedules) and not check(case.task, case.plan).valid
        return
    assert_is_witness(case, best.witness)
    least = min(map(last, case.schedules), default=DEADLINE)
    assert best.lower_bound <= least
    assert best.shortest <= least if best.proved else best.pinned

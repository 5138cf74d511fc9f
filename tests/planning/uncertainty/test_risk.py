"""`risk` on plans whose guarantees and chances can be worked out on paper."""

from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from planning import UsageError, as_of, check, parse_plan, parse_task, risk
from planning.model.plan import Plan
from planning.timing import NoSchedule

TURN = """(define (domain turn) (:predicates (clean) (fuelled) (open) (boarded) (begun)) (:functions (litres))
  (:action sign :effect (begun))
  (:durative-action tidy :duration (= ?duration 15) :effect (at end (clean)))
  (:durative-action fuel :duration (>= ?duration 1)
    :effect (and (at end (fuelled)) (at end (increase (litres) ?duration))))
  (:durative-action board :duration (= ?duration 20)
    :condition (and (at start (clean)) (at start (fuelled)) (over all (open)))
    :effect (and (at start (begun)) (at end (boarded)))))"""
CHAIN = parse_plan("0: (tidy) [15]\n15.01: (board) [20]")
JOIN = parse_plan("0: (tidy) [15]\n0: (fuel) [15]\n15.01: (board) [20]")
SHUTS = "(at 50 (not (open)))"
AT_ONCE = "(:constraints (always-within 5 (clean) (begun)))"


def turn(init="(fuelled)", goal="", more="", domain=TURN):
    problem = (
        f"(define (problem p) (:init (open) (= (litres) 0) {init}) (:goal (and (boarded) {goal})) {more})"
    )
    return parse_task(domain, problem)


def near(number, within=0.01):
    return pytest.approx(number, abs=within)


def test_fixed_times_are_safe_at_both_ends_of_the_range():
    found = risk(turn(), CHAIN, {1: (10, 25)}, deadline=50)
    assert (found.guarantee, found.proved, found.on_time, found.worst_makespan) == (
        "fixed",
        True,
        1,
        near(45),
    )
    for duration in (10, 25):
        task = turn(domain=TURN.replace("?duration 15", f"?duration {duration}"))
        first, second = map(float, found.safe_starts)
        assert check(task, parse_plan(f"{first}: (tidy) [{duration}]\n{second}: (board) [20]")).valid


@pytest.mark.parametrize(
    ("init", "plan", "vary", "deadline", "share"),
    [
        ("(fuelled)", CHAIN, {1: (10, 25)}, 40, 2 / 3),
        ("(fuelled)", CHAIN, {1: (10, 30), 2: (10, 30)}, 30, 1 / 8),
        ("(fuelled)", CHAIN, {"(tidy)": (10, 10, 30)}, 40, 3 / 4),
        ("(fuelled)", CHAIN, {"tidy": (10, 30, 30)}, 40, 1 / 4),
        (f"(fuelled) {SHUTS}", CHAIN, {1: (10, 40)}, None, 2 / 3),
        ("", JOIN, {1: (10, 30), 2: (10, 30)}, 40, 1 / 4),
    ],
)
def test_the_chance_of_ending_on_time(init, plan, vary, deadline, share):
    found = risk(turn(init), plan, vary, deadline=deadline)
    assert (found.guarantee, found.on_time) == ("none", near(share, 0.02))


def test_a_step_that_must_follow_closely_has_to_react():
    found = risk(turn(more=AT_ONCE), CHAIN, {1: (20, 40)})
    assert (found.guarantee, found.on_time, found.worst_makespan) == ("reactive", 1, near(60))
    assert [(wait.step, wait.moment) for wait in found.rules[1].waits] == [(1, "end")]
    assert risk(turn(more=AT_ONCE), CHAIN, {1: (20, 24)}).guarantee == "fixed"


def test_a_later_window_gives_a_guarantee():
    found = risk(turn(f"(fuelled) {SHUTS} (at 100 (open)) (at 130 (not (open)))"), CHAIN, {1: (10, 40)})
    assert (found.guarantee, found.on_time, found.worst_makespan) == ("fixed", 1, near(120))
    assert found.percentiles[25] == near(37.5, 0.1)


def test_with_no_guarantee_it_names_what_breaks_the_plan_and_what_would_not():
    task = turn(f"(fuelled) {SHUTS}")
    found = risk(task, CHAIN, {1: (10, 40)})
    assert (found.proved, dict(found.breaking), found.narrowed[1].longest) == (True, {1: (40,)}, near(30))
    assert any("(open)" in line for line in found.because)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(1, 12), st.integers(1, 30)), min_size=3, max_size=3), st.booleans())
def test_the_narrowed_ranges_have_a_guarantee(spans, is_close):
    task = turn(SHUTS, more=AT_ONCE * is_close, domain=TURN.replace("(litres) ?duration", "(litres) 1"))
    vary = {number: (low, low + width) for number, (low, width) in enumerate(spans, 1)}
    found = risk(task, JOIN, vary, outcomes=50)
    narrowed = vary | {number: own[:2] for number, own in found.narrowed.items()}
    assert all(vary[n][0] <= low <= high <= vary[n][1] for n, (low, high) in narrowed.items())
    assert risk(task, JOIN, narrowed, outcomes=50).guarantee != "none"


def test_the_step_that_matters_most_comes_first():
    found = risk(turn(""), JOIN, {1: (5, 6), 2: (10, 30)})
    assert [(step.step, round(step.on_end, 1)) for step in found.steps] == [(2, 1), (1, 0)]
    assert found.percentiles == {share: near(30 + share / 5, 0.1) for share in (5, 25, 50, 75, 95)}


def test_a_duration_that_an_effect_uses_is_judged_by_the_simulator():
    found = risk(turn("", goal="(>= (litres) 15)"), JOIN, {2: (10, 30)}, outcomes=400)
    assert (found.guarantee, found.on_time) == ("none", near(3 / 4))
    assert risk(turn("", goal="(>= (litres) 9)"), JOIN, {2: (10, 30)}, outcomes=100).proved is False


def test_what_has_run_is_no_longer_uncertain():
    task, vary = turn(), {1: (10, 30)}
    assert risk(as_of(task, CHAIN, 13, took={1: 12}), CHAIN, vary, deadline=40).on_time == 1
    assert risk(as_of(task, CHAIN, 14), CHAIN, vary, deadline=38).on_time == near(1 / 4)


def test_the_seed_decides_the_outcomes():
    one, same, other = (risk(turn(), CHAIN, {1: (10, 25)}, outcomes=9, seed=s).ends for s in (1, 1, 2))
    assert list(one) == list(same) != list(other)


@pytest.mark.parametrize(
    ("vary", "cause"),
    [
        ({1: (25, 10)}, "step 1"),
        ({1: (0, 10)}, "step 1"),
        ({1: (10, 30, 20)}, "likeliest"),
        ({1: (10,)}, "two numbers"),
        ({9: (10, 20)}, "9"),
        ({3: (10, 20)}, "instantaneous"),
        ({"fuel": (10, 20)}, "No step"),
    ],
)
def test_a_bad_range_is_refused(vary, cause):
    plan = Plan((*CHAIN.steps, *parse_plan("40: (sign)").steps))
    with pytest.raises(UsageError, match=cause):
        risk(turn(), plan, vary)


def test_a_plan_that_no_times_can_mend_has_no_risk():
    with pytest.raises(NoSchedule):
        risk(turn(""), CHAIN, {1: (Fraction(1, 3), 2)})

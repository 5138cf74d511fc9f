"""What the search finds in a plan by itself: resources, and what it has to pin."""

import pytest

from planning import check, parse_plan
from planning.ordering.pieces import Piece
from planning.ordering.translation import requirements_of
from planning.timing.encoding import Encoding, ScheduleOptions
from planning.timing.trace import trace_of
from tests.planning.small_tasks import lasting, small

TAKEN = ("(at start (p))", "(at start (not (p))) (at end (p))")
SET = ("(at start (not (q)))", "(at start (q)) (at end (not (q)))")
DOWN = ("(at start (>= (x) 1.5))", "(at start (decrease (x) 1.5)) (at end (increase (x) 1.5))")
UP = ("(over all (<= (y) 7))", "(at start (increase (y) 2)) (at end (decrease (y) 2))")


def requirements(actions, plan):
    run = check(small(actions, "(p) (= (x) 4) (= (y) 0)", "(and)"), parse_plan(plan))
    assert run.valid
    return requirements_of(Piece.whole(Encoding(trace_of(run), ScheduleOptions())))


def resources(found):
    """Each resource, with the number of its holders that fit in it at once."""
    return [(r.kind, str(r.variable), r.capacity // r.holds[0].amount) for r in found.resources]


@pytest.mark.parametrize(
    ("loan", "expected"),
    [
        (TAKEN, ("lock", "(p)", 1)),
        (SET, ("lock", "(q)", 1)),
        (DOWN, ("stock", "(x)", 2)),
        (UP, ("stock", "(y)", 3)),
    ],
)
def test_a_resource_is_found_however_it_is_written(loan, expected):
    found = requirements(lasting("a", 5, *loan), "(a)\n(a)\n(a)")
    assert (resources(found), found.is_pinned) == ([expected], False)


@pytest.mark.parametrize(
    ("loan", "effect"),
    [(TAKEN, "(p)"), (SET, "(not (q))"), (DOWN, "(increase (x) 1)"), (UP, "(assign (y) 0)")],
)
def test_what_another_step_also_writes_is_no_resource(loan, effect):
    found = requirements(lasting("a", 5, *loan) + lasting("b", 1, "", f"(at end {effect})"), "(a)\n(a)\n(b)")
    assert (resources(found), found.is_pinned) == ([], False)


def test_the_places_of_one_vehicle_are_a_token():
    there = lasting("there", 5, "(at start (p))", "(at start (not (p))) (at end (q))")
    back = lasting("back", 5, "(at start (q))", "(at start (not (q))) (at end (p))")
    (token,) = requirements(there + back, "(there)\n(back)\n(there)").resources
    assert (token.kind, sorted(hold.step for hold in token.holds)) == ("token", [1, 2, 3])


def test_a_product_of_changing_numbers_pins_both_and_nothing_else():
    grow = lasting("grow", 1, TAKEN[0], f"{TAKEN[1]} (at end (increase (x) 1)) (at end (increase (y) 1))")
    found = requirements(grow + lasting("use", 1, "(at start (> (* (x) (y)) 3))"), "(grow)\n(use)")
    assert (sorted(map(str, found.pinned)), found.pinned_durations) == (["(x)", "(y)"], frozenset())


def test_a_number_that_nothing_tests_is_never_pinned():
    square = lasting("a", 1, "", "(at end (assign (x) (* (x) (x))))")
    assert not requirements(square, "(a)\n(a)").is_pinned

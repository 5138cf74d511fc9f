"""Every search has one of four statuses, which ranges over the plans that obey its restriction."""

from fractions import Fraction

import pytest

from planning import check, parse_plan
from planning.library import Budget, Planner, Restriction
from planning.library.budget import Race, hurried
from planning.model.plan import Call
from tests.planning.small_tasks import roads

TASK = roads(("home", "town", 2, 1), ("home", "a", 3, 1), ("a", "town", 3, 1))
DIRECT, TO_A = Call("drive", ("home", "town")), Call("drive", ("?from", "a"))
BY_A = (Call("drive", ("a", "town")), Call("drive", ("home", "a")))


@pytest.fixture(scope="module")
def planner():
    with Planner(cache=False) as planner:
        yield planner


@pytest.mark.parametrize(
    ("restriction", "actions"),
    [
        (Restriction(), (DIRECT,)),
        (Restriction(frozenset([DIRECT])), BY_A),
        (Restriction(required=(TO_A,)), BY_A),
    ],
)
def test_the_best_plan_that_obeys_the_restriction_comes_first(planner, restriction, actions):
    library = planner.solve(TASK, Budget(), restriction)
    # The bound does not see that a required step lengthens the way, so that plan is not proved to be the best.
    assert (library.status, library[0].actions) == ("found" if restriction.required else "optimal", actions)
    assert check(TASK, library[0]).valid


@pytest.mark.parametrize(
    "restriction",
    [
        Restriction(frozenset([DIRECT, TO_A])),
        Restriction(frozenset([TO_A]), required=(TO_A,)),
        Restriction(frozenset([DIRECT]), deadline=Fraction(5)),
    ],
)
def test_a_restriction_that_leaves_no_plan_is_impossible(planner, restriction):
    library = planner.solve(TASK, Budget(20, effort=hurried(5)), restriction)
    assert library.status == "impossible" and library.unsolvable


def test_with_no_time_a_plan_is_not_found_unless_a_seed_obeys_the_restriction(planner):
    seeds = [parse_plan("0: (drive home town) [2]"), parse_plan("(drive home a) (drive a town)")]
    through_a = Restriction(required=(TO_A,))
    assert planner.solve(TASK, Budget(0), through_a, seeds[:1]).status == "not-found"
    library = planner.solve(TASK, Budget(0, plans=2), through_a, seeds)
    assert (library.status, [plan.actions for plan in library]) == ("found", [BY_A])


def test_a_race_obeys_the_restriction_too(planner):
    library = planner.solve(TASK, Budget(race=Race(0.1, seed=0)), Restriction(required=(TO_A,)))
    assert [plan.actions for plan in library] == [BY_A]

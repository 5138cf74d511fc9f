"""What ruin and recreate gives to a library, and how a given time limit is used."""

from itertools import pairwise
from time import monotonic

import pytest

from planning import check, parse_plan, parse_task
from planning.choosing.__main__ import compile_kernel
from planning.engines.portfolio import installed
from planning.library import Budget, Planner, plan_library
from planning.library.budget import thorough
from planning.library.candidates import Candidates
from planning.model.task import default_values
from tests.dispatch_jobs import GLASSHOUSE, Round, Shop
from tests.planning.small_tasks import routes


@pytest.fixture(scope="module", autouse=True)
def compiled_kernel():
    """The kernel is compiled once, which must not count towards a test's time limit."""
    compile_kernel()


@pytest.mark.skipif("aries" not in installed(), reason="Aries is not installed")
def test_a_round_with_windows_gets_its_first_plan_by_insertion():
    task = parse_task(*Round.random(25, windows=True).pddl())
    library = plan_library(task, 1, engines=["aries"], quick=True, cache=False)
    assert library.engines == ("insertion",) and check(task, library[0]).valid


def test_a_planner_of_ones_own_gets_no_first_plan_made_for_it():
    library = plan_library(parse_task(*GLASSHOUSE), 1, engines=["true {domain} {problem}"], cache=False)
    assert library.status == "not-found"


def test_a_given_limit_is_used_and_the_other_plans_are_near_the_best():
    job, headways = Round.random(12, seed=3), []
    with Planner(cache=False) as planner:
        budget = Budget(10, 3, thorough(10, uses_limit=True))
        library = planner.solve(parse_task(*job.pddl()), budget, progress=headways.append)
    costs = [job.cost_of(plan) for plan in library]
    assert library.cut_short and len(costs) == 3 and costs[-1] <= 1.1 * costs[0]
    bests = [headway.best for headway in headways if headway.best is not None]
    assert bests == sorted(bests, reverse=True) and bests[-1] >= costs[0]
    assert headways[-1].bound == library.lower_bound < costs[0]


@pytest.mark.parametrize("task", [routes(3), parse_task(*Shop([[{0: 3}, {1: 4}]], 2).pddl())])
def test_a_given_limit_is_not_used_once_nothing_is_left_to_find(task):
    began = monotonic()
    library = plan_library(task, 5, time_limit=600, cache=False)
    assert library and not library.cut_short and monotonic() - began < 300


def test_a_plan_with_two_like_vans_swapped_does_not_count_as_unlike():
    stops = range(1, 13)
    distances = [[abs(a - b) for b in range(13)] for a in range(13)]
    task = parse_task(*Round(distances, [0] + [1] * 12, vans=2, capacity=20, windows=None).pddl())

    def tour(van, order):
        places, lines = [0, *order, 0], []
        for turn, (a, b) in enumerate(pairwise(places)):
            lines.append(f"{30 * turn}: (drive {van} s{a} s{b}) [{abs(a - b)}]")
            lines += [f"{30 * turn + 15}: (serve {van} s{b}) [10]"] if b else []
        return parse_plan("\n".join(lines))

    best = tour("v0", stops)
    # The other van drives the same way, but for one more halt on its way home.
    *outward, _ = str(tour("v1", stops)).splitlines()
    swapped = parse_plan("\n".join([*outward, "400: (drive v1 s12 s6) [6]", "410: (drive v1 s6 s0) [6]"]))
    unlike = tour("v0", [1, 3, 2, *stops[3:]])
    candidates = Candidates(task, default_values(task))
    for plan in (best, swapped, unlike):
        candidates.add(plan, "given")
    assert len(candidates) == 3
    assert [run.plan for run in candidates.chosen(2)] == [best, unlike]


def test_a_kernel_that_cannot_be_kept_is_reported_and_the_planners_go_on(monkeypatch, caplog):
    monkeypatch.setenv("NUMBA_CACHE_LOCATOR_CLASSES", "UserProvidedCacheLocator")
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    assert plan_library(parse_task(*Round.random(6).pddl()), 1, time_limit=6, cache=False)
    assert caplog.text.count("choice of steps has failed: cannot cache") == 1

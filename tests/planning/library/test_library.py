"""Libraries from the real engines. Unless a test says otherwise, they are those of the default install."""

import sys
from fractions import Fraction
from importlib.util import find_spec

import pytest

from planning import UsageError, Value, check, parse_plan, plan_library
from planning.engines.portfolio import installed, portfolio
from planning.library import Interrupted, Planner
from planning.library.budget import QUICK, Budget, hurried
from planning.model.expression import Atom, Compare, Fluent, Number
from planning.model.norm import TIME, Always, Avoid, Deadline, Forbid
from planning.model.plan import Call
from planning.model.problem import Metric
from planning.timing import reschedule
from tests.planning.small_tasks import crews, instant, lasting, roads, routes, small, stops
from tests.support import needs_validator, others_accept

DEFAULT = [engine for engine in installed() if engine != "lpg"]
MONEY = Value("money", Metric("minimize", Fluent("spent")))
CELLAR = small(
    lasting("light", 5, "(at start (q))", "(at start (not (q))) (at start (p)) (at end (not (p)))")
    + lasting("mend", 2, "(over all (p))", "(at end (g))"),
    "(q)",
)


def needs(engine):
    return pytest.mark.skipif(engine not in installed(), reason=f"{engine} is not installed")


@pytest.fixture(scope="module")
def planner():
    with Planner(DEFAULT, cache=False) as planner:
        yield planner


def test_all_six_routes_are_found_best_first_without_waiting_for_the_limit(planner):
    library = planner.solve(routes(), Budget(plans=10))
    assert (stops(library), library.stopped) == ([1, 2, 3, 4, 5, 6], "no-more-found")
    assert all(check(routes(), plan).valid and reschedule(routes(), plan) == plan for plan in library)


@needs_validator
def test_an_outside_validator_accepts_the_plans(planner):
    for task in (routes(2), CELLAR):
        library = planner.solve(task, Budget(plans=2))
        assert library and all(others_accept(task, plan) for plan in library)


@pytest.mark.parametrize(
    "engine", [pytest.param(e, marks=needs(e)) for e in ("kairos", "tamer", "aries", "lpg")]
)
def test_each_engine_finds_every_route_by_itself(engine):
    with Planner([engine], cache=False) as alone:
        library = alone.solve(routes(3), Budget(plans=3, effort=hurried(30)))
    assert (stops(library), set(library.engines)) == ([1, 2, 3], {engine})


def test_a_library_holds_the_best_plan_for_each_value(planner):
    assert stops(planner.solve(routes(), Budget(plans=2), values=[MONEY, TIME])) == [6, 1]


def test_a_step_that_only_serves_a_value_is_found_and_kept(planner):
    library = planner.solve(routes(1), Budget(plans=5), values=[Value("safety", promoted_if=Atom("insured"))])
    assert [Call("insure") in plan.actions for plan in library] == [True, False]


def test_a_measure_that_can_be_improved_without_end_does_not_use_up_the_time(planner):
    task = small(instant("a", does="(g) (increase (x) 1)"), "(= (x) 0)", rest="(:metric maximize (x))")
    assert planner.solve(task, Budget(plans=100)).stopped == "no-more-found"


@pytest.mark.parametrize(
    ("norm", "expected"),
    [
        (Forbid("n", Call("drive", ("?a", "stop1"))), [2, 3]),
        (Avoid("n", Atom("road", ("stop2", "town"))), [1, 3]),
        (Deadline("n", Fraction(5)), [1, 2]),
        (Always("n", Compare("<=", Fluent("spent"), Number(Fraction(15)))), [3]),
    ],
)
def test_plans_keep_to_the_norms(planner, norm, expected):
    assert stops(planner.solve(routes(3).with_norms(norm), Budget(plans=5, effort=hurried(30)))) == expected


def test_steps_overlap_where_they_must(planner):
    (plan,) = planner.solve(CELLAR, Budget(plans=1))
    assert (plan.actions, plan.makespan) == ((Call("light"), Call("mend")), 5)


@pytest.mark.parametrize("urgent", "abc")
def test_steps_are_put_in_the_one_order_that_meets_a_window(planner, urgent):
    def job(name):
        does = f"(at start (not (free))) (at end (free)) (at end (done-{name}))"
        return lasting(name, 2, "(at start (free))" + "(at end (early))" * (name == urgent), does)

    task = small(
        "".join(map(job, "abc")),
        "(free) (early) (at 3 (not (early)))",
        "(and (done-a) (done-b) (done-c))",
        "(:predicates (free) (early) (done-a) (done-b) (done-c))",
    )
    assert planner.solve(task, Budget(plans=1))[0].step(1).action == Call(urgent)


def test_names_may_clash(planner):
    task = small(
        instant("lift", "(up ?lift)", "(g)", "?lift - lift"),
        "(up lift)",
        declarations="(:types lift) (:predicates (up ?l - lift) (g))",
        objects="lift - lift",
    )
    assert planner.solve(task, Budget(plans=1))[0].actions == (Call("lift", ("lift",)),)


def test_a_goal_that_holds_needs_no_step(planner):
    assert planner.solve(small(instant("a", does="(g)"), "(g)"), Budget(plans=3))[0].steps == ()


def test_a_proof_that_there_is_no_plan_needs_no_engine(monkeypatch):
    monkeypatch.setattr("planning.engines.workers.Workers.start", None)
    library = Planner(cache=False).solve(small(instant("a", "(p)", "(g)")), Budget(plans=5))
    assert not library and "nothing provides (p)" in library.unsolvable


STUCK = small(instant("a", "(p)", "(q) (not (p))") + instant("b", "(p) (q)", "(g)"), "(p)")


@needs("tamer")
def test_an_engines_word_that_there_is_no_plan_ends_the_search_and_is_no_proof():
    library = plan_library(STUCK, engines=["tamer"], cache=False)
    assert (len(library), library.stopped, library.unsolvable) == (0, "no-more-found", None)


@needs("kairos")
def test_an_engines_proof_is_reported_as_its_own_and_only_where_it_holds(planner):
    library = planner.solve(STUCK, Budget(plans=5))
    assert library.proved_by == "kairos" and "proved by the engine kairos" in library.unsolvable
    library = planner.solve(STUCK.with_norms(Deadline("noon", Fraction(12))), Budget(plans=5))
    assert (len(library), library.unsolvable, library.proved_by) == (0, None, None)


@pytest.mark.parametrize(("step", "goal"), [("0.1", "(= (x) 0.3)"), ("(/ 1 3)", "(= (x) 2)")])
def test_an_engines_rounding_proves_nothing_and_the_others_go_on(planner, step, goal):
    task = small(instant("a", "(< (x) 2)", f"(increase (x) {step})"), "(= (x) 0)", goal)
    assert len(planner.solve(task, Budget(plans=1, effort=QUICK))) == 1


@pytest.mark.parametrize("engine", [pytest.param(e, marks=needs(e)) for e in ("kairos", "aries")])
def test_a_duration_in_an_effect_is_the_one_at_the_start(engine):
    """Only two boosts that overlap give enough, and each adds 3 however much the other has added."""
    boost = lasting(
        "boost", "(= ?duration (- 4 (x)))", "(at start (< (x) 4))", "(at end (increase (x) ?duration))"
    )
    task = small(boost + instant("finish", "(>= (x) 7)", "(g)"), "(= (x) 1)")
    (plan,) = plan_library(task, 1, engines=[engine], cache=False, quick=True)
    assert [step.duration for step in plan.steps] == [3, 3, None]


def test_the_best_plan_comes_with_a_bound_and_is_optimal_only_if_it_meets_that(planner):
    even, uneven = (
        planner.solve(crews(hours), Budget(plans=1, effort=hurried(30)))
        for hours in ((4, 6, 5, 5), (4, 4, 4))
    )
    assert (even.lower_bound, even.optimal, round(even[0].makespan)) == (10, True, 10)
    assert (uneven.lower_bound, uneven.optimal, round(uneven[0].makespan)) == (6, False, 8)


def test_a_library_spreads_over_the_trade_offs(planner):
    best, middle, cheapest = stops(planner.solve(routes(9), Budget(plans=3), values=[TIME, MONEY]))
    assert (best, cheapest) == (1, 9) and middle in (4, 5, 6)


def test_the_best_plan_with_a_detour_is_not_another_plan(planner):
    legs = [("home", "town", 2, 0), ("home", "a", 2, 0), ("a", "town", 2, 0)]
    assert [len(plan.steps) for plan in planner.solve(roads(*legs), Budget(plans=3))] == [1]


def test_plans_that_differ_only_in_twin_objects_count_as_one_unless_in_a_dialogue(planner):
    twins, unlike = crews((4,), (1, 1)), crews((4,), (1, 2))
    assert [len(planner.solve(task, Budget(plans=3))) for task in (twins, unlike)] == [1, 2]
    assert len(planner.solve(twins, Budget(plans=3, effort=hurried(30)))) == 2


def test_a_plan_from_any_engine_is_improved(tmp_path):
    (tmp_path / "slow.sh").write_text("printf '(work j1 c1)\\n(work j2 c1)\\n'")
    library = plan_library(crews(), 1, engines=[f"sh {tmp_path}/slow.sh {{domain}} {{problem}}"])
    assert (library[0].makespan, library.engines, library.optimal) == (6, ("sh",), True)


def test_seeds_count_once_mended(planner):
    seeds = [parse_plan("(drive home stop2) (insure) (drive stop2 town)"), parse_plan("(drive home town)")]
    library = planner.solve(routes(2), Budget(0, plans=2), seeds=seeds)
    assert (stops(library), library.engines, library.stopped) == ([2], ("given",), "time-limit")
    assert len(library[0].steps) == 2


def test_ctrl_c_keeps_what_was_found(planner):
    def interrupt(headway):
        if headway.plans:
            raise KeyboardInterrupt

    with pytest.raises(Interrupted) as interruption:
        planner.solve(routes(), Budget(plans=6), progress=interrupt)
    assert len(interruption.value.library) == 1


@pytest.mark.parametrize("missing", ["kairos", "lpg", "tamer"])
def test_the_portfolio_does_without_an_engine_that_is_not_installed(monkeypatch, missing):
    monkeypatch.setitem(sys.modules, f"up_{missing}", None)
    expected = {engine for engine in ("kairos", "tamer", "aries", "lpg") if find_spec(f"up_{engine}")}
    assert {config.engine for config in portfolio()} == expected and missing not in expected
    with pytest.raises(UsageError, match=f"{missing} is not installed. Install it with"):
        portfolio([missing])


def test_an_unknown_engine_is_refused_with_those_that_there_are():
    with Planner(["nonesuch"]) as planner, pytest.raises(UsageError, match=r"no such engine, only .*aries"):
        planner.solve(routes(), Budget(plans=5))


@needs("aries")
def test_what_improvement_wastes_does_not_end_the_search_for_different_plans():
    """Aries cannot tell that there is no better plan, so each such attempt takes its whole limit."""
    with Planner(["aries"], cache=False) as alone:
        assert stops(alone.solve(routes(4), Budget(plans=4, effort=hurried(5)), values=[TIME, MONEY])) == [
            1,
            2,
            3,
            4,
        ]

"""Libraries from the real engines. Unless a test says otherwise, they are those of the default install."""

import sys
from fractions import Fraction
from importlib.util import find_spec

import pytest

from planning import UsageError, Value, check, parse_plan
from planning.engines.portfolio import installed, portfolio
from planning.library import Interrupted, Planner
from planning.library.postprocessing import postprocess
from planning.model.expression import Atom, Compare, Fluent, Number
from planning.model.norm import TIME, Always, Avoid, Deadline, Forbid
from planning.model.plan import Call
from planning.model.problem import Metric
from planning.timing import reschedule
from tests.planning.small_tasks import instant, lasting, routes, small, stops
from tests.support import needs_val, val_accepts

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
    library = planner.library(routes(), 10)
    assert (stops(library), library.stopped) == ([1, 2, 3, 4, 5, 6], "no-more-found")
    assert all(check(routes(), plan).valid and reschedule(routes(), plan) == plan for plan in library)


@needs_val
def test_val_accepts_the_plans(planner):
    for task in (routes(2), CELLAR):
        library = planner.library(task, 2)
        assert library and all(val_accepts(task, plan) for plan in library)


@pytest.mark.parametrize("engine", [pytest.param(e, marks=needs(e)) for e in ("tamer", "aries", "lpg")])
def test_each_engine_finds_every_route_by_itself(engine):
    with Planner([engine], cache=False) as alone:
        library = alone.library(routes(3), 3, patience=30)
    assert (stops(library), set(library.engines)) == ([1, 2, 3], {engine})


def test_a_library_holds_the_best_plan_for_each_value(planner):
    assert stops(planner.library(routes(), 2, values=[MONEY, TIME])) == [6, 1]


def test_a_step_that_only_serves_a_value_is_found_and_kept(planner):
    library = planner.library(routes(1), 5, values=[Value("safety", promoted_if=Atom("insured"))])
    assert [Call("insure") in plan.actions for plan in library] == [True, False]


def test_a_measure_that_can_be_improved_without_end_does_not_use_up_the_time(planner):
    task = small(instant("a", does="(g) (increase (x) 1)"), "(= (x) 0)", rest="(:metric maximize (x))")
    assert planner.library(task, 100).stopped == "no-more-found"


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
    assert stops(planner.library(routes(3).with_norms(norm), 5, patience=30)) == expected


def test_steps_overlap_where_they_must(planner):
    (plan,) = planner.library(CELLAR, 1)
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
    assert planner.library(task, 1)[0].step(1).action == Call(urgent)


def test_names_may_clash(planner):
    task = small(
        instant("lift", "(up ?lift)", "(g)", "?lift - lift"),
        "(up lift)",
        declarations="(:types lift) (:predicates (up ?l - lift) (g))",
        objects="lift - lift",
    )
    assert planner.library(task, 1)[0].actions == (Call("lift", ("lift",)),)


def test_a_goal_that_holds_needs_no_step(planner):
    assert planner.library(small(instant("a", does="(g)"), "(g)"), 3)[0].steps == ()


def test_a_proof_that_there_is_no_plan_needs_no_engine(monkeypatch):
    monkeypatch.setattr("planning.engines.workers.Workers.start", None)
    library = Planner(cache=False).library(small(instant("a", "(p)", "(g)")))
    assert not library and "nothing provides (p)" in library.unsolvable


@needs("tamer")
def test_an_engines_word_that_there_is_no_plan_ends_the_search_and_is_no_proof(planner):
    actions = instant("a", "(p)", "(q) (not (p))") + instant("b", "(p) (q)", "(g)")
    library = planner.library(small(actions, "(p)"))
    assert (len(library), library.stopped, library.unsolvable) == (0, "no-more-found", None)


def test_seeds_count_once_mended(planner):
    seeds = [parse_plan("(drive home stop2) (insure) (drive stop2 town)"), parse_plan("(drive home town)")]
    library = planner.library(routes(2), 2, seeds=seeds, time_limit=0)
    assert (stops(library), library.engines, library.stopped) == ([2], ("given",), "time-limit")
    assert len(library[0].steps) == 2


def test_ctrl_c_keeps_what_was_found(planner):
    def interrupt(found):
        if found:
            raise KeyboardInterrupt

    with pytest.raises(Interrupted) as interruption:
        planner.library(routes(), 6, progress=interrupt)
    assert len(interruption.value.library) == 1


def test_postprocessing_mends_times_and_drops_useless_steps():
    rough = parse_plan("3: (drive home stop1) [1]\n4: (drive stop1 town) [1]\n9: (insure) [1]")
    assert (
        str(postprocess(routes(), rough, [TIME]))
        == "0: (drive home stop1) [1.25]\n1.251: (drive stop1 town) [1.25]\n"
    )
    assert postprocess(routes(), parse_plan("0: (drive stop1 town) [1.25]"), [TIME]) is None


@pytest.mark.parametrize("missing", ["lpg", "tamer"])
def test_the_portfolio_does_without_an_engine_that_is_not_installed(monkeypatch, missing):
    monkeypatch.setitem(sys.modules, f"up_{missing}", None)
    expected = {engine for engine in ("tamer", "aries", "lpg") if find_spec(f"up_{engine}")}
    assert {config.engine for config in portfolio()} == expected and missing not in expected
    with pytest.raises(UsageError, match=f"{missing} is not installed. Install it with"):
        portfolio([missing])


def test_an_unknown_engine_is_refused_with_those_that_there_are():
    with Planner(["nonesuch"]) as planner, pytest.raises(UsageError, match=r"no such engine, only .*aries"):
        planner.library(routes())

"""Ruin and recreate alone, with no planner. Optima come from trying everything on the job's own numbers."""

from contextlib import suppress
from functools import cache
from itertools import combinations, count, pairwise, permutations, product
from math import inf

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from planning import check, parse_plan, parse_task
from planning.choosing.search import Search
from planning.engines.lowering.rewriting import UnsupportedTask
from planning.improvement.pruning import postprocess
from planning.model.norm import Deadline
from planning.model.task import default_values
from planning.reachability import reachable
from planning.simulation.valuation import cost
from tests.dispatch_jobs import GLASSHOUSE, Round, Shop, fleet
from tests.planning.random_pddl import case
from tests.planning.small_tasks import instant, lasting, small
from tests.support import needs_validator, others_accept

seeded = settings(max_examples=6, deadline=None, derandomize=True)


@pytest.fixture(autouse=True, scope="module")
def counted_clock():
    """Each slice of the search takes 1/64 s on this clock, so a slow machine does the same work as a fast one."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("planning.choosing.search.process_time", count(step=1 / 64).__next__)
        yield


def best_run(task, enough=-inf, rounds=12):
    """The simulator's run of the best plan. The search stops early at a cost that is `enough`."""
    search = Search(task, default_values(task), seed=0)
    # On a tight job, the work for a first plan varies widely with the seed. It is not taken from `rounds`.
    for _ in range(200):
        if search.cost == inf:
            list(search.round(0.1))
    for _ in range(rounds):
        if search.cost > enough + 0.1:
            list(search.round(0.1))
    assert search.cost < inf
    run = postprocess(task, search.best_plan(), default_values(task))
    assert run and run.valid
    # The compiled form and the simulator must agree on what the plan costs. Pruning may then make it cheaper.
    as_found = check(task, search.best_plan())
    assert float(cost(as_found, task.default_value)) == pytest.approx(search.cost, abs=0.1)
    assert cost(run, task.default_value) <= search.cost + 0.1
    return run


def best_cost(task, enough=-inf, rounds=12):
    return pytest.approx(float(cost(best_run(task, enough, rounds), task.default_value)), abs=0.1)


def least_distance(job, fine=inf, serving=Round.SERVICE):
    def length(stops):
        time = 0
        for a, b in pairwise((0, *stops)) if job.windows else ():
            time = max(time + job.distances[a][b], job.windows[b][0]) + serving
            if time - serving > job.windows[b][1]:
                return inf
        fits = sum(job.demands[stop] for stop in stops) <= job.capacity
        return sum(job.distances[a][b] for a, b in pairwise((0, *stops, 0))) if fits else inf

    @cache
    def least(stops, vans):
        if not stops or not vans:
            return fine * len(stops) if stops else 0
        groups = (group for size in range(len(stops) + 1) for group in combinations(stops, size))
        return min(min(map(length, permutations(g))) + least(stops - set(g), vans - 1) for g in groups)

    return least(frozenset(range(1, len(job.demands))), job.vans)


def least_makespan(job):
    operations = [times for own in job.jobs for times in own]
    turns = {*permutations(j for j, own in enumerate(job.jobs) for _ in own)}
    stages, best = len(job.jobs[0]), inf
    for machines, order in product(product(*operations), turns):
        ready, free, done = [0] * len(job.jobs), [0] * job.machines, [0] * len(job.jobs)
        for j in order:
            machine = machines[number := j * stages + done[j]]
            ready[j] = free[machine] = max(ready[j], free[machine]) + operations[number][machine]
            done[j] += 1
        best = min(best, max(ready))
    return best


def tight_round(seed, windows=False):
    job = Round.random(6, seed, windows)
    job.capacity, job.vans = 40, 5
    return job


@pytest.mark.parametrize("style", ["down", "up", "merged"])
@seeded
@given(st.integers(0, 1000))
def test_a_round_is_optimal_in_every_style(style, seed):
    job = tight_round(seed)
    assert best_cost(parse_task(*job.pddl(style)), least := least_distance(job)) == least


@pytest.mark.parametrize(("style", "serving"), [("down", Round.SERVICE), ("merged", 0)])
@seeded
@given(st.integers(0, 1000))
def test_a_round_keeps_its_windows(style, serving, seed):
    job = tight_round(seed, windows=True)
    assert best_cost(parse_task(*job.pddl(style)), least := least_distance(job, serving=serving)) == least


@seeded
@given(st.integers(0, 1000), st.sampled_from([20, 45, 70]))
def test_a_stop_is_left_out_only_if_its_fine_is_cheaper(seed, fine):
    job = tight_round(seed)
    assert best_cost(parse_task(*job.pddl(fine=fine)), least := least_distance(job, fine)) == least


@pytest.mark.parametrize("style", ["tokens", "locks", "numbers"])
@seeded
@given(st.integers(0, 1000))
def test_a_shop_is_optimal_in_every_style(style, seed):
    job = Shop.random(3, 2, 3, seed)
    assert best_cost(parse_task(*job.pddl(style)), least := least_makespan(job)) == least


@needs_validator
@pytest.mark.parametrize("hands", [1, 2])
def test_robots_share_the_orders_and_charge_in_time(hands):
    task = parse_task(*fleet(robots=2, orders=20, side=3, hands=hands, battery=24))
    plan = best_run(task, rounds=4).plan
    assert others_accept(task, plan)
    assert {call.args[0] for call in plan.actions if call.name == "lift"} == {"r0", "r1"}
    assert any(call.name == "charge" for call in plan.actions)


def test_an_envelope_is_filled_with_exact_counts_at_the_cheap_tariff():
    run = best_run(parse_task(*GLASSHOUSE), 9)
    assert [call.name for call in run.plan.actions] == ["day", *["heat"] * 2, *["water"] * 3]
    assert cost(run, run.task.default_value) == 9


def test_an_envelopes_invariant_binds_the_steps_inside_it():
    shift = lasting(
        "shift",
        9,
        "(over all (<= (x) 4)) (at end (= (y) 2))",
        "(at start (p)) (at end (not (p))) (at end (g))",
    )
    work = "(at start (not (q))) (at end (q)) (at end (increase (y) 1))"
    quick = lasting("quick", 1, "(over all (p)) (at start (q))", f"{work} (at end (increase (x) 3))")
    slow = lasting("slow", 3, "(over all (p)) (at start (q))", work)
    plan = best_run(small(shift + quick + slow, "(q) (= (x) 0) (= (y) 0)"), rounds=2).plan
    assert "slow" in {call.name for call in plan.actions}


def test_an_envelope_that_has_to_open_late_is_left_to_the_scheduler():
    lamp = lasting("lamp", 3, does="(at start (p)) (at end (not (p)))")
    task = small(lamp + lasting("read", 2, "(over all (p)) (over all (q))", "(at end (g))"), "(at 10 (q))")
    search = Search(task, default_values(task), seed=0)
    list(search.round(0.1))
    run = postprocess(task, search.best_plan(), default_values(task))
    assert run.valid and 9 <= run.plan.step(1).start <= 10


def test_a_deadline_makes_the_dear_way_the_best():
    dear = lasting("dear", 2, does="(at end (g)) (at end (increase (x) 5))")
    task = small(lasting("cheap", 9, does="(at end (g))") + dear, "(= (x) 0)", rest="(:metric minimize (x))")
    assert best_cost(task, 0) == 0
    assert best_cost(task.with_norms(Deadline("due", 4)), 5) == 5


def test_a_step_whose_duration_comes_to_nothing_is_not_chosen():
    top_up = lasting("top-up", "(- 5 (x))", does="(at end (assign (x) 5)) (at end (g))")
    assert best_cost(small(top_up + lasting("slow", 9, does="(at end (g))"), "(= (x) 5)"), 9) == 9


def test_a_given_plan_is_the_start_of_the_search():
    job = Round([[0, 3, 4], [3, 0, 5], [4, 5, 0]], [0, 1, 1], vans=1, capacity=9, windows=None)
    task = parse_task(*job.pddl())
    search = Search(task, default_values(task), seed=0)
    plan = parse_plan(
        """0: (drive v0 s0 s1) [3]\n 5: (serve v0 s1) [10]\n 16: (drive v0 s1 s0) [3]
        30: (drive v0 s0 s2) [4]\n 35: (serve v0 s2) [10]\n 46: (drive v0 s2 s0) [4]"""
    )
    assert check(task, plan).valid
    search.consider(plan)
    assert search.cost <= 14
    list(search.round(0.05))
    assert search.cost == 12


def test_a_metric_that_is_not_linear_is_left_to_the_planners():
    steps = instant("go", does="(g) (increase (x) 1) (increase (y) 1)")
    task = small(steps, "(= (x) 1) (= (y) 1)", rest="(:metric minimize (* (x) (y)))")
    with pytest.raises(UnsupportedTask):
        Search(task, default_values(task), seed=0)


def test_a_task_with_no_goal_has_nothing_to_choose():
    task = small(instant("go", does="(g)"), goal="(and)")
    with pytest.raises(UnsupportedTask):
        Search(task, default_values(task), seed=0)


@settings(seeded, max_examples=60)
@given(st.integers(0, 10_000))
@example(129)  # An envelope's own fact joins another variable.
def test_any_task_is_refused_or_gives_a_plan_that_the_simulator_can_judge(seed):
    task = parse_task(*case(seed)[:2])
    with suppress(UnsupportedTask):
        search = Search(task, default_values(task), seed=0)
        next(search.round(0.01))
        assert set(search.current_plan().actions) <= reachable(task).calls
        check(task, search.current_plan())

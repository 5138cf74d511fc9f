"""Each kind of change makes a plan better, and leaves it valid."""

from itertools import combinations
from random import Random

import pytest

from planning import Plan, Value, check, parse_plan, repair_plan
from planning.improvement.edits import Editor
from planning.improvement.improver import improved, reordered, swaps
from planning.improvement.pruning import postprocess, without_detours
from planning.improvement.replay import Replay
from planning.improvement.stretches import Stretch, stretches
from planning.library import Library
from planning.limits import TimeLimit
from planning.model.expression import Fluent
from planning.model.norm import TIME, Forbid
from planning.model.plan import Call
from planning.model.problem import Metric
from tests.planning.small_tasks import crews, instant, lasting, roads, routes, small, valid_random_runs

MONEY = Value("money", Metric("minimize", Fluent("spent")))
WAGES = Value("wages", Metric("minimize", Fluent("wages")))
CHAIN = [("home", "a", 1, 1), ("a", "b", 1, 1), ("b", "town", 1, 1)]
BY_A_AND_B = parse_plan("(drive home a) (drive a b) (drive b town)")


def calls(plan):
    return " ".join(map(str, plan.actions))


def test_postprocessing_mends_times_and_drops_useless_steps():
    rough = parse_plan("3: (drive home stop1) [1]\n4: (drive stop1 town) [1]\n9: (insure) [1]")
    mended = "0: (drive home stop1) [1.25]\n1.251: (drive stop1 town) [1.25]\n"
    assert str(postprocess(routes(), rough, [TIME]).plan) == mended
    assert postprocess(routes(), parse_plan("0: (drive stop1 town) [1.25]"), [TIME]) is None


def test_the_quick_test_never_refuses_a_removal_that_the_simulator_accepts():
    accepted = refused = 0
    for run in valid_random_runs(1500):
        numbers = range(1, len(run.plan.steps) + 1)
        for dropped in (set(each) for size in (1, 2) for each in combinations(numbers, size)):
            rest = Plan(tuple(run.plan.step(n) for n in numbers if n not in dropped))
            verdict = Replay(run).dropped_with(dict.fromkeys(dropped))
            if check(run.task, rest).valid:
                assert verdict == dropped, run.plan
                accepted += 1
            refused += verdict != dropped
    assert accepted > 200 and refused > 10


def test_the_quick_test_follows_stocks():
    actions = instant("fill", does="(increase (x) 2)") + instant("use", "(>= (x) 3)", "(decrease (x) 3) (g)")
    plan = parse_plan("(fill) (fill) (fill) (use)")
    replay = Replay(check(small(actions, "(= (x) 0)"), plan))
    assert (replay.dropped_with({1: None}), replay.dropped_with({1: None, 2: None})) == ({1}, None)


def test_a_detour_of_several_steps_becomes_one_step():
    run = check(roads(*CHAIN, ("home", "town", 2, 2)), BY_A_AND_B)
    assert calls(without_detours(run, [TIME, MONEY]).plan) == "(drive home town)"


@pytest.mark.parametrize("direct", [("home", "town", 4, 2), ("home", "town", 2, 4)])
def test_a_longer_way_that_is_better_on_some_value_is_no_detour(direct):
    run = check(roads(*CHAIN, direct), BY_A_AND_B)
    assert without_detours(run, [TIME, MONEY]) is run


def test_a_shortcut_keeps_to_the_norms():
    task = roads(*CHAIN, ("home", "town", 2, 2)).with_norms(Forbid("n", Call("drive", ("home", "town"))))
    assert len(without_detours(check(task, BY_A_AND_B), [TIME]).plan.steps) == 3


@pytest.mark.parametrize(("value", "start", "end"), [(TIME, "c1", 6), (WAGES, "c2", pytest.approx(10.001))])
def test_a_swap_gives_work_to_the_crew_that_serves_the_value(value, start, end):
    run = check(crews(rates=(1, 2)), parse_plan(f"(work j1 {start}) (work j2 {start})"))
    best = improved(Editor(run, [value]), [swaps(0)], TimeLimit(60)).run
    assert best.valid and float(best.makespan) == end
    assert value is TIME or best.final.values[Fluent("wages")] == 10


def test_steps_are_put_in_their_best_order():
    lock = "(at start (not (p))) (at end (p))"
    actions = lasting("a", 5, "(at start (p))", f"{lock} (at end (g))")
    actions += lasting("b", 5, "(at start (p))", f"{lock} (at end (q))") + lasting("c", 9, "(at start (q))")
    run = check(small(actions, "(p)"), parse_plan("(a) (b) (c)"))
    assert float(reordered(Editor(run), TimeLimit(30), 0).run.makespan) == pytest.approx(14.001)


def test_a_stretch_asks_for_what_the_later_steps_need():
    task = roads(*CHAIN, ("a", "c", 1, 1), ("c", "b", 1, 1))
    stretch = Stretch(check(task, BY_A_AND_B).plan, 1, 2)
    part, other = stretch.task(task), parse_plan("0: (drive a c) [1]\n2: (drive c b) [1]")
    assert str(part.problem.goal) == "(at b)" and check(part, other).valid
    assert check(task, stretch.replaced_by(other)).valid


def test_a_stretch_must_leave_as_much_of_a_stock_as_it_did():
    actions = instant("fill", does="(increase (x) 2)") + instant("use", "(>= (x) 3)", "(g)")
    task = small(actions, "(= (x) 0)")
    stretch = Stretch(check(task, parse_plan("(fill) (fill) (use)")).plan, 1, 2)
    assert str(stretch.task(task).problem.goal) == "(>= (x) 4)"


@pytest.mark.parametrize("count", [6, 7, 40])
def test_the_shortest_stretches_cover_the_plan_and_none_is_the_whole(count):
    found = stretches(parse_plan("(a)" * count), Random(0))
    covered = {
        index for each in found if each.last - each.first == 6 for index in range(each.first, each.last)
    }
    assert covered == set(range(count if count > 6 else 0))
    assert all(each.last - each.first < count for each in found)


def test_a_repair_swaps_a_crew_without_a_planner(monkeypatch):
    monkeypatch.setattr("planning.repair.repairing.replanned", lambda *_: (None, None))
    task = crews(init="(at 11 (not (on-shift c1)))")
    plan = parse_plan("0: (work j1 c1) [4]\n4.001: (work j2 c1) [6]")
    repair = repair_plan(task, plan, now=3, took={1: 7})
    assert (repair.added, repair.dropped) == ((Call("work", ("j2", "c2")),), (Call("work", ("j2", "c1")),))
    assert repair_plan(task, plan, now=3, took={1: 7}, avoiding=[Call("work", ("?j", "c2"))]).plan is None


def test_a_repair_sends_nobody_there_and_back_for_nothing(monkeypatch):
    wandering = parse_plan("0: (drive a c) [1]\n2: (drive c a) [1]\n4: (drive a town) [1]")
    monkeypatch.setattr("planning.library.Planner.solve", lambda *_, **__: Library((wandering,)))
    task = roads(("home", "a", 1, 1), ("a", "c", 1, 1), ("c", "a", 1, 1), ("a", "town", 1, 1))
    repair = repair_plan(task, parse_plan("0: (drive home a) [1]"), now=2)
    assert calls(repair.plan) == "(drive a town) (drive home a)"

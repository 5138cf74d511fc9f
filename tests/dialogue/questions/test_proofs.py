"""Small cases at the edge between a proved no, a yes, and "not found"."""

import json
from fractions import Fraction

import pytest

from dialogue import argue, ask, read_scenario
from planning import OutOfTime, check, parse_plan, read_plan, read_task, repair_plan, why
from planning.model.norm import Always, Deadline
from planning.pddl.fragments import parse_condition
from tests.planning.small_tasks import instant, lasting, small
from tests.support import CASES, run

FAULTS = CASES / "faults"


def loaded(case, domain, problem, *plans):
    folder = FAULTS / case
    return read_task(folder / domain, folder / problem), *(read_plan(folder / plan) for plan in plans)


@pytest.mark.parametrize(
    ("case", "other"), [("instead-overlap", "other.plan"), ("instead-shifted", "late.plan")]
)
def test_a_plan_that_is_wrong_only_in_its_times_is_found(case, other):
    task, good, other = loaded(case, "domain.pddl", "problem.pddl", "good.plan", other)
    contrast = why(task, good, instead=other)
    assert contrast.outcome == "found" and check(task, contrast.plan).valid


def test_an_order_that_fails_does_not_make_the_steps_impossible():
    task, good, other = loaded("swap-mends-a-window", "d.pddl", "q.pddl", "sw.plan", "seq.plan")
    assert why(task, good, instead=other).outcome != "impossible"


SPENDING = lasting("a", 5, does="(at end (g)) (at end (increase (x) 4))")


@pytest.mark.parametrize(
    ("task", "proof"),
    [
        (small(lasting("a", 5, "(at start (p))", "(at end (g))")), "needs (p), which these steps cannot"),
        (small(lasting("a", 5)), "The goal needs (g), which these steps cannot"),
        (small(SPENDING), "needs a value for (x)"),
        (small(SPENDING, "(= (x) 0)", "(< (x) 3)"), "in every order (x) ends at 4"),
        (
            small(lasting("a", 5, "(over all (p))", "(at end (g))"), "(p) (at 3 (not (p)))"),
            "the windows of (p)",
        ),
        (small(SPENDING, "(= (x) 0)").with_norms(Deadline("noon", Fraction(4))), "given the norm noon"),
    ],
)
def test_impossible_comes_with_a_proof_for_every_order(task, proof):
    plan = parse_plan("0: (a) [5]")
    contrast = why(task, plan, instead=plan)
    assert contrast.outcome == "impossible" and proof in contrast.because[1]


def test_a_budget_is_broken_in_every_order():
    task, plan = small(SPENDING, "(= (x) 0)"), parse_plan("0: (a) [5]\n9: (a) [5]")
    task = task.with_norms(Always("budget", parse_condition("(<= (x) 5)", task)))
    assert "(x) ends at 8, which breaks the norm budget" in why(task, plan, instead=plan).because[1]


def test_a_swap_mends_a_missed_window():
    task, plan = loaded("swap-mends-a-window", "d.pddl", "q.pddl", "seq.plan")
    answer = ask(task, plan, "CQAC-02", steps=[1, 2])
    assert answer.value is True and check(task, answer.witness).valid


def test_a_swap_that_changes_a_duration_gets_no_false_no():
    """After b, a is quick enough for its window. The network knows only how long a takes before b."""
    slow = lasting("a", "(= ?duration (x))", "(over all (p))", "(at end (g))")
    task = small(slow + lasting("b", 3, does="(at end (assign (x) 1))"), "(p) (= (x) 8) (at 9 (not (p)))")
    assert check(task, parse_plan("0: (b) [3]\n4: (a) [1]")).valid
    with pytest.raises(OutOfTime, match="nor a proof"):
        ask(task, parse_plan("0: (a) [8]\n8: (b) [3]"), "CQAC-02", steps=[1, 2])


def test_a_timing_no_names_its_scope():
    files = [FAULTS / "no-names-its-scope" / name for name in ("domain.pddl", "problem.pddl", "given.plan")]
    words = ["ask", *files, "CQAT-05", "--step", 2, "--time", 1]
    data = json.loads(run(*words, "--json").stdout)
    assert (data["answer"], data["scope"]) == (False, "this-order")
    assert "the plan's own order" in run(*words).stdout
    assert json.loads(run("timing", *files, "--json").stdout)["scope"] == "this-order"
    assert "In its own order the plan cannot end by 4" in run("timing", *files, "--deadline", 4).stdout


def test_a_better_order_is_another_plan():
    task, plan = loaded("same-steps-better-order", "d.pddl", "p.pddl", "ab.plan")
    answer = ask(task, plan, "CQAO-05", time_limit=0)
    assert (answer.value, answer.good, round(answer.witness.makespan)) == (True, False, 150)


@pytest.mark.parametrize("name", ["s1", "s2", "s2r", "s3"])
def test_the_better_of_two_given_orders_is_agreed(name):
    assert round(argue(read_scenario(FAULTS / f"same-steps-better-order/{name}.toml")).plan.makespan) == 150


CHAIN = instant("a", "(p)", "(not (p)) (q)") + instant("b", "(q)", "(not (q)) (g)")


def test_there_is_no_other_plan_only_if_no_step_can_be_added_or_moved():
    plan = parse_plan("(a)\n(b)")
    answer = ask(small(CHAIN, "(p)"), plan, "CQAO-05")
    assert (answer.value, answer.scope) == (False, "any-order")
    with pytest.raises(OutOfTime, match="nor a proof"):
        ask(small(CHAIN + instant("c", does="(assign (x) 1)"), "(p)"), plan, "CQAO-05", time_limit=0)


def test_a_substitute_need_not_match_a_side_effect():
    task = small(instant("a", does="(g) (p)") + instant("b", does="(g)"))
    assert (
        str(ask(task, parse_plan("(a)"), "CQAO-01", steps=[1], time_limit=0).witness.step(1).action) == "(b)"
    )


def test_a_step_that_adds_an_old_fact_may_still_achieve_something():
    task = small(instant("a", does="(p) (increase (x) 1)"), "(p) (= (x) 0)", "(> (x) 0)")
    assert ask(task, parse_plan("(a)"), "CQA-15", steps=[1]).value is True


def test_a_constraint_that_a_later_step_can_meet_does_not_make_a_repair_impossible():
    actions = lasting("a", 1, does="(at end (p))") + lasting("b", 2, "(over all (g))", "(at end (q))")
    actions += lasting("c", 9, does="(at end (q))")
    task = small(actions, "(g) (at 5 (not (g)))", "(p)", rest="(:constraints (sometime-after (p) (q)))")
    repair = repair_plan(
        task, parse_plan("0: (a) [1]\n2: (b) [2]"), now=Fraction(5), took={1: 4.5}, time_limit=0
    )
    assert repair.outcome != "impossible"


def test_a_step_under_way_that_can_be_cut_short_does_not_make_a_repair_impossible():
    actions = lasting("a", "(<= ?duration 20)", does="(at end (p))") + lasting("b", 2, does="(at end (g))")
    task = small(actions).with_norms(Deadline("noon", Fraction(10)))
    assert repair_plan(task, parse_plan("0: (a) [20]"), now=1, time_limit=0).outcome == "not-found"

"""Kairos gives the same plans by both routes, and its proofs are believed only where they hold."""

from collections import Counter
from fractions import Fraction
from importlib.util import find_spec
from itertools import pairwise

import pytest

from planning import check, parse_task, reschedule
from planning.engines import goal_by_goal, kairos, pipelines
from planning.engines.lowering.rewriting import UnsupportedTask
from planning.model.expression import Fluent, conjunction
from planning.model.norm import Deadline
from planning.model.problem import MAKESPAN, Metric
from tests.planning.small_tasks import crews, instant, lasting, routes, small, stops, valid_random_runs

pytestmark = pytest.mark.skipif(not find_spec("up_kairos"), reason="kairos is not installed")

LONG, BRIEF = kairos.Allowance(seconds=30), kairos.Allowance(seconds=30, work=0.1)


def last_plan(task, allowance):
    plans = []
    try:
        plans.extend(kairos.plans(task, 0, allowance))
    except kairos.Proved:
        assert plans
    return plans[-1]


@pytest.mark.parametrize(("metric", "stop"), [(MAKESPAN, 1), (Metric("minimize", Fluent("spent")), 6)])
@pytest.mark.parametrize(("allowance", "unused"), [(LONG, "_directly"), (BRIEF, "_through_up")])
def test_a_long_search_goes_through_unified_planning_and_a_brief_one_does_not(
    monkeypatch, allowance, unused, metric, stop
):
    monkeypatch.setattr(kairos, unused, None)
    task = routes().with_problem(metric=metric)
    plan = last_plan(task, allowance)
    assert check(task, plan).valid and stops([plan]) == [stop]


def test_what_unified_planning_cannot_state_goes_directly(monkeypatch):
    monkeypatch.setattr(kairos, "_through_up", None)
    task = small(
        lasting("a", 2, does="(at end (g))"), "(= (x) 0)", rest="(:metric minimize (+ (x) (total-time)))"
    )
    assert check(task, last_plan(task, LONG)).valid


BOOST = lasting("boost", 5, "(at start (< (x) 1))", "(at end (increase (x) 1))")


def test_copies_let_an_action_overlap_itself():
    task = small(BOOST + instant("finish", "(>= (x) 2)", "(g)"), "(= (x) 0)")
    assert not kairos.proofs_hold(task) and kairos.first_plan(task, 0, 30) is None
    lowered = pipelines.self_overlapping(task)
    plan = lowered.lift(kairos.first_plan(lowered.task, 0, 30))
    assert Counter(call.name for call in plan.actions)["boost"] >= 2 and reschedule(task, plan)


def test_proofs_hold_only_where_steps_in_sequence_are_enough_and_time_sets_no_limit():
    assert kairos.proofs_hold(routes())
    assert not kairos.proofs_hold(routes().with_norms(Deadline("noon", Fraction(12))))
    assert not kairos.proofs_hold(crews(init="(at 5 (not (on-shift c1)))"))
    assert not kairos.proofs_hold(small(lasting("a", "(<= ?duration 3)", does="(at end (g))")))


def test_no_proof_that_is_believed_denies_a_valid_plan():
    believed = 0
    for run in valid_random_runs(3000):
        task = run.task.with_problem(goal=conjunction(sorted(run.final.facts)))
        if kairos.proofs_hold(task):
            believed += 1
            assert next(kairos.plans(task.with_problem(metric=None), 0, BRIEF)) is not None
    assert believed > 5


def test_goal_by_goal_learns_which_goals_block_others():
    """A painted cell cannot be entered, so the far end of the corridor has to be painted first."""
    cells = [f"c{n}" for n in range(7)]
    pairs = " ".join(f"(next {a} {b})" for a, b in pairwise(cells))
    task = parse_task(
        """(define (domain corridor) (:predicates (at ?c) (next ?a ?b) (painted ?c))
          (:action forth :parameters (?a ?b) :precondition (and (at ?a) (next ?a ?b) (not (painted ?b)))
            :effect (and (not (at ?a)) (at ?b)))
          (:action back :parameters (?a ?b) :precondition (and (at ?a) (next ?b ?a) (not (painted ?b)))
            :effect (and (not (at ?a)) (at ?b)))
          (:action paint :parameters (?a ?b) :precondition (and (at ?a) (next ?a ?b)) :effect (painted ?b)))""",
        f"""(define (problem p) (:domain corridor) (:objects {" ".join(cells)}) (:init (at c0) {pairs})
          (:goal (and {" ".join(f"(painted {cell})" for cell in cells[1:])})))""",
    )
    assert check(task, goal_by_goal.solve(task, 0)).valid


def test_goal_by_goal_gives_each_search_few_objects(monkeypatch):
    def first_plan(task, *rest, real=kairos.first_plan):
        sizes.append(len(task.objects))
        return real(task, *rest)

    sizes, task = [], crews([1] * 30, [1] * 10)
    monkeypatch.setattr(kairos, "first_plan", first_plan)
    assert check(task, goal_by_goal.solve(task, 0)).valid and len(sizes) == 30 and max(sizes) == 3
    with pytest.raises(UnsupportedTask):
        goal_by_goal.solve(routes(), 0)

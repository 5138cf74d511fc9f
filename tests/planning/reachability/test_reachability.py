"""A task is called unsolvable only with proof, and the proof names what is missing."""

from fractions import Fraction

import pytest

from planning import UsageError, check, parse_plan, parse_task
from planning.model.expression import Atom, Fluent
from planning.model.norm import Always, Deadline, Forbid
from planning.model.plan import Call
from planning.reachability import blockers, exploration, reachable, unsolvable
from tests.dispatch_jobs import Shop
from tests.planning.random_pddl import case
from tests.planning.small_tasks import accepts, instant, lasting, routes, small


def test_every_valid_random_plan_is_within_reach_even_under_its_own_makespan():
    valid = 0
    for seed in range(1200):
        domain, problem, steps = case(seed)
        task, plan = parse_task(domain, problem), parse_plan(steps)
        if (run := check(task, plan)).valid:
            valid += 1
            assert set(plan.actions) <= reachable(task).calls, f"seed {seed}"
            assert unsolvable(task.with_norms(Deadline("tight", run.makespan))) is None, f"seed {seed}"
    assert valid > 200


def test_a_fact_that_never_changes_counts_inside_a_disjunction_or_a_guard():
    task = small(instant("a", "(or (p) (q))", "(when (p) (g))"), "(p)")
    assert accepts(task, "(a)") and unsolvable(task) is None


def test_steps_that_need_each_other_are_within_reach():
    outer = lasting("outer", 5, "(at end (q))", "(at start (p)) (at end (g))")
    task = small(outer + lasting("inner", 1, "(at start (p))", "(at end (q))"))
    assert accepts(task, "0: (outer) [5]\n1: (inner) [1]") and unsolvable(task) is None


def test_the_proof_names_the_goal_and_the_missing_fact():
    task = small(instant("a", "(p)", "(g)") + instant("b", "(q)", "(p)"))
    assert unsolvable(task) == "The goal (g) can never be reached: nothing provides (q)."


def test_an_undefined_fluent_is_a_blocker():
    task = routes(1)
    missing = Fluent("hours", ("stop1", "town"))
    values = {fluent: value for fluent, value in task.problem.values.items() if fluent != missing}
    assert missing in blockers(task.with_problem(values=values))


@pytest.mark.parametrize(
    ("norm", "words"),
    [
        (Forbid("curfew", Call("drive", ("?a", "town"))), "can never be reached under the norm curfew"),
        (Deadline("noon", Fraction(2)), "cannot be reached in time, given the norm noon"),
        (Always("cover", Atom("insured")), "The initial state already breaks the norm cover"),
    ],
)
def test_the_proof_names_the_norm(norm, words):
    assert words in unsolvable(routes().with_norms(norm))


@pytest.mark.parametrize(("closes", "proved"), [(4.9, True), (5, False)])
def test_a_window_too_short_is_a_proof_and_an_exact_fit_is_not(closes, proved):
    task = small(lasting("a", 3, "(over all (p))", "(at end (g))"), f"(at 2 (p)) (at {closes} (not (p)))")
    assert ("the windows of (p)" in (unsolvable(task) or "")) is proved


def crowded():
    objects = " ".join(f"o{n}" for n in range(15))
    return small(instant("a", does="(g)", parameters="?a ?b ?c"), objects=objects)


def test_too_many_ground_actions_are_refused(monkeypatch):
    monkeypatch.setattr(exploration, "MAX_CALLS", 1000)
    with pytest.raises(UsageError, match="limit of 1,000 ground actions"):
        reachable(crowded())


def test_a_counter_with_no_initial_value_is_named_as_such():
    counting = instant("sell", does="(increase (x) 1) (g)")
    for goal in ("(>= (x) 2)", "(g)"):
        assert unsolvable(small(counting, goal=goal)).endswith(
            ": (x) has no initial value, and nothing assigns one."
        )
    both = unsolvable(small(counting, goal="(and (p) (g))"))
    assert "nothing provides (p), and (x) has no initial value" in both


def test_a_forall_that_waits_tests_each_of_its_cases_about_once(monkeypatch):
    stages, tests = 40, []
    possible = exploration.Reachable.possible
    monkeypatch.setattr(exploration.Reachable, "possible", lambda *args: tests.append(1) or possible(*args))
    task = parse_task(*Shop([[{0: 1}] * stages], 1).pddl("locks"))
    assert len(reachable(task).calls) == stages
    assert stages < len(tests) < 6 * stages**2

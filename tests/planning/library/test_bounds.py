"""A lower bound is never above a valid plan, and `optimal` is said only where the bound is met."""

from fractions import Fraction

import pytest

from planning import Value, check, parse_plan
from planning.library.bounds import Bounding
from planning.model.expression import Arithmetic, Fluent, TimeTerm, conjunction
from planning.model.norm import TIME
from planning.model.problem import Metric
from planning.simulation.valuation import measure
from tests.planning.ordering.random_plans import random_case
from tests.planning.small_tasks import crews, instant, lasting, routes, small, valid_random_runs


def minimizing(quantity):
    return Value("cost", Metric("minimize", quantity))


def bound(task, value=TIME):
    return [None, *Bounding(value, 0).run(task)][-1]


@pytest.mark.parametrize(
    ("task", "value", "least"),
    [
        (routes(), TIME, Fraction(5, 2)),
        (routes(), minimizing(Fluent("spent")), 8),
        (crews((4, 6, 5), (1,)), TIME, 15),
        (crews((4, 6, 5, 5), (1, 1)), TIME, 10),
        (crews((4, 6), (3, 2)), minimizing(Fluent("wages")), 20),
        (
            crews((4, 6), (2,)),
            minimizing(Arithmetic("+", (Fluent("wages"), TimeTerm.TOTAL_TIME))),
            30,
        ),
        (small(lasting("a", 2, "(over all (p))", "(at end (g))"), "(at 7 (p))"), TIME, 9),
    ],
)
def test_chains_windows_loads_and_costs_give_the_bound(task, value, least):
    assert bound(task, value).least == least


@pytest.mark.parametrize(
    "change", ["(decrease (x) 1)", "(assign (x) 0)", "(increase (x) (y)) (decrease (y) 1)"]
)
def test_a_measure_that_a_step_may_lower_has_no_bound(change):
    task = small(instant("a", does="(g) (increase (x) 5)") + instant("b", does=change), "(= (x) 0) (= (y) 1)")
    assert bound(task, minimizing(Fluent("x"))) is None


def test_a_fact_that_another_action_adds_is_no_lock():
    def job(name):
        return lasting(name, 5, "(at start (p))", f"(at start (not (p))) (at end (p)) (at end ({name}))")

    task = small(job("g") + job("q") + instant("spare", does="(p)"), "(p)", "(and (g) (q))")
    assert bound(task).least == 5


def test_gaps_of_epsilon_do_not_count_against_a_plan_but_a_real_difference_does():
    task = crews([1] * 100, (1,))
    run = check(task, parse_plan("".join(f"(work j{n} c1)" for n in range(1, 101))))
    exact = bound(task)
    assert run.makespan > exact.least == 100 and exact.is_met_by(run, TIME)
    assert not exact._replace(least=exact.least - Fraction(1, 100)).is_met_by(run, TIME)


def test_no_valid_plan_is_below_the_bound():
    """The goal is made all that the plan has brought about, so that the bound has something to say."""
    locking = (check(case.task, case.plan) for case in map(random_case, range(25)))
    positive = 0
    for run in [*valid_random_runs(1500), *(run for run in locking if run.valid)]:
        task = run.task.with_problem(goal=conjunction(sorted(run.final.facts)))
        for value in (TIME, *map(minimizing, sorted(task.problem.values))):
            if least := bound(task, value):
                assert least.least <= measure(run, value), run.plan
                positive += value is TIME and least.least > 0
    assert positive > 50

"""To and from Unified Planning, whose own validator gives a second opinion."""

from fractions import Fraction

import pytest
from unified_planning import model as up
from unified_planning.engines.plan_validator import SequentialPlanValidator, TimeTriggeredPlanValidator
from unified_planning.shortcuts import GE, IntType, UserType

from planning import UsageError, parse_plan, parse_task
from planning.engines.convert import from_up, plan_to_up, to_up
from planning.model.norm import Forbid
from planning.model.plan import Call
from planning.model.problem import MAKESPAN
from tests.planning.small_tasks import ROUTES, accepts, instant, lasting, routes, routes_text, small

BY_1, BY_2 = (f"0: (drive home stop{n}) [{n}.25]\n3: (drive stop{n} town) [{n}.25]" for n in (1, 2))


def up_accepts(problem, text):
    validator = (
        TimeTriggeredPlanValidator() if problem.kind.has_continuous_time() else SequentialPlanValidator()
    )
    validator.skip_checks = True
    return validator.validate(problem, plan_to_up(parse_plan(text), problem)).status.name == "VALID"


def test_unified_planning_judges_plans_as_we_do_norms_included():
    problem = to_up(routes(2).with_norms(Forbid("n", Call("drive", ("?a", "stop2")))))
    assert [up_accepts(problem, text) for text in (BY_1, BY_2, BY_1.partition("\n")[0])] == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize("metric", ["minimize (total-time)", "minimize (spent)", "maximize (spent)"])
def test_a_task_comes_back_with_its_state_goal_and_metric(metric):
    task = parse_task(ROUTES, routes_text(2)[:-1] + f"(:metric {metric}))")
    back = from_up(to_up(task))
    assert (back.problem.values, back.problem.metric) == (task.problem.values, task.problem.metric)
    assert accepts(back, BY_1) and not accepts(back, BY_1.partition("\n")[0])


@pytest.mark.parametrize(
    "bounds",
    ["(= ?duration 2)", "(>= ?duration 2)", "(<= ?duration 2)", "(and (>= ?duration 1) (<= ?duration 3))"],
)
def test_windows_and_durations_come_back(bounds):
    back = from_up(to_up(small(lasting("a", bounds, "(over all (p))", "(at end (g))"), "(at 2.5 (p))")))
    assert accepts(back, "3: (a) [2]") and not accepts(back, "2: (a) [2]")


def test_a_constraint_comes_back():
    task = small(
        instant("a", does="(g)") + instant("b", does="(p)"), rest="(:constraints (sometime-before (g) (p)))"
    )
    back = from_up(to_up(task))
    assert accepts(back, "(b) (a)") and not accepts(back, "(a) (b)")


def test_a_plan_finds_an_action_that_had_to_be_renamed():
    task = small(
        instant("lift", does="(g)", parameters="?l - (either lift crane)"),
        declarations="(:types lift crane) (:predicates (g))",
        objects="lift - lift",
    )
    assert up_accepts(to_up(task), "(lift lift)")


@pytest.mark.parametrize(
    ("task", "words"),
    [
        (small(lasting("a", "(<= ?duration 3)", does="(at end (assign (x) ?duration))")), r"no \?duration"),
        (small(instant("a", does="(g)"), rest="(:constraints (within 3 (g)))"), r"like \(within 3 \(g\)\)"),
        (small(lasting("a", 1, does="(when (at start (p)) (at end (g)))")), "decided before it happens"),
    ],
)
def test_what_unified_planning_cannot_say_is_refused(task, words):
    with pytest.raises(UsageError, match=words):
        to_up(task)


def test_a_metric_that_mixes_in_time_is_left_out_with_a_warning(caplog):
    task = small(instant("a", does="(g)"), "(= (x) 0)", rest="(:metric minimize (+ (x) (total-time)))")
    assert not to_up(task).quality_metrics and "metric is left out" in caplog.text


@pytest.fixture
def pumping():
    """A problem as users of Unified Planning write them, with names that PDDL does not allow."""
    tank, problem = UserType("Tank"), up.Problem("Pumping")
    level = problem.add_fluent("Level", IntType(0, 4), t=tank, default_initial_value=0)
    fill = up.DurativeAction("Fill Up", t=tank)
    fill.set_fixed_duration(Fraction(3, 2))
    fill.add_increase_effect(up.EndTiming(), level(fill.t), 2)
    problem.add_action(fill)
    problem.add_goal(GE(level(problem.add_object("1st", tank)), 2))
    problem.add_quality_metric(up.MinimizeMakespan())
    return problem


def test_a_plan_goes_back_in_the_problems_own_names(pumping):
    task, text = from_up(pumping), "0: (fill_up o_1st) [1.5]"
    assert accepts(task, text) and task.problem.metric == MAKESPAN
    ((start, instance, duration),) = plan_to_up(parse_plan(text), pumping).timed_actions
    assert (start, str(instance), duration) == (0, "Fill Up(1st)", Fraction(3, 2))
    with pytest.raises(UsageError, match="names drain, which the problem does not have"):
        plan_to_up(parse_plan("(drain)"), pumping)


def test_the_bounds_of_a_type_are_kept(pumping):
    plans = ("".join(f"{2 * n}: (fill_up o_1st) [1.5]\n" for n in range(count)) for count in (2, 3))
    assert [accepts(from_up(pumping), plan) for plan in plans] == [True, False]


def test_what_pddl_cannot_say_is_refused(pumping):
    pumping.add_timed_goal(up.GlobalStartTiming(5), pumping.goals[0])
    with pytest.raises(UsageError, match="does not support timed goals"):
        from_up(pumping)
    with pytest.raises(UsageError, match="found str"):
        from_up("problem.pddl")

"""Each pass removes its obstacle, and keeps what a plan may and may not do."""

import re
from contextlib import suppress
from fractions import Fraction

import pytest

from planning import check, domain_text, parse_plan, parse_task, problem_text, reschedule
from planning.engines import pipelines
from planning.engines.concurrency import sequence_suffices
from planning.engines.lowering.clocks import without_duration_variable, without_total_time
from planning.engines.lowering.conditionals import without_conditional_effects, without_disjunctions
from planning.engines.lowering.constraints import without_constraints
from planning.engines.lowering.grounding import grounded
from planning.engines.lowering.integers import MAX_TICKS, with_whole_times, with_whole_values
from planning.engines.lowering.norms import (
    with_forbidding_facts,
    without_always,
    without_bans,
    without_deadlines,
)
from planning.engines.lowering.relevance import relevant, with_early_bounds, without_counters
from planning.engines.lowering.rewriting import UnsupportedTask
from planning.engines.lowering.sequence import compressed, without_timed_literals
from planning.engines.lowering.types import with_type_tree
from planning.engines.lowering.undefined import with_defined_fluents
from planning.engines.lowering.workarounds import with_invariants_at_start, with_some_condition
from planning.model.expression import Atom, Compare, Fluent, Not, Number, TimeTerm
from planning.model.norm import Always, Avoid, Deadline, Forbid
from planning.model.plan import Call, Plan, Step
from tests.planning.random_pddl import case
from tests.planning.small_tasks import accepts, instant, lasting, routes, small

BY_1, BY_2 = (f"(drive home stop{n}) (drive stop{n} town)" for n in (1, 2))


def texts(parts):
    return {str(part) for part in parts}


def test_either_becomes_a_common_type_and_a_test():
    task = small(
        instant("use", does="(g)", parameters="?t - (either saw drill)"),
        declarations="(:types saw drill nail - tool) (:predicates (g))",
        objects="s - saw d - drill n - nail",
    )
    lowered = with_type_tree(task)
    assert lowered.domain.actions["use"].parameters[0].types == ("tool",)
    assert [accepts(lowered, f"(use {thing})") for thing in "sdn"] == [True, True, False]


def test_a_type_with_two_parents_still_counts_as_both():
    task = small(
        instant("sail", does="(p)", parameters="?b - boat")
        + instant("go", does="(g)", parameters="?c - car"),
        declarations="(:types car boat - object duck - car duck - boat) (:predicates (p) (g))",
        objects="d - duck c - car b - boat",
    )
    lowered = with_type_tree(task)
    assert all(len(parents) == 1 for parents in lowered.domain.types.values())
    assert accepts(lowered, "(sail d) (go d)")
    assert not accepts(lowered, "(sail c) (go d)") and not accepts(lowered, "(go b)")


def test_an_undefined_fluent_stays_unusable_whatever_value_an_engine_gives_it():
    task = small(instant("set", does="(assign (x) 0)") + instant("use", "(<= (x) 1)", "(g)"), "(= (y) 0)")
    lowered = with_defined_fluents(task)
    filled = lowered.with_problem(values={**lowered.problem.values, Fluent("x"): Fraction(0)})
    assert accepts(filled, "(set) (use)") and not accepts(filled, "(use)")


def test_a_duration_in_an_effect_is_written_out():
    bounds = "(and (>= ?duration 1) (<= ?duration 4))"
    task = small(lasting("a", bounds, does="(at end (increase (x) ?duration))"), "(= (x) 0)", "(= (x) 4)")
    lowered = without_duration_variable(task)
    assert texts(lowered.domain.actions["a"].effects) == {"(at end (increase (x) 4))"}
    assert accepts(lowered, "0: (a) [4]")


def test_total_time_in_a_goal_becomes_the_sum_of_the_durations():
    task = routes().with_problem(goal=Compare("<=", TimeTerm.TOTAL_TIME, Number(Fraction(3))))
    lowered = without_total_time(task)
    assert "total-time" not in problem_text(lowered)
    assert accepts(lowered, BY_1) and not accepts(lowered, BY_2)


@pytest.mark.parametrize(
    ("lower", "norm"),
    [
        (without_bans, Forbid("n", Call("drive", ("?from", "stop2")))),
        (without_bans, Avoid("n", Fluent("toll", ("stop2", "town")))),
        (without_deadlines, Deadline("n", Fraction(3))),
        (without_always, Always("n", Not(Atom("at", ("stop2",))))),
    ],
)
def test_a_norm_becomes_part_of_the_pddl(lower, norm):
    lowered = lower(routes().with_norms(norm))
    reread = parse_task(domain_text(lowered), problem_text(lowered))
    assert not lowered.norms
    assert accepts(reread, BY_1) and not accepts(reread, BY_2)


def shortest_plan(task):
    """By brute force over instantaneous actions without parameters."""
    plans = [()]
    for names in plans:
        run = check(task, Plan(tuple(Step(Fraction(n), Call(name)) for n, name in enumerate(names, 1))))
        if run.valid:
            return names
        if len(names) < 7 and not any(fault.step for fault in run.faults):
            plans += [(*names, name) for name in task.domain.actions if name not in names]
    return None


@pytest.mark.parametrize(
    ("constraint", "expected"),
    [
        ("(always (not (p)))", None),
        ("(sometime (q))", ["flash", "on", "work"]),
        ("(at end (not (p)))", ["off", "on", "work"]),
        ("(sometime-before (g) (q))", ["flash", "on", "work"]),
        ("(sometime-after (g) (q))", ["flash", "on", "work"]),
        ("(at-most-once (p))", ["on", "work"]),
        ("(within 0.5 (g))", None),
    ],
)
def test_a_constraint_becomes_goals_and_conditions(constraint, expected):
    actions = [
        ("on", "", "(p)"),
        ("work", "(p)", "(g)"),
        ("off", "(g)", "(not (p))"),
        ("flash", "(p)", "(q)"),
    ]
    task = small("".join(instant(*a) for a in actions), rest=f"(:constraints {constraint})")
    lowered = without_constraints(task)
    assert not lowered.problem.constraints
    found = shortest_plan(lowered)
    own = found and [name for name in found if name in task.domain.actions]
    assert (own and sorted(own)) == expected
    assert own is None or accepts(task, " ".join(f"({name})" for name in own))


def test_a_plan_that_leaves_a_window_in_the_wrong_state_is_put_off():
    actions = instant("on", "", "(p)") + instant("work", "(p)", "(g)")
    task = small(actions, rest="(:constraints (hold-during 0 9 (not (p))))")
    found = " ".join(f"({name})" for name in shortest_plan(without_constraints(task)))
    assert [step.start >= 9 for step in reschedule(task, parse_plan(found)).steps] == [True, True]


def test_grounding_leaves_the_reachable_calls_and_no_static_facts():
    ground, calls = grounded(routes(1))
    assert texts(calls.values()) == {"(drive home stop1)", "(drive stop1 town)", "(insure)"}
    first = ground.domain.actions[min(calls, key=calls.get)]
    assert (first.parameters, len(first.conditions), texts(first.duration)) == ((), 1, {"(= ?duration 1.25)"})


def test_grounding_opens_quantifiers():
    task = small(
        instant("do", does="(done ?j)", parameters="?j") + instant("end", "(forall (?j) (done ?j))", "(g)"),
        declarations="(:predicates (done ?j) (g))",
        objects="a b c",
    )
    ground, calls = grounded(task)
    (end,) = (ground.domain.actions[name] for name, call in calls.items() if call.name == "end")
    assert [type(timed.condition) for timed in end.conditions] == [Atom] * 3


def test_a_conditional_effect_becomes_one_action_for_each_case():
    lowered = without_conditional_effects(small(instant("a", does="(q) (when (p) (g))")))
    cases = {(*texts(a.conditions), len(a.effects)) for a in lowered.domain.actions.values()}
    assert cases == {("(at start (p))", 2), ("(at start (not (p)))", 1)}


def test_deleting_a_fact_if_it_holds_needs_no_cases():
    lowered = without_conditional_effects(small(instant("a", does="(when (p) (not (p)))")))
    assert [texts(a.effects) for a in lowered.domain.actions.values()] == [{"(at start (not (p)))"}]


def test_too_many_cases_are_refused():
    guards = " ".join(f"(when (> (x) {n}) (g))" for n in range(11))
    with pytest.raises(UnsupportedTask, match="more than 1024 cases"):
        without_conditional_effects(small(instant("a", does=guards)))


def test_a_disjunction_becomes_one_action_for_each_disjunct():
    lowered = without_disjunctions(small(instant("a", "(or (p) (q))", "(g)")))
    assert [texts(a.conditions) for a in lowered.domain.actions.values()] == [
        {"(at start (p))"},
        {"(at start (q))"},
    ]


def test_what_cannot_lead_to_the_goal_is_left_out():
    actions = (
        instant("a", "(p)", "(g) (increase (x) 1)") + instant("b", does="(p)") + instant("c", does="(q)")
    )
    lowered = relevant(small(actions, "(= (x) 0)"))
    assert (list(lowered.domain.actions), lowered.domain.functions) == (["a", "b"], {})


def test_the_metric_goes_with_the_counters_that_only_feed_it():
    task = small(
        instant("a", "(> (y) 0)", "(g) (increase (x) 1) (decrease (y) 1)"),
        "(= (x) 0) (= (y) 1)",
        rest="(:metric minimize (x))",
    )
    lowered = without_counters(task)
    assert (list(lowered.domain.functions), lowered.problem.metric) == (["y"], None)
    assert accepts(lowered, "(a)") and not accepts(lowered, "(a) (a)")


@pytest.mark.parametrize(("other", "tested"), [("(g)", True), ("(decrease (x) 1)", False)])
def test_a_bound_is_tested_early_only_if_nothing_can_make_up_for_passing_it(other, tested):
    task = small(instant("a", does="(increase (x) 2)") + instant("b", does=other), "(= (x) 0)", "(<= (x) 3)")
    assert bool(with_early_bounds(task).domain.actions["a"].conditions) is tested


def test_times_are_scaled_exactly_where_they_can_be():
    task = small(lasting("a", "(/ (x) 4)", "(at start (p))", "(at end (g))"), "(= (x) 5) (at 0.5 (p))")
    lowered, scale = with_whole_times(task)
    assert (scale, lowered.problem.timed[0].time) == (4, 2)
    assert accepts(lowered, "3: (a) [5]")


def test_times_are_rounded_up_where_they_cannot():
    lowered, scale = with_whole_times(small(lasting("a", 123.456789) + lasting("b", 0.0001)))
    assert [a.duration[0].limit.value for a in lowered.domain.actions.values()] == [12346, 1]
    assert scale == 100 and 124 * scale <= MAX_TICKS


def test_values_are_counted_in_a_unit_that_makes_them_whole():
    task = small(instant("a", does="(increase (x) 0.25)"), "(= (x) 0.5)", "(>= (x) 1)")
    lowered = with_whole_values(task)
    assert lowered.problem.values[Fluent("x")] == 2
    assert accepts(lowered, "(a) (a)") and not accepts(lowered, "(a)")


def test_a_product_of_fluents_cannot_be_made_whole():
    with pytest.raises(UnsupportedTask, match="not linear"):
        with_whole_values(small(instant("a", "(> (* (x) (y)) 1)", "(g)"), "(= (x) 1) (= (y) 2)"))


def test_an_invariant_is_needed_at_the_start_unless_the_start_supplies_it():
    task = small(lasting("a", 1, "(over all (p)) (over all (q))", "(at start (q))"))
    conditions = texts(with_invariants_at_start(task).domain.actions["a"].conditions)
    assert conditions == {"(over all (p))", "(over all (q))", "(at start (p))"}


def test_an_action_with_no_condition_gets_one_that_holds():
    lowered = with_some_condition(small(lasting("a", 1, does="(at end (g))")))
    assert lowered.domain.actions["a"].conditions and accepts(lowered, "0: (a) [1]")


def test_compression_does_the_start_and_then_the_end():
    does = "(at start (not (p))) (at start (q)) (at start (increase (x) 2)) (at end (p)) (at end (increase (y) (x)))"
    task = small(
        lasting("a", 5, "(at start (p)) (over all (q))", does), "(p) (= (x) 1) (= (y) 0)", "(= (y) 3)"
    )
    lowered = compressed(task)
    assert not lowered.domain.actions["a"].durative
    assert texts(lowered.domain.actions["a"].conditions) == {"(at start (p))"}
    assert accepts(lowered, "(a)") and accepts(task, "0: (a) [5]")


def test_a_window_is_taken_to_be_open():
    lowered = without_timed_literals(small(instant("a", "(p)", "(g)"), "(at 5 (p)) (at 6 (not (p)))"))
    assert not lowered.problem.timed and accepts(lowered, "(a)")


def test_a_timed_literal_that_actions_contest_becomes_an_action_in_its_turn():
    lowered = without_timed_literals(
        small(instant("a", "(p)", "(g) (not (p))"), "(at 5 (p)) (at 6 (not (p)))")
    )
    assert shortest_plan(lowered) == ("literal-turn0", "a", "literal-turn1")


def test_lifting_a_plan_restores_names_and_times():
    lowered = pipelines.whole_temporal(routes(1))
    first, second = lowered.task.domain.actions
    plan = lowered.lift(parse_plan(f"0: ({first}) [5]\n6: ({second}) [5]"))
    assert str(plan) == "0: (drive home stop1) [1.25]\n1.5: (drive stop1 town) [1.25]\n"


def test_the_users_planner_gets_the_users_constraints_and_none_for_norms():
    task = small(instant("a", does="(g)"), rest="(:constraints (sometime (g)))")
    lowered = pipelines.as_written(task.with_norms(Always("n", Not(Atom("p"))))).task
    assert (lowered.problem.constraints, lowered.norms) == (task.problem.constraints, ())
    assert "(not (p))" in str(lowered.problem.goal)


def test_a_sequence_suffices_unless_a_step_may_need_another_to_be_running():
    match = lasting("light", 5, does="(at start (p)) (at end (not (p)))")
    assert not sequence_suffices(small(match + lasting("mend", 2, "(over all (p))", "(at end (g))")))
    assert sequence_suffices(routes())


@pytest.mark.parametrize(
    "pipeline",
    [
        pipelines.as_written,
        pipelines.schematic,
        pipelines.whole_schematic,
        pipelines.temporal,
        pipelines.whole_temporal,
        pipelines.sequential,
    ],
)
def test_every_pipeline_gives_well_formed_pddl_for_a_random_task(pipeline):
    made = 0
    for seed in range(60):
        with suppress(UnsupportedTask):
            lowered = pipeline(parse_task(*case(seed)[:2])).task
            parse_task(domain_text(lowered), problem_text(lowered))
            made += 1
    assert made >= 3


HUGE = 3_000_000_000


@pytest.mark.parametrize(
    ("init", "goal", "rich"),
    [
        (f"(= (x) 0) (= (y) {HUGE})", "(and (>= (x) 2) (>= (y) 5))", "(decrease (y) 1000000000)"),
        (f"(= (x) {HUGE}) (= (y) 0)", f"(>= (x) {HUGE + 2})", "(increase (y) 1)"),
        ("(= (x) 0) (= (y) 0)", "(= (x) 2)", f"(increase (x) {HUGE})"),
    ],
    ids=["another fluent", "the initial value", "another effect"],
)
def test_a_small_amount_is_counted_exactly_beside_a_huge_one(init, goal, rich):
    lowered = with_whole_values(
        small(instant("a", does="(increase (x) 1)") + instant("b", does=rich), init, goal)
    )
    assert accepts(lowered, "(a) (a)") and not accepts(lowered, "(a)")
    assert not re.search(r"\d{8}", domain_text(lowered) + problem_text(lowered))


@pytest.mark.parametrize(
    ("needs", "does", "flag"),
    [
        ("", "(increase (total-cost) 4)", ":action-costs"),
        ("", "(increase (total-cost) (x))", ":action-costs"),
        ("(> (x) 0)", "(increase (total-cost) 4)", ":fluents"),
        ("", "(increase (total-cost) 4) (increase (x) 1)", ":fluents"),
    ],
)
def test_a_classical_planner_gets_action_costs_and_not_fluents(needs, does, flag):
    declarations, metric = (
        "(:predicates (g)) (:functions (x) (total-cost))",
        "(:metric minimize (total-cost))",
    )
    task = small(
        instant("a", needs, f"(g) {does}"), "(= (x) 1) (= (total-cost) 0)", "(g)", declarations, rest=metric
    )
    assert re.findall(r":action-costs|:fluents", domain_text(pipelines.as_written(task).task)) == [flag]


def test_a_duration_that_depends_on_the_state_is_stored_at_the_start():
    charge = lasting("charge", "(= ?duration (- 9 (x)))", does="(at end (increase (x) ?duration))")
    task = small(charge + instant("use", does="(decrease (x) 2)"), "(= (x) 4)", "(= (x) 7)")
    plan = "0: (charge) [5]\n1: (use)"
    assert accepts(task, plan) and accepts(without_duration_variable(task), plan)


@pytest.mark.parametrize(
    ("pattern", "allowed"),
    [("a ?y", "ba bb"), ("?x ?x", "ab ba"), ("a b", "aa ba bb"), ("?x ?y", ""), ("c ?y", "aa ab ba bb")],
)
def test_forbidding_facts_forbid_just_what_the_pattern_covers(pattern, allowed):
    task = small(instant("pair", does="(g)", parameters="?x ?y"), objects="a b")
    lowered = with_forbidding_facts(task.with_norms(Forbid("n", Call("pair", tuple(pattern.split())))))
    assert not lowered.norms
    assert " ".join(x + y for x in "ab" for y in "ab" if accepts(lowered, f"(pair {x} {y})")) == allowed

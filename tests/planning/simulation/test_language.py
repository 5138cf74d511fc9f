"""Continuous effects, derived predicates, timed values and preferences, one rule at a time."""

import pickle
from fractions import Fraction

import pytest

from planning import UsageError, check, parse_plan, parse_task, reschedule, schedule
from planning.model.expression import Fluent
from planning.model.norm import Always
from planning.pddl.fragments import parse_condition
from planning.reachability import blockers, unsolvable
from planning.simulation.support import causal_links, rests_on
from planning.timing.flexibility import NoSchedule
from tests.planning.simulation.test_simulator import play, texts

DRAIN, FILL = "(decrease (f) (* #t 1))", "(increase (g) (* #t 1))"
B_AT = "1: (a) [2]\n{}: (b)\n".format


def test_an_invariant_is_reported_once_at_the_moment_that_it_breaks():
    (fault,) = play(
        condition="(over all (>= (f) 0))", effect="(decrease (f) (* #t 3))", plan=B_AT(2.5)
    ).faults
    assert (fault.question, fault.time, fault.values) == ("CQA-05", Fraction(4, 3), {Fluent("f"): 0})
    assert fault.message == (
        "Step 1 (a) needs (>= (f) 0) throughout, but it fails just after 1.333333, when (f) is 0 and falls at a rate "
        "of 3: the continuous effect of step 1 (a) changes it."
    )


@pytest.mark.parametrize(
    ("invariant", "breaks"),
    [
        ("(> (g) 0)", None),  # An invariant holds on the open interval.
        ("(< (g) 2)", None),
        ("(< (g) 1.99995)", None),  # That moment is simultaneous with the end.
        ("(< (g) 1.9)", "2.9"),
        ("(not (= (g) 1))", "2"),
        ("(or (<= (g) 0.5) (>= (g) 0.5))", None),
        ("(or (<= (g) 0.5) (>= (g) 1.5))", "1.5"),
        ("(>= (g) 0.5)", "1"),
        ("(<= (g) (f))", "2"),
    ],
)
def test_an_invariant_is_tested_at_every_time_between_happenings(invariant, breaks):
    run = play(condition=f"(over all {invariant})", effect=FILL)
    assert [fault.time for fault in run.faults] == [Fraction(breaks)] if breaks else run.valid


def test_a_rate_follows_the_state_and_a_guard_is_tested_at_the_start():
    assert (
        play(effect="(increase (g) (* #t (f)))", other="(assign (f) 5)", plan=B_AT(2)).final.values[
            Fluent("g")
        ]
        == 6
    )
    for guard, total in (("(p)", 2), ("(q)", 0)):
        run = play(effect=f"(when (at start {guard}) {FILL})", other="(q) (not (p))", plan=B_AT(2))
        assert run.final.values[Fluent("g")] == total


def test_a_rounded_duration_does_the_work_of_the_exact_one():
    parts = {"duration": "(= ?duration (/ 1 3))", "effect": "(increase (g) (* #t 3))", "goal": "(= (g) 1)"}
    assert all(play(**parts, plan=f"0: (a) [{printed}]").valid for printed in ("0.333", "0.334"))


def test_a_flow_on_an_undefined_fluent_is_one_fault():
    (fault,) = play(effect="(increase (u) #t)", goal="(> (u) 0)", plan=B_AT(2)).faults
    assert fault.message == "Step 1 (a) cannot apply (increase (u) (* #t 1)): (u) has no value."


def test_constraints_and_norms_see_the_states_between_happenings():
    assert play(effect=FILL, constraints="(within 2 (>= (g) 1))").valid
    assert not play(effect=FILL, constraints="(within 1.9 (>= (g) 1))").valid
    assert play(effect=FILL, constraints="(sometime (= (g) 0.5))").valid
    task = parse_task(*texts(effect=f"{FILL} (at end (decrease (g) 2))")[:2])
    low = task.with_norms(Always("low", parse_condition("(<= (g) 1.5)", task)))
    (fault,) = check(low, parse_plan("1: (a) [2]")).faults
    assert fault.message.endswith("at 2.5. (g) is then 1.5.")
    with pytest.raises(UsageError, match="Non-linear continuous change"):
        play(effect=FILL, constraints="(always (< (* (g) (g)) 9))")


def test_a_flow_is_a_causal_link():
    links = causal_links(play(effect=FILL, needs="(>= (g) 1)", plan=B_AT(2.5)))
    assert [(link.producer, link.consumer) for link in links] == [(0, 1), (1, 2)]


def timing(**parts):
    domain, problem, plan = texts(**parts)
    return schedule(parse_task(domain, problem), parse_plan(plan))


def test_gaps_are_pinned_only_while_a_fluent_moves_and_the_answer_says_so():
    found = timing(duration="(<= ?duration 5)", effect=FILL, needs="(>= (g) 1)", plan=B_AT(2.5))
    assert [window.earliest_start for window in found.windows] == [0, Fraction(3, 2)]
    assert found.pin_notes[:2] == (
        "Pinned durations: step 1 (a) lasts 2.",
        "Pinned gaps: step 2 (b) is 1.5 after the start of step 1 (a).",
    )
    after = timing(effect=FILL, needs="(>= (g) 1)", plan=B_AT(7))
    assert (after.window(2).earliest_start, after.pin_notes) == (2, ())


def test_a_fluent_that_cannot_leave_its_range_pins_no_gap():
    found = timing(effect=DRAIN, needs="(>= (f) -1)", plan=B_AT(2.5))
    assert (found.window(2).earliest_start, found.pin_notes) == (0, ())
    assert timing(effect=DRAIN, needs="(= (f) (f))", plan=B_AT(2.5)).pin_notes


def test_a_deadline_that_only_a_pin_forbids_is_not_proved_out_of_reach():
    domain, problem, _ = texts(effect=FILL, condition="(at start (>= (g) 0)) (at end (>= (g) 2.5))")
    task, plan = parse_task(domain, problem), parse_plan("0: (a) [2]\n1.5: (a) [2]")
    with pytest.raises(NoSchedule, match="That gap is pinned") as raised:
        schedule(task, plan, deadline=3)
    assert not raised.value.proved
    assert reschedule(task, plan).makespan == 2


def test_a_step_may_move_to_another_window_of_a_timed_value():
    prices = "(at 5 (= (f) 0)) (at 6 (= (f) 1)) (at 10 (= (f) 0)) (at 20 (= (f) 1))"
    window = timing(condition="(over all (<= (f) 0))", init=prices).window(1)
    assert (window.earliest_start, window.latest_start) == (10, 18)


def test_a_step_that_pays_a_timed_value_stays_with_it():
    window = timing(
        effect="(at start (increase (g) (f)))", init="(at 0.5 (= (f) 2)) (at 4 (= (f) 9))"
    ).window(1)
    assert (window.earliest_start, window.latest_start) == (Fraction("0.501"), Fraction("3.999"))


GRID = """(define (domain grid) (:predicates (wire ?a ?b) (source ?a) (live ?a) (lit ?a))
  (:derived (live ?a) (or (source ?a) (exists (?b) (and (wire ?b ?a) (live ?b)))))
  (:action light :parameters (?a) :precondition (live ?a) :effect (lit ?a)) {})"""
CUT = "(:action cut :parameters (?a ?b) :effect (not (wire ?a ?b)))"


def grid(wires, actions=CUT, size=4):
    nodes = " ".join(f"n{n}" for n in range(size))
    facts = " ".join(f"(wire n{a} n{b})" for a, b in wires)
    problem = f"(define (problem p) (:objects {nodes}) (:init (source n0) {facts}) (:goal (lit n{size - 1})))"
    return parse_task(GRID.format(actions), problem)


def test_a_plan_rests_on_the_basic_facts_of_one_derivation():
    run = check(grid([(0, 1), (1, 2), (2, 1), (1, 3)]), parse_plan("(light n3)"))
    assert list(map(str, rests_on(run))) == ["(source n0)", "(wire n0 n1)", "(wire n1 n3)"]
    assert pickle.loads(pickle.dumps(run.task)) == run.task


def test_a_fault_names_the_derived_fact_and_the_step_that_undid_it():
    task = grid([(0, 1), (1, 3)])
    (fault,) = check(task, parse_plan("(cut n0 n1)\n(light n3)")).faults
    assert fault.message.startswith(
        "Step 2 (light n3) needs (live n3) at its start, but at 2 it does not hold, since"
    )
    assert fault.other_step == 1
    assert [fault.question for fault in check(task, parse_plan("1: (cut n0 n1)\n1: (light n3)")).faults] == [
        "CQAC-04"
    ]


def test_a_long_chain_needs_no_deep_recursion():
    task = grid([(n, n + 1) for n in range(399)], size=400)
    assert check(task, parse_plan("(light n399)")).valid


def test_an_unreachable_derived_fact_is_blocked_by_basic_facts():
    task = grid([(0, 1), (2, 3)], actions="")
    assert "can never be reached" in unsolvable(task)
    assert {"(wire n1 n2)", "(wire n1 n3)"} <= set(map(str, blockers(task, wide=True)))


def test_violations_are_counted_for_each_step_and_each_binding():
    run = play(
        condition="(forall (?t - thing) (preference each (at start (s ?t)))) (over all (preference calm (not (q))))",
        other="(q)",
        goal="(preference end (q)) (preference (not (p)))",
        constraints="(preference both (and (sometime (q)) (always (p)) (within 1 (q))))",
        plan="1: (a) [2]\n2: (b)\n2.5: (a) [2]\n2.7: (b)",
    )
    assert run.valid
    assert run.violated == {"each": 4, "calm": 2, "end": 0, "unnamed": 1, "both": 1}

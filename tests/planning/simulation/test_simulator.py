"""The semantics of a plan, one rule at a time, and what a fault says."""

import pickle
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planning import Plan, Task, UsageError, check, parse_plan, parse_task
from planning.model.expression import FALSE, Atom, Fluent
from planning.model.ground import ground, ground_goals
from planning.model.norm import Always, Deadline, Forbid
from planning.model.plan import Call
from planning.simulation.run import Fault, FaultKind
from planning.simulation.simulator import with_own_durations
from planning.simulation.support import CausalLink, causal_links, rests_on
from tests.planning.random_pddl import case

A, AB = "1: (a) [2]\n", "1: (a) [2]\n1: (b)\n"


def texts(
    condition="",
    effect="",
    duration="(= ?duration 2)",
    needs="",
    other="",
    init="",
    goal="",
    constraints="",
    plan=A,
):
    """A durative action a and an instantaneous one b, which `needs` and does `other`. (u) is undefined."""
    return (
        f"""(define (domain d)
          (:requirements :adl :fluents :durative-actions :duration-inequalities :timed-initial-literals :constraints)
          (:types thing nothing) (:constants x y - thing)
          (:predicates (p) (q) (r ?t - thing) (s ?t - thing)) (:functions (f) (g) (u))
          (:durative-action a :parameters () :duration {duration} :condition (and {condition}) :effect (and {effect}))
          (:action b :parameters () :precondition (and {needs}) :effect (and {other})))""",
        f"""(define (problem p) (:domain d) (:init (p) (r x) (= (f) 1) (= (g) 0) {init}) (:goal (and {goal}))
          {f"(:constraints {constraints})" if constraints else ""})""",
        plan,
    )


def play(tolerance=0.001, norms=(), **parts):
    domain, problem, plan = texts(**parts)
    return check(parse_task(domain, problem).with_norms(*norms), parse_plan(plan), tolerance)


def questions(**parts):
    return " ".join(fault.question for fault in play(**parts).faults)


def b_at(*times):
    return A + "".join(f"{time}: (b)\n" for time in times)


@pytest.mark.parametrize(
    ("condition", "effect", "other", "mutex"),
    [
        ("(p)", "", "(not (p))", True),
        ("(p)", "", "(p)", True),
        ("(not (q))", "", "(not (q))", True),
        ("(or (p) (q))", "", "(q)", True),
        ("(and)", "(q)", "(not (q))", True),
        ("(and)", "(q)", "(q)", False),
        ("(and)", "(not (p))", "(not (p))", False),
        ("(> (f) 0)", "", "(increase (f) 1)", True),
        ("(and)", "(increase (f) 1)", "(decrease (f) 3)", False),
        ("(and)", "(increase (f) 1)", "(assign (f) 3)", True),
        ("(and)", "(assign (f) 3)", "(assign (f) 3)", True),
        ("(and)", "(scale-up (f) 2)", "(scale-up (f) 2)", True),
        ("(and)", "(increase (g) (f))", "(increase (f) 1)", True),
        ("(and)", "(when (p) (increase (g) (f)))", "(increase (f) 1)", True),
        ("(and)", "(when (q) (increase (g) (f)))", "(increase (f) 1)", False),
        ("(and)", "(when (q) (not (r x)))", "(r x)", False),
    ],
)
def test_mutex(condition, effect, other, mutex):
    parts = {"condition": f"(at start {condition})", "effect": f"(at start (and {effect}))", "other": other}
    assert questions(**parts, plan=AB) == "CQAC-04" * mutex
    assert questions(**parts, plan=b_at(1.001)) == ""


def test_a_duration_is_a_read():
    assert questions(duration="(= ?duration (* 2 (f)))", other="(increase (f) 1)", plan=AB) == "CQAC-04"


@pytest.mark.parametrize(
    ("time", "tolerance", "valid"),
    [(3.0001, 0.001, False), (3.00011, 0.001, True), (3.001, 0.01, False), (3.00001, 0, True)],
)
def test_events_within_a_tenth_of_the_tolerance_are_simultaneous(time, tolerance, valid):
    assert play(effect="(at end (q))", needs="(q)", plan=b_at(time), tolerance=tolerance).valid is valid


@pytest.mark.parametrize(
    ("bound", "given", "valid"),
    [
        ("(= ?duration 2)", "[2.001]", True),
        ("(= ?duration 2)", "[1.9989]", False),
        ("(= ?duration 2)", "", False),
        ("(= ?duration 0)", "[0]", True),
        ("(= ?duration -1)", "[0]", False),
        ("(<= ?duration 2)", "[0.5]", True),
        ("(<= ?duration 2)", "[2.002]", False),
        ("(>= ?duration 2)", "[1.999]", True),
        ("(and (>= ?duration 1) (<= ?duration 2))", "[3]", False),
        ("(at end (<= ?duration (f)))", "[5]", True),
        ("(at start (<= ?duration (f)))", "[5]", False),
        ("(= ?duration (u))", "[1]", False),
        ("(= ?duration (/ 1 (g)))", "[1]", False),
        ("()", "[7]", True),
    ],
)
def test_durations(bound, given, valid):
    plan = f"1: (a) {given}\n2: (b)"
    assert questions(duration=bound, other="(assign (f) 5)", plan=plan) == "CQAT-02" * (not valid)


def test_a_missing_duration_is_one_fault():
    assert questions(effect="(at start (not (p))) (at end (p))", plan="1: (a)") == "CQAT-02"


def test_a_step_of_no_length_has_no_inside_and_its_ends_are_simultaneous():
    parts = {"duration": "(= ?duration 0)", "plan": "1: (a) [0]"}
    assert questions(condition="(over all (q))", **parts) == ""
    assert questions(condition="(at end (q))", effect="(at start (q))", **parts) == "CQAC-04"


@pytest.mark.parametrize(("time", "found"), [(1, "CQA-05"), (2, "CQA-05"), (2.999, "CQA-05"), (3, "")])
def test_an_invariant_may_be_lost_only_at_the_end(time, found):
    assert questions(condition="(over all (p))", other="(not (p))", plan=b_at(time)) == found
    assert questions(condition="(over all (< (f) 2))", other="(increase (f) 1)", plan=b_at(time)) == found


def test_an_invariant_may_be_supplied_at_the_start():
    assert play(condition="(over all (q))", effect="(at start (q))").valid
    assert play(condition="(over all (q))", other="(q)", plan=AB).valid
    assert play(condition="(over all (or (p) (q)))", other="(q) (not (p))", plan=b_at(2)).valid


@pytest.mark.parametrize(
    ("guard", "fires"),
    [
        ("(at start (p))", True),
        ("(at end (p))", False),
        ("(over all (p))", False),
        ("(over all (r x))", True),
        ("(and (at start (p)) (at end (not (p))))", True),
        ("(over all (> ?duration 3))", False),
        ("(at start (> (u) 0))", False),
    ],
)
def test_guards_are_tested_at_their_own_moments(guard, fires):
    run = play(effect=f"(when {guard} (at end (q)))", other="(not (p))", plan=b_at(2))
    assert run.valid
    assert (Atom("q") in run.final.facts) is fires


def test_each_copy_of_a_step_remembers_its_own_guard():
    effect = "(when (at start (p)) (at end (increase (g) 1)))"
    assert play(effect=effect, other="(not (p))", goal="(= (g) 1)", plan=b_at(1.5) + "2: (a) [2]").valid


def test_an_inner_quantifier_does_not_capture_an_outer_guard():
    effect = "(forall (?t - thing) (when (r ?t) (forall (?t - thing) (s ?t))))"
    assert play(other=effect, goal="(s x) (s y)", plan="(b)").valid


def test_quantifiers_over_no_objects():
    assert play(needs="(forall (?n - nothing) (q))", plan="(b)").valid
    assert questions(needs="(exists (?n - nothing) (p))", plan="(b)") == "CQA-01"


def test_effects_read_the_state_before_any_of_them():
    other = "(assign (f) (g)) (assign (g) (f)) (not (p)) (when (p) (q))"
    assert play(other=other, goal="(= (f) 0) (= (g) 1) (q)", plan="(b)").valid


def test_arithmetic_is_exact():
    assert play(other="(increase (g) 0.1)", goal="(= (g) 0.3)", plan="(b)\n(b)\n(b)").valid
    assert play(other="(scale-down (f) 3)", goal="(= (* 3 (- (f))) -1)", plan="(b)").valid


@pytest.mark.parametrize(
    ("parts", "found"),
    [
        ({"needs": "(> (u) 0)"}, "CQA-01"),
        ({"needs": "(not (> (u) 0))"}, "CQA-01"),
        ({"needs": "(or (> (u) 0) (p))"}, ""),
        ({"other": "(assign (u) 1)", "goal": "(= (u) 1)"}, ""),
        ({"other": "(increase (u) 1)", "goal": "(= (u) 1)"}, "CQA-10"),
        ({"other": "(assign (f) (u))", "goal": "(= (f) 1) (q)"}, "CQA-10 CQPP-12"),
        ({"other": "(scale-down (f) (g))"}, "CQA-10"),
        ({"other": "(assign (f) 1) (increase (f) 1)"}, "CQA-10"),
        ({"other": "(increase (f) 1) (assign (f) 1)"}, "CQA-10"),
        ({"other": "(increase (f) 1) (decrease (f) 3)", "goal": "(= (f) -1)"}, ""),
    ],
)
def test_undefined_quantities(parts, found):
    assert questions(**parts, plan="(b)") == found


@pytest.mark.parametrize(
    ("condition", "init", "start", "found"),
    [
        ("at start", "(at 1 (q))", 0.5, "CQAT-01"),
        ("at start", "(at 1 (q))", 1, "CQAC-04"),
        ("at start", "(at 1 (q))", 1.001, ""),
        ("at start", "(at 0 (q))", 0, "CQAC-04"),
        ("over all", "(at 1 (q)) (at 3 (not (q)))", 1, ""),
        ("over all", "(at 1 (q)) (at 3 (not (q)))", 1.001, "CQAT-01"),
        ("at end", "(q) (at 3 (not (q)))", 1, "CQAC-04"),
    ],
)
def test_windows(condition, init, start, found):
    assert questions(condition=f"({condition} (q))", init=init, plan=f"{start}: (a) [2]") == found


def test_the_goal_is_judged_after_the_last_timed_literal():
    run = play(init="(at 9 (not (p)))", goal="(p)")
    assert [(f.question, f.culprit) for f in run.faults] == [
        ("CQPP-12", "the timed literal (at 9 (not (p)))")
    ]
    assert run.makespan == 3


@pytest.mark.parametrize(
    ("constraint", "kept"),
    [  # (q) holds from 1 to 3 and from 5 to 7. (s x) holds from 3 on.
        ("(always (p))", True),
        ("(always (not (q)))", False),
        ("(sometime (q))", True),
        ("(sometime (s y))", False),
        ("(at end (q))", False),
        ("(within 3 (s x))", True),
        ("(within 2.9 (s x))", False),
        ("(at-most-once (q))", False),
        ("(at-most-once (s x))", True),
        ("(sometime-before (s x) (q))", True),
        ("(sometime-before (q) (s x))", False),
        ("(sometime-before (q) (q))", False),
        ("(sometime-after (q) (s x))", True),
        ("(sometime-after (s x) (q))", False),
        ("(always-within 2 (q) (not (q)))", True),
        ("(always-within 1.9 (q) (not (q)))", False),
        ("(hold-during 1 3 (q))", True),
        ("(hold-during 0.5 3 (q))", False),
        ("(hold-during 2 6 (q))", False),
        ("(hold-after 3 (s x))", True),
        ("(hold-after 2 (s x))", False),
        ("(hold-after 99 (q))", False),
        ("(forall (?t - thing) (sometime (s ?t)))", False),
    ],
)
def test_constraints(constraint, kept):
    effect = "(at start (q)) (at end (and (not (q)) (s x)))"
    assert play(effect=effect, constraints=constraint, plan=A + "5: (a) [2]").valid is kept


def test_norms():
    norms = [Forbid("idle", Call("a")), Always("calm", Atom("p")), Deadline("soon", Fraction(2))]
    assert questions(effect="(at end (not (p)))", norms=norms) == "CQA-16 CQPPT-03 CQPP-03"


def test_a_norm_does_not_reach_past_the_end_of_the_plan():
    assert play(init="(at 9 (not (p)))", norms=[Always("calm", Atom("p"))]).valid


def test_a_plan_with_no_times_runs_one_step_after_another():
    run = play(condition="(at start (p))", effect="(at end (q))", needs="(q)", plan="(a)\n(b)\n(a)")
    assert (run.valid, run.makespan) == (True, Fraction("4.002"))
    assert play(plan="(b)\n(b)").makespan == 2


def test_a_duration_on_an_instantaneous_action_is_dropped():
    assert play(plan="1: (b) [0.001]").makespan == 1


def test_a_fault_names_its_condition_values_and_culprit():
    (fault,) = play(condition="(over all (> (f) 0))", other="(decrease (f) 1.5)", plan=b_at(2)).faults
    assert fault.as_json() == {
        "question": "CQA-05",
        "step": 1,
        "time": 2,
        "message": "Step 1 (a) needs (> (f) 0) throughout, but at 2 (f) is -0.5: step 2 (b) last changed it at 2.",
        "condition": "(> (f) 0)",
        "values": {"(f)": Fraction(-1, 2)},
        "culprit": "step 2 (b)",
    }


def test_independent_faults_are_all_reported_and_one_cause_only_once():
    plan = "1: (a) [5]\n7: (b)\n8: (b)"
    assert (
        questions(condition="(at end (s x))", needs="(q)", goal="(s y)", plan=plan)
        == "CQAT-02 CQA-07 CQA-01 CQPP-12"
    )
    assert questions(needs="(= x y)", plan="(b)\n(b)") == "CQA-01 CQA-01"


def test_a_condition_that_no_state_can_meet_is_named_as_written():
    (fault,) = play(needs="(p) (= x y)", plan="(b)").faults
    assert fault.message == "Step 1 (b) needs (= x y) at its start, but no state can give that."


def test_steps_that_name_no_ground_action():
    task = parse_task(
        "(define (domain d) (:types van cart) (:action drive :parameters (?v - van)))",
        "(define (problem p) (:objects van1 - van cart1 - cart) (:goal (and)))",
    )
    faults = check(task, parse_plan("(drve van1)\n(drive)\n(drive van2)\n(drive cart1)")).faults
    assert [(fault.question, fault.message.partition(": ")[2]) for fault in faults] == [
        ("CQA-08", "The domain has no action drve. Did you mean drive?"),
        ("CQA-08", "drive takes 1 argument, not 0."),
        ("CQA-13", "There is no object van2. Did you mean van1?"),
        ("CQA-13", "cart1 is of type cart, but ?v - van is needed."),
    ]


def test_durations_can_be_fitted_to_the_task():
    run = play(plan="1: (a) [9]")
    assert str(with_own_durations(run.task, run.plan).plan) == A


def test_what_a_plan_rests_on():
    run = play(
        condition="(at start (or (s y) (p)))", effect="(at end (q))", needs="(q) (> (f) 0)", plan=b_at(4)
    )
    assert CausalLink(1, Atom("q"), 2) in causal_links(run)
    assert rests_on(run) == [Atom("p"), Fluent("f")]


def test_a_task_with_other_objects_is_grounded_afresh():
    run = play(needs="(forall (?n - nothing) (q))", plan="(b)")
    assert run.valid
    assert not check(run.task.with_problem(objects={"n": ("nothing",)}), run.plan).valid


def test_numbers_that_grow_without_bound_are_refused():
    with pytest.raises(UsageError, match="limit of 1000 digits"):
        play(other="(assign (f) (* 2 (f) (f)))", plan="(b)\n" * 50)


@pytest.mark.parametrize(
    "parts",
    [
        {"goal": "".join(f"(forall (?v{n} - thing) " for n in range(40)) + "(p)" + ")" * 40},
        {"other": f"(forall ({' '.join(f'?v{n}' for n in range(40))}) (q))", "plan": "(b)"},
    ],
)
def test_quantifiers_that_blow_up_are_refused(parts):
    with pytest.raises(UsageError, match="limit of 2,000,000 cases"):
        play(**parts)


@given(st.integers(0, 10**6), st.randoms())
def test_the_verdict_does_not_depend_on_the_order_of_lines_or_on_earlier_runs(seed, rng):
    domain, problem, steps = case(seed)
    task, plan = parse_task(domain, problem), parse_plan(steps)
    run = check(task, plan)
    shuffled = Plan(tuple(rng.sample(plan.steps, len(plan.steps))))
    assert check(Task(task.domain, task.problem), shuffled).valid == run.valid
    assert check(task, plan).faults == run.faults


def test_a_fault_has_a_kind_and_keeps_its_question_as_a_plain_string():
    for question in (FaultKind.INVARIANT, "CQA-05"):
        fault = Fault(question, 1, Fraction(0), "")
        assert (fault.kind, fault.question, type(fault.question)) == (FaultKind.INVARIANT, "CQA-05", str)


def test_tasks_share_ground_actions_and_keep_cached_results_when_pickled():
    run = play()
    task, call = run.task, run.plan.step(1).action
    assert ground(task.with_problem(goal=FALSE), call) is ground(task, call) is run.actions[0]
    assert ground(task.with_problem(objects={}), call) is not ground(task, call)
    assert ground_goals(task.with_problem(goal=FALSE)) == [FALSE] != ground_goals(task)
    copy, action = pickle.loads(pickle.dumps((task, run.actions[0])))
    assert ground(copy, call) is action

"""Continuous effects, derived predicates, timed values and preferences, on random tasks, beside plain definitions."""

import random
from fractions import Fraction
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planning import (
    best_order,
    check,
    domain_text,
    parse_plan,
    parse_task,
    problem_text,
    reschedule,
    schedule,
)
from planning.engines.lowering.derived import without_derived
from planning.model.expression import Atom, Fluent
from planning.model.ground import instantiate
from planning.model.plan import Plan
from planning.model.preferences import insisting_on, without_preferences
from planning.model.renaming import Renaming, declared_names
from planning.reachability import unsolvable, unworkable
from planning.simulation.state import State
from planning.timing.flexibility import NoSchedule
from planning.timing.network import between
from planning.timing.trace import end, start
from tests.planning.random_pddl import CONSTRUCTS, rich_case, tank_case

SEEDS = st.integers(0, 10**6)
SOME_CONSTRUCTS = st.sets(st.sampled_from(CONSTRUCTS), min_size=1)


def read(seed, constructs):
    domain, problem, plan = tank_case(seed) if constructs == "tanks" else rich_case(seed, constructs)
    return parse_task(domain, problem), parse_plan(plan)


def valid_cases(constructs, count, fewest_steps=2):
    """The first valid plans among the random cases, each with its seed."""
    cases = ((seed, *read(seed, constructs)) for seed in range(100 * count))
    valid = (
        (seed, task, plan)
        for seed, task, plan in cases
        if len(plan.steps) >= fewest_steps and check(task, plan).valid
    )
    return [next(valid) for _ in range(count)]


@given(SEEDS, SOME_CONSTRUCTS)
def test_written_text_reads_back_equal(seed, constructs):
    task, _ = read(seed, constructs)
    assert parse_task(domain_text(task), problem_text(task)) == task


@given(SEEDS, SOME_CONSTRUCTS)
def test_other_names_change_no_verdict(seed, constructs):
    task, plan = read(seed, constructs)
    names = Renaming(**{kind: {n: f"{n}-new" for n in own} for kind, own in declared_names(task).items()})
    old, new = check(task, plan), check(names(task), names(plan))
    assert [(f.kind, f.time) for f in old.faults] == [(f.kind, f.time) for f in new.faults]
    assert old.violated == new.violated


TANK = """(define (domain tank) (:functions (level) (rate ?x))
  (:durative-action pump :parameters (?x) :duration (>= ?duration 1) :effect (increase (level) (* #t (rate ?x))))
  (:durative-action watch :duration (>= ?duration 1) :condition (over all (>= (level) 0))))"""


@given(
    st.integers(0, 9),
    st.lists(st.tuples(st.integers(0, 8), st.integers(1, 6), st.integers(-3, 3)), max_size=5),
)
def test_flows_add_up_and_an_invariant_breaks_where_the_sum_does(level, pumps):
    rates = " ".join(f"(= (rate x{n}) {rate})" for n, (_, _, rate) in enumerate(pumps))
    task = parse_task(
        TANK,
        f"(define (problem p) (:objects x0 x1 x2 x3 x4) (:init (= (level) {level}) {rates}) (:goal (and)))",
    )
    steps = "".join(f"{begins}: (pump x{n}) [{length}]\n" for n, (begins, length, _) in enumerate(pumps))
    run = check(task, parse_plan(f"0: (watch) [20]\n{steps}"))

    def level_at(time):
        return level + sum(rate * min(max(time - begins, 0), length) for begins, length, rate in pumps)

    assert run.final.values[Fluent("level")] == level_at(20)
    low = next((time for time in range(20) if level_at(time) < 0), None)
    assert run.valid == (low is None)
    if low is not None:
        (fault,) = run.faults
        assert low - 1 <= fault.time < low
        assert level_at(fault.time) == 0 == fault.values[Fluent("level")]


ROADS = """(define (domain roads) (:predicates (road ?a ?b) (closed ?a) (reaches ?a ?b) (cut-off ?a))
  (:derived (reaches ?a ?b)
    (and (not (closed ?b)) (or (road ?a ?b) (exists (?c) (and (reaches ?a ?c) (reaches ?c ?b))))))
  (:derived (cut-off ?a) (forall (?b) (not (reaches ?b ?a)))))"""
TOWNS = "abcd"
BASIC = [
    *(Atom("road", pair) for pair in product(TOWNS, repeat=2)),
    *(Atom("closed", (town,)) for town in TOWNS),
]
MAP = parse_task(ROADS, f"(define (problem p) (:objects {' '.join(TOWNS)}) (:goal (and)))")


def derived_by_hand(facts):
    pairs = {
        fact.args for fact in facts if fact.name == "road" and Atom("closed", fact.args[1:]) not in facts
    }
    for _ in TOWNS:
        pairs |= {(a, d) for a, b in pairs for c, d in pairs if b == c}
    cut_off = {Atom("cut-off", (town,)) for town in TOWNS if all(b != town for _, b in pairs)}
    return {Atom("reaches", pair) for pair in pairs} | cut_off


@given(st.sets(st.sampled_from(BASIC), max_size=9), st.sets(st.sampled_from(BASIC)))
def test_a_derived_fact_is_the_least_fixpoint_and_its_deciding_facts_decide_it(facts, others):
    expected, state = derived_by_hand(facts), State(facts, {})
    for fact in [
        *(Atom("reaches", pair) for pair in product(TOWNS, repeat=2)),
        *(Atom("cut-off", (t,)) for t in TOWNS),
    ]:
        condition = instantiate(MAP, fact, {})
        assert state.holds(condition) == (fact in expected)
        deciding = set(state.deciding(condition))
        assert deciding <= set(BASIC)
        assert (fact in derived_by_hand((facts & deciding) | (others - deciding))) == (fact in expected)


@given(SEEDS)
def test_replacing_derived_predicates_by_their_rules_changes_no_verdict(seed):
    domain, problem, steps = rich_case(seed, ["derived"])
    flat = domain.replace("(exists (?y - thing) (linked ?y))", "(safe ?x)").replace(
        "?y) (linked ?y)", "?y) (safe ?y)"
    )
    task, plan = parse_task(flat, problem), parse_plan(steps)
    assert check(without_derived(task), plan).valid == check(task, plan).valid


def test_a_preference_never_decides_validity_and_is_kept_if_the_hard_version_holds():
    counts = set()
    for seed, task, plan in valid_cases(["preferences", "continuous"], 60, fewest_steps=1):
        run = check(task, plan)
        assert check(without_preferences(task), plan).valid
        for name, count in run.violated.items():
            faults = check(insisting_on(task, [p for p in task.preferences if p.name == name]), plan).faults
            if not any(fault.question == "CQAC-04" for fault in faults):  # A hard condition counts as a read.
                assert bool(faults) == bool(count), seed
                counts.add(count)
    assert {0, 1, 2} <= counts


@pytest.mark.parametrize(
    "constructs", ["tanks", ["continuous"], ["derived"], ["timed values"], CONSTRUCTS], ids=str
)
def test_every_schedule_of_the_network_is_valid(constructs):
    moved = 0
    for seed, task, plan in valid_cases(constructs, 60):
        encoding, rng = schedule(task, plan).encoding, random.Random(seed)
        assert reschedule(task, plan) is not None, seed
        for _ in range(12):
            network = encoding.network
            for _ in range(3):
                point = rng.choice([start, end])(rng.choice(encoding.numbers))
                later = network.plus(between(point, encoding.ticks(Fraction(rng.randrange(40), 4))))
                network = later if later.consistent else network
            run = encoding.simulate(network.earliest.times).run
            assert run.valid, (seed, str(run.plan), run.faults[0].message)
            assert constructs != "tanks" or run.final.values == check(task, plan).final.values, seed
            moved += run.plan != plan
    assert moved > 300


@pytest.mark.parametrize("constructs", ["tanks", ["continuous"], ["derived"], ["timed values"]], ids=str)
def test_no_proof_denies_a_plan_that_is_valid(constructs):
    """The same steps at random times get no proof that they cannot work, and no bound above the valid plan."""
    for seed, task, plan in valid_cases(constructs, 25):
        assert unsolvable(task) is None, seed
        rng = random.Random(seed)
        shuffled = Plan(tuple(step._replace(start=Fraction(rng.randrange(30), 3)) for step in plan.steps))
        assert unworkable(check(task, shuffled)) == (), seed
        try:
            best = best_order(task, shuffled, time_limit=2)
        except NoSchedule as error:
            assert not error.proved, seed
        else:
            assert check(task, best.witness).valid, seed
            assert best.lower_bound <= plan.makespan + Fraction(1, 100), seed

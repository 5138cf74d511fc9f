"""The best order of plans that are too large, or too particular, for the brute-force tests."""

from collections import Counter
from fractions import Fraction
from random import Random

import pytest

from planning import best_order, check, parse_plan, parse_task
from planning.ordering import search
from planning.ordering.queries import shortest_with
from planning.ordering.search import BestSoFar
from planning.timing import NoSchedule, schedule
from planning.timing.encoding import ScheduleOptions
from planning.timing.trace import trace_of
from tests.planning.small_tasks import lasting, small
from tests.support import needs_validator, others_accept

LINE = """(define (domain line) (:requirements :typing :durative-actions :fluents) (:types job)
  (:predicates (first-free) (second-free) (half ?j - job) (done ?j - job))
  (:functions (first ?j - job) (second ?j - job))
  (:durative-action begin :parameters (?j - job) :duration (= ?duration (first ?j))
    :condition (at start (first-free))
    :effect (and (at start (not (first-free))) (at end (first-free)) (at end (half ?j))))
  (:durative-action finish :parameters (?j - job) :duration (= ?duration (second ?j))
    :condition (and (at start (half ?j)) (at start (second-free)))
    :effect (and (at start (not (second-free))) (at end (second-free)) (at end (done ?j)))))"""


def line(count):
    """Jobs that use two machines in turn, in their worst order, and the optimum by Johnson's rule."""
    random = Random(count)
    jobs = [(random.randint(1, 30), random.randint(1, 30)) for _ in range(count)]
    jobs.sort(key=lambda job: (job[0] >= job[1], job[0] if job[0] < job[1] else -job[1]))
    first = optimum = 0
    for a, b in jobs:
        first += a
        optimum = max(optimum, first) + b
    times = " ".join(f"(= (first j{n}) {a}) (= (second j{n}) {b})" for n, (a, b) in enumerate(jobs))
    task = parse_task(
        LINE,
        f"""(define (problem p) (:domain line) (:objects {" ".join(f"j{n}" for n in range(count))} - job)
              (:init (first-free) (second-free) {times}) (:goal (forall (?j - job) (done ?j))))""",
    )
    return (
        task,
        parse_plan("".join(f"(begin j{n})\n(finish j{n})\n" for n in reversed(range(count)))),
        optimum,
    )


def assert_same_steps_and_valid(task, plan, witness):
    assert check(task, witness).valid and Counter(witness.actions) == Counter(plan.actions)


def test_the_optimum_of_two_machines_is_that_of_johnsons_rule():
    task, plan, optimum = line(12)
    seen = []
    best = best_order(task, plan, progress=lambda *news: seen.append(news))
    assert_same_steps_and_valid(task, plan, best.witness)
    assert best.proved and optimum <= best.lower_bound <= best.shortest < optimum + Fraction(1, 10)
    ends, bounds = map(list, zip(*seen, strict=True))
    assert (ends[0], ends[-1]) == (schedule(task, plan).shortest, best.shortest)
    assert ends == sorted(ends, reverse=True) and bounds == sorted(bounds)


@needs_validator
def test_an_outside_validator_accepts_the_witness():
    task, plan, _ = line(12)
    assert others_accept(task, best_order(task, plan).witness)


def test_a_small_plan_gives_the_same_witness_each_time():
    task, plan, _ = line(5)
    assert len({str(best_order(task, plan).witness) for _ in range(3)}) == 1


def test_pieces_shorten_a_plan_and_every_order_on_the_way_is_valid():
    task, plan, _ = line(40)
    best = BestSoFar(trace_of(check(task, plan)), ScheduleOptions(), shortest_with())
    best.offer_own_order()
    costs = [best.cost]
    for found in search.sweeps(best, lambda: 60, seed=0):
        assert_same_steps_and_valid(task, plan, found.finding.witness)
        costs.append(found.cost)
    assert costs == sorted(costs, reverse=True) and costs[-1] < costs[0] - 1


def test_a_plan_whose_model_is_too_large_is_improved_by_pieces_with_no_proof(monkeypatch):
    for stage in ("_whole_model", "_solve_relaxations", "_solve_for_resources"):
        monkeypatch.setattr(search.OrderSearch, stage, lambda *_, **__: None)
    task, plan, _ = line(40)
    best = best_order(task, plan)
    assert best.shortest < schedule(task, plan).shortest - 1
    assert not best.proved and "piece by piece" in best.because[-1]


def test_ctrl_c_keeps_the_best_order_so_far():
    task, plan, _ = line(12)
    own = schedule(task, plan).shortest

    def interrupt(shortest, _):
        if shortest < own:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as stopped:
        best_order(task, plan, progress=interrupt)
    assert_same_steps_and_valid(task, plan, stopped.value.best.witness)
    assert stopped.value.best.shortest < own


def test_a_number_that_is_used_up_and_refilled_changes_order():
    def job(name, needs="", does=""):
        return lasting(name, 5, f"(at start (>= (x) 3)) {needs}", f"(at start (decrease (x) 3)) {does}")

    refill = lasting("refill", 20, "", "(at end (assign (x) 3))")
    cool = lasting("cool", 30, "(at start (q))", "(at end (g))")
    task = small(job("a") + job("b", does="(at end (q))") + refill + cool, "(= (x) 3)")
    best = best_order(task, parse_plan("(a)\n(refill)\n(b)\n(cool)"))
    assert (best.shortest, best.proved, best.pinned) == (Fraction("35.001"), True, ())


def test_what_is_pinned_is_named_and_then_there_is_no_proof():
    grow = lasting("grow", 10, "", "(at end (increase (x) 1)) (at end (increase (y) 1))")
    use = lasting("use", 10, "(at start (> (* (x) (y)) 0))", "(at end (g))")
    best = best_order(small(grow + use, "(= (x) 0) (= (y) 0)"), parse_plan("(grow)\n(use)"))
    assert (best.lower_bound, best.proved) == (10, False)
    assert best.pinned == ("the order of the uses of (x)", "the order of the uses of (y)")
    assert best.pinned[0] in best.because[-1]


def test_a_no_names_only_the_steps_and_windows_that_forbid_it():
    lock = ("(at start (p)) (over all (q))", "(at start (not (p))) (at end (p))")
    actions = lasting("a", 6, *lock) + lasting("b", 7, *lock) + lasting("idle", 3, "", "(at end (g))")
    task = small(actions, "(p) (at 2 (q)) (at 14 (not (q)))")
    with pytest.raises(NoSchedule) as refusal:
        best_order(task, parse_plan("(idle)\n(a)\n(b)"))
    text = str(refusal.value)
    assert refusal.value.proved and "idle" not in text
    assert "Step 2 (a) and step 3 (b) must have (p) one at a time." in text
    assert all(words in text for words in ("lasts 6", "lasts 7", "(q)", "14"))


def test_the_search_logs_its_phases(caplog):
    task, plan, optimum = line(3)
    with caplog.at_level("INFO", logger="planning"):
        best_order(task, plan)
        with pytest.raises(NoSchedule):
            best_order(task, plan, deadline=optimum - 1)
    assert {message.split()[2].rstrip(":") for message in caplog.messages} == {
        "translate",
        "solve",
        "check",
        "explain",
    }
